"""The geometry of a solid's surface: its connected shells, their holes, their winding and how they nest."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from pellucid.scene.normals import area_vectors
from pellucid.scene.topology import (
    Indices,
    blocks,
    connected_groups,
    edge_ends,
    edge_keys,
    group_keys,
    paired_edges,
    sum_by_group,
)
from pellucid.scene.transforms import Floats, normalized

Mask = NDArray[np.bool_]

BOX_SLACK = 0.01  # The inner wall of a bowl with no rim reaches as high as its outer wall.

# These bound the work on meshes of very many shells.
MAX_CONTAINERS = 2000
MAX_WINDING_TERMS = 2_000_000  # Points times faces. Past it, lying inside a shell's box counts as lying inside it.


class Shells:
    """The connected components of a surface. `points` are welded, so `triangles` meet wherever the surface does."""

    def __init__(self, points: Floats, triangles: Indices) -> None:
        self.points, self.triangles = points, triangles
        first, second, third = triangles.T
        groups, members = connected_groups(len(points), np.concatenate([first, first]), np.concatenate([second, third]))
        used = np.bincount(groups[first], minlength=len(members)) > 0
        self.of_point = (np.cumsum(used) - 1)[groups]
        self.of_face = self.of_point[first]
        self._used = used[groups]
        self.count = int(used.sum())

    @cached_property
    def face_areas(self) -> Floats:
        """Each face's normal, as long as its area."""
        return area_vectors(self.points[self.triangles]).astype(np.float64, copy=False)

    def volumes(self) -> Floats:
        """Each shell's volume, which is negative if it faces inwards. Holes are closed towards its centre."""
        counts = np.bincount(self.of_point[self._used], minlength=self.count)[:, None]
        centres = sum_by_group(self.of_point[self._used], self.points[self._used], self.count) / counts
        offsets = np.ascontiguousarray((self.points - centres[self.of_point]).T)
        volumes = np.empty(len(self.triangles))
        for block in blocks(len(volumes)):
            a, b, c = (offsets.take(corner, axis=1) for corner in self.triangles[block].T)
            volumes[block] = sum(a[i] * (b[i - 2] * c[i - 1] - b[i - 1] * c[i - 2]) for i in range(3))
        return np.bincount(self.of_face, volumes) / 6

    def openness(self) -> Floats:
        """The area of each shell's holes over its own: 0 when closed, 1/2 for a hemisphere, 1 for a flat sheet."""
        starts, ends = edge_ends(self.triangles)
        edges, _ = group_keys(edge_keys(starts, ends))
        rim = np.bincount(edges, np.sign(ends - starts))[edges] != 0
        starts, ends = starts[rim], ends[rim]
        loops, members = connected_groups(len(self.points), starts, ends)
        centres = self.points[members[loops[starts]]]
        wedges = np.cross(self.points[starts] - centres, self.points[ends] - centres)
        spans = sum_by_group(loops[starts], wedges, len(members))
        holes = np.bincount(self.of_point[members] % self.count, np.linalg.norm(spans, axis=1) / 2, self.count)
        return holes / np.maximum(np.bincount(self.of_face, np.linalg.norm(self.face_areas, axis=1)), 1e-300)

    def facings(self) -> NDArray[np.floating]:
        """The direction in which each open shell faces on the whole."""
        return normalized(sum_by_group(self.of_face, self.face_areas, self.count))

    def containers(self, sizes: Floats) -> Indices:
        """For each shell, the smallest larger one that holds it, or -1. Shells of size 0 take no part."""
        order = np.argsort(self.of_face, kind="stable")
        starts = np.searchsorted(self.of_face[order], np.arange(self.count + 1))
        corners = self.points[self.triangles[order]]
        low = np.minimum.reduceat(corners.reshape(-1, 3), 3 * starts[:-1])
        high = np.maximum.reduceat(corners.reshape(-1, 3), 3 * starts[:-1])
        slack = BOX_SLACK * (high - low)
        samples = corners[(starts[:-1] + starts[1:]) // 2].mean(axis=1)
        containers = np.full(self.count, -1)
        for shell in np.argsort(-sizes)[:MAX_CONTAINERS]:
            least, most = low[shell] - slack[shell], high[shell] + slack[shell]
            inner = np.flatnonzero((low[:, 0] >= least[0]) & (sizes < sizes[shell]) & (sizes > 0))
            inner = inner[((low[inner] >= least) & (high[inner] <= most)).all(axis=1)]
            faces = corners[starts[shell] : starts[shell + 1]]
            if 0 < len(inner) * len(faces) <= MAX_WINDING_TERMS:
                inner = inner[np.abs(_winding_numbers(samples[inner], faces)) > 0.5]
            containers[inner] = shell
        return containers


def is_watertight(triangles: Indices) -> bool:
    """Whether each edge is run exactly once in each direction, as on a closed, evenly wound surface."""
    keys = np.empty(triangles.size, np.int64)
    for block in blocks(len(triangles)):
        starts, ends = edge_ends(triangles[block])
        keys[3 * block.start : 3 * block.stop] = edge_keys(starts, ends) << 1 | (starts < ends)
    keys.sort()
    return len(keys) % 2 == 0 and bool(((keys[0::2] ^ keys[1::2]) == 1).all())


def patches(triangles: Indices) -> tuple[Indices, Mask, Indices]:
    """Splits a surface into manifold patches. Returns each face's patch, its side, and how many faces share its edges.

    The faces of a patch that are on the same side are wound the same way.
    """
    count = len(triangles)
    starts, ends = edge_ends(triangles)
    first, second, sharing = paired_edges(starts, ends)
    # Each face stands twice, as it is and reversed, and is linked to the copy of its neighbour that agrees with it.
    disagree = starts[first] == starts[second]
    first, second = first // 3, second // 3
    groups, _ = connected_groups(
        2 * count,
        np.concatenate([first, first + count]),
        np.concatenate([second + count * disagree, second + count * ~disagree]),
    )
    as_is, reverse = groups[:count], groups[count:]
    return np.minimum(as_is, reverse), as_is > reverse, sharing.reshape(-1, 3)


def _winding_numbers(points: Floats, corners: Floats) -> Floats:
    """Each point's generalised winding number, from the faces' solid angles (Van Oosterom and Strackee 1983)."""
    a, b, c = (normalized(corners[:, corner] - points[:, None]) for corner in range(3))
    angles = np.arctan2((a * np.cross(b, c)).sum(axis=2), 1 + (a * b + b * c + c * a).sum(axis=2))
    return angles.sum(axis=1) / (2 * np.pi)
