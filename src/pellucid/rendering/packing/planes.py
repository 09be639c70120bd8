"""Finds the large, flat faces of a mesh."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pellucid.kernel.integrator.flat_glass import PARALLEL
from pellucid.kernel.integrator.surface import FLAT_ANGLE
from pellucid.scene.mesh import Mesh
from pellucid.scene.normals import area_vectors
from pellucid.scene.transforms import Floats

LEAST_SHARE = 0.01  # Planes with a smaller share of the faces' area are left out, and photons carry their light.
MOST_TRIES = 32
GOLDEN = 0.618034
# With SAME_OFFSET, wider than the kernel's tests, so that no face lies on two planes there.
SAME_NORMAL = 2.5 * PARALLEL
SAME_OFFSET = 1e-4  # Of the mesh's size.


class Plane(NamedTuple):
    """A rectangle round some coplanar faces: its centre, and half of each side. Their cross product points outward."""

    centre: Floats
    half_u: Floats
    half_v: Floats
    normal: Floats
    share: float  # Of the area of all the faces.
    tolerance: float

    def placed(self, transform: Floats) -> "Plane":
        linear = transform[:3, :3]
        half_u, half_v = linear @ self.half_u, linear @ self.half_v
        normal = np.cross(half_u, half_v) * np.sign(np.linalg.det(linear) or 1)
        normal /= np.linalg.norm(normal) or 1
        stretch = abs(normal @ linear @ self.normal)
        return Plane(
            linear @ self.centre + transform[:3, 3], half_u, half_v, normal, self.share, self.tolerance * stretch
        )

    def flipped(self) -> "Plane":
        return self._replace(half_u=-self.half_u, normal=-self.normal)

    @property
    def area(self) -> float:
        return 4 * float(np.linalg.norm(np.cross(self.half_u, self.half_v)))

    @property
    def duals(self) -> Floats:
        """Two rows, which take a point from the centre to its coordinates along the half sides."""
        return np.linalg.pinv(np.column_stack([self.half_u, self.half_v]))

    def is_parallel(self, other: "Plane", sign: int = 1) -> bool:
        return bool(np.linalg.norm(self.normal - sign * other.normal) < SAME_NORMAL)


def flat_faces(mesh: Mesh, triangles: NDArray[np.int32]) -> list[Plane]:
    """The planes of those of these triangles that are shaded flat, the largest first."""
    areas = area_vectors(mesh.positions[triangles]).astype(float)
    sizes = np.linalg.norm(areas, axis=1)
    total, is_flat = sizes.sum(), sizes > 0
    if mesh.normals is not None:
        a, b, c = (mesh.normals[corner] for corner in triangles.T)
        is_flat &= (np.square(b - a) + np.square(c - a)) @ np.ones(3) < FLAT_ANGLE**2 * (
            np.square(a) @ np.ones(3) + 1e-30
        )
    corners, sizes = mesh.positions[triangles[is_flat]].astype(float), sizes[is_flat]
    normals, tolerance = areas[is_flat] / sizes[:, None], SAME_OFFSET * np.ptp(mesh.bounds, axis=0).max()
    planes = []
    for attempt in range(MOST_TRIES):
        if not sizes.sum() > LEAST_SHARE * total:
            break
        # A large plane has large triangles or many, so seeds are picked both ways in turn.
        seed = (
            np.searchsorted(np.cumsum(sizes), sizes.sum() * (attempt * GOLDEN % 1)) if attempt % 2 else sizes.argmax()
        )
        heights = (corners[:, 0] - corners[seed, 0]) @ normals[seed]
        on = (normals @ normals[seed] > 1 - SAME_NORMAL**2 / 2) & (np.abs(heights) <= tolerance)
        if sizes[on].sum() > LEAST_SHARE * total:
            planes.append(
                Plane(*_rectangle(corners[on], corners[seed], normals[seed]), sizes[on].sum() / total, tolerance / 2)
            )
        corners, sizes, normals = corners[~on], sizes[~on], normals[~on]
    return sorted(planes, key=lambda plane: -plane.share)


def _rectangle(corners: Floats, seed: Floats, normal: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """The smallest of those with a side along an edge of the seed triangle."""
    edges = seed - np.roll(seed, 1, axis=0)
    axes = edges / np.linalg.norm(edges, axis=1, keepdims=True)
    axes = np.stack([axes, np.cross(normal, axes)], axis=1)
    places = np.einsum("kaj,nj->kan", axes, corners.reshape(-1, 3) - seed[0])
    low, high = places.min(axis=2), places.max(axis=2)
    best = (high - low).prod(axis=1).argmin()
    half_u, half_v = axes[best] * (high - low)[best, :, None] / 2
    return seed[0] + (low + high)[best] / 2 @ axes[best], half_u, half_v, normal
