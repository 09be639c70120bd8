"""Mesh connectivity in vectorised NumPy: welding, shared edges and connected components."""

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.intp]

BLOCK_SIZE = 16_384
WELD_CELLS = 2**20  # Along the longest side. Coarser than float32 rounding, and far finer than any real gap.
_ODD_MIXER = np.uint64(0x9E3779B97F4A7C15)  # 2⁶⁴ over the golden ratio.


def blocks(count: int) -> list[slice]:
    """Slices that cover `count` items. Work on each stays in the cache, and needs no large temporary arrays."""
    return [slice(start, start + BLOCK_SIZE) for start in range(0, count, BLOCK_SIZE)]


def run_starts(sizes: Indices) -> Indices:
    """Exclusive prefix sum: where each run starts, when runs of these sizes lie one after another."""
    return np.cumsum(sizes) - sizes


def group_keys(keys: NDArray[np.integer]) -> tuple[Indices, Indices]:
    """Numbers the distinct keys. Returns each key's group, and one member of each group."""
    order = np.argsort(keys)
    ordered = keys[order]
    starts = np.ones(len(keys), bool)
    starts[1:] = ordered[1:] != ordered[:-1]
    groups = np.empty(len(keys), np.intp)
    groups[order] = np.cumsum(starts) - 1
    return groups, order[starts]


def group_rows(*tables: NDArray[np.number]) -> tuple[Indices, Indices]:
    """`group_keys` for the rows of these tables, side by side.

    Sorting a 64-bit hash is ten times faster than sorting rows. Among a million rows, the chance that any two are
    confused is 3 in 10⁸.
    """
    keys = np.zeros(len(tables[0]), np.uint64)
    for table in tables:
        for column in table.reshape(len(keys), -1).T:
            keys ^= (column + 0).view(f"u{column.itemsize}")  # Adding 0 turns -0.0 into 0.0.
            keys *= _ODD_MIXER
            keys ^= keys >> np.uint64(32)
    return group_keys(keys)


def sum_by_group(groups: Indices, rows: NDArray[np.floating], count: int) -> NDArray[np.float64]:
    """The sum of the rows in each of `count` groups."""
    return np.column_stack([np.bincount(groups, column, count) for column in rows.T])


def connected_groups(count: int, first: NDArray[np.integer], second: NDArray[np.integer]) -> tuple[Indices, Indices]:
    """Connected components by union-find, as `group_keys` gives groups. Each of `first` is linked to its `second`."""
    leader = np.arange(count)
    while len(first):
        np.minimum.at(leader, np.maximum(first, second), np.minimum(first, second))
        while not np.array_equal(jumped := leader[leader], leader):
            leader = jumped
        first, second = leader[first], leader[second]
        apart = first != second
        first, second = first[apart], second[apart]
    leads = leader == np.arange(count)
    return (np.cumsum(leads) - 1)[leader], np.flatnonzero(leads)


def welded(positions: NDArray[np.floating]) -> tuple[Indices, Indices]:
    """`group_keys` for vertices that lie in the same place, such as the two sides of a UV seam."""
    offsets = positions.T.astype(np.float64, order="C")
    offsets -= offsets.min(axis=1, keepdims=True)
    offsets *= WELD_CELLS / (offsets.max() or 1)
    x, y, z = np.rint(offsets, out=offsets).astype(np.int64)
    return group_keys(x << 42 | y << 21 | z)


def edge_ends(triangles: NDArray[np.integer]) -> tuple[Indices, Indices]:
    """The vertices at which each edge starts and ends. Edge 3t + c leaves corner c of triangle t."""
    corners = triangles.astype(np.intp, copy=False)
    return corners.ravel(), np.roll(corners, -1, axis=1).ravel()


def edge_keys(starts: Indices, ends: Indices) -> NDArray[np.int64]:
    """One number for each edge, whichever way it runs."""
    return np.minimum(starts, ends) << 32 | np.maximum(starts, ends)


def paired_edges(starts: Indices, ends: Indices) -> tuple[Indices, Indices, Indices]:
    """The two sides of each edge that exactly two faces share, and for every edge, how many faces share it."""
    groups, members = group_keys(edge_keys(starts, ends))
    sharing = np.bincount(groups)[groups]
    partners = members[groups]
    seconds = np.flatnonzero((sharing == 2) & (partners != np.arange(len(groups))))
    return partners[seconds], seconds, sharing
