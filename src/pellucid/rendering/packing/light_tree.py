"""Builds the light tree for `kernel.light.tree`: a complete binary tree, split at the median of the widest axis."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pellucid.kernel.light.records import LightNode


def light_tree(leaves: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """All the nodes over these `LightNode`s, and the place of each leaf among them. Spare leaves hold light -1."""
    count = 1 << (len(leaves) - 1).bit_length()
    # Spare leaves lie with real ones, so they stretch no bounds.
    source = np.arange(count) * len(leaves) // count
    is_spare = np.diff(source, prepend=-1) == 0
    centres = leaves["centre"][source]
    order = np.arange(count)
    for depth in range(count.bit_length() - 2):
        groups = centres[order].reshape(2**depth, -1, 3)
        widest = np.ptp(groups, axis=1).argmax(axis=1)
        along = np.take_along_axis(groups, widest[:, None, None], axis=2)[..., 0]
        halves = np.argpartition(along, along.shape[1] // 2, axis=1)
        order = np.take_along_axis(order.reshape(halves.shape), halves, axis=1).ravel()

    nodes = np.zeros(2 * count, LightNode.dtype)
    nodes[count:] = leaves[source[order]]
    for name, nothing in ("intensity", 0), ("illuminance", 0), ("light", -1):
        nodes[name][count:][is_spare[order]] = nothing
    radii = np.sqrt(nodes["radius_squared"][count:, None])
    low, high = nodes["centre"][count:] - radii, nodes["centre"][count:] + radii
    while len(low) > 1:
        low, high = np.minimum(low[::2], low[1::2]), np.maximum(high[::2], high[1::2])
        level, below = nodes[len(low) : 2 * len(low)], nodes[2 * len(low) : 4 * len(low)]
        level["centre"], level["radius_squared"] = (low + high) / 2, ((high - low) ** 2).sum(axis=1) / 4
        for name in "intensity", "illuminance":
            level[name] = below[name][::2] + below[name][1::2]
    places = np.empty(count, np.intp)
    places[order] = np.arange(count, 2 * count)
    return nodes, places[~is_spare]
