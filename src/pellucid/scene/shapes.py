"""Simple meshes, centred on the origin, with normals and UVs. All but the plane are watertight solids."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pellucid.errors import SceneError
from pellucid.scene.checks import frozen_array, number
from pellucid.scene.mesh import Mesh

__all__ = ["box", "lathe", "plane", "sphere"]

MAX_SEGMENTS = 4096

# The directions of an image's right and top on each face of a box, upward face first.
_BOX_FACES = np.array(
    [
        [(1, 0, 0), (0, 0, -1)],
        [(1, 0, 0), (0, 0, 1)],
        [(1, 0, 0), (0, 1, 0)],
        [(-1, 0, 0), (0, 1, 0)],
        [(0, 0, -1), (0, 1, 0)],
        [(0, 0, 1), (0, 1, 0)],
    ]
)


def plane(width: float = 1.0, depth: float = 1.0) -> Mesh:
    """A rectangle that faces +Y. The top of its image lies towards -Z."""
    return _faces(_BOX_FACES[:1], (_length("plane width", width), 0, _length("plane depth", depth)), "plane")


def box(width: float = 1.0, height: float = 1.0, depth: float = 1.0) -> Mesh:
    """A box with these sizes along X, Y and Z. Each face shows a whole image."""
    size = _length("box width", width), _length("box height", height), _length("box depth", depth)
    return _faces(_BOX_FACES, size, "box")


def sphere(radius: float = 0.5, segments: int = 96) -> Mesh:
    """A ball with `segments` faces around its equator."""
    angles = np.linspace(0, np.pi, (_segment_count(segments) + 1) // 2 + 1)
    profile = _length("sphere radius", radius) * np.column_stack([np.sin(angles), -np.cos(angles)])
    profile[-1, 0] = 0  # sin(pi) is not quite 0.
    return lathe(profile, segments, crease=180, name="sphere")


def lathe(profile: ArrayLike, segments: int = 96, *, crease: float = 30.0, name: str = "lathe") -> Mesh:
    """The solid made by turning an outline about the Y axis.

    Args:
        profile: (radius, height) points, in either order. Heights are kept, so that a drink fits its glass.
            An outline that ends where it began makes a ring. Any other is closed with flat caps.
        segments: The number of faces around the axis.
        crease: Corners of the outline that turn by more than this many degrees stay sharp.
        name: The mesh's name.
    """
    segments = _segment_count(segments)
    outline = _closed_outline(profile)
    # Each edge of the outline has its own two rings of vertices, so that a crease can have two normals.
    rings = np.stack([outline[:-1], outline[1:]], axis=1).reshape(-1, 2)
    ring_normals = _edge_normals(outline, number("lathe crease", crease, 0, 180)).reshape(-1, 2)
    travelled = np.concatenate([[0], np.cumsum(np.hypot(*np.diff(outline, axis=0).T))])
    v = 1 - np.column_stack([travelled[:-1], travelled[1:]]).reshape(-1, 1) / travelled[-1]

    steps = np.arange(segments + 1)
    angles = 2 * np.pi * (steps % segments) / segments  # The seam's two columns must be equal to the last bit.

    def turned(points: NDArray[np.float64]) -> NDArray[np.float64]:
        radius, height = points[:, :1], points[:, 1:]
        return np.dstack(np.broadcast_arrays(-radius * np.sin(angles), height, -radius * np.cos(angles))).reshape(-1, 3)

    start = np.arange(0, len(rings), 2)[:, None] * len(steps) + steps[:-1]
    end = start + len(steps)
    off_axis = outline[:, 0] > 0
    halves = np.dstack([start, start + 1, end + 1])[off_axis[:-1]], np.dstack([start, end + 1, end])[off_axis[1:]]
    uvs = np.dstack(np.broadcast_arrays(steps / segments, v)).reshape(-1, 2)
    normals = turned(ring_normals).astype(np.float32)
    return Mesh(turned(rings), np.concatenate(halves).reshape(-1, 3), normals, uvs=uvs, name=name)


def _length(what: str, value: float) -> float:
    return number(what, value, 1e-12)


def _segment_count(segments: int) -> int:
    return int(number("segments", segments, 3, MAX_SEGMENTS))


def _faces(axes: NDArray[np.int_], size: tuple[float, float, float], name: str) -> Mesh:
    corners = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
    normals = np.cross(axes[:, 0], axes[:, 1]).repeat(4, axis=0)
    positions = ((corners @ axes).reshape(-1, 3) + normals) * size / 2
    triangles = np.add.outer(np.arange(0, len(positions), 4), (0, 1, 2, 0, 2, 3))
    uvs = np.tile((corners * (1, -1) + 1) / 2, (len(axes), 1))
    return Mesh(positions, triangles.reshape(-1, 3), normals.astype(np.float32), uvs=uvs, name=name)


def _closed_outline(profile: ArrayLike) -> NDArray[np.float64]:
    """The profile as a loop, or from axis to axis, counter-clockwise and with no repeated points."""
    points = frozen_array("lathe profile", profile, (None, 2), np.float64)
    if len(points) < 2 or points[:, 0].min() < 0:
        raise SceneError("lathe profile needs at least two points, and no negative radius")
    if (points[0] != points[-1]).any():
        points = np.vstack([(0, points[0, 1]), points, (0, points[-1, 1])])
    points = points[np.concatenate([[True], np.diff(points, axis=0).any(axis=1)])]
    area = np.trapezoid(points[:, 0], points[:, 1])
    if area == 0:
        raise SceneError("lathe profile encloses no area")
    return points if area > 0 else points[::-1]


def _edge_normals(outline: NDArray[np.float64], crease: float) -> NDArray[np.float64]:
    """The normal at the start and at the end of each edge, shape (edges, 2, 2)."""
    # These are as long as their edges, so a wide flat face stays flat beside a small bevel.
    own = np.diff(outline, axis=0)[:, ::-1] * (1, -1)
    neighbours = np.stack([np.roll(own, 1, axis=0), np.roll(own, -1, axis=0)], axis=1)
    on_axis = np.column_stack([outline[:-1, 0], outline[1:, 0]]) == 0
    own = own[:, None]
    neighbours = np.where(on_axis[..., None], own * (-1, 1), neighbours)  # There an edge meets its own mirror image.
    cosine = (own * neighbours).sum(axis=2) / np.linalg.norm(own, axis=2) / np.linalg.norm(neighbours, axis=2)
    normals = own + neighbours * (cosine > np.cos(np.radians(crease)) + 1e-9)[..., None]
    return normals / np.linalg.norm(normals, axis=2, keepdims=True)
