"""Mesh deformation: morph targets and linear blend skinning."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pellucid.scene.mesh import Mesh
from pellucid.scene.topology import Indices
from pellucid.scene.transforms import Floats, normalized

DEFORMED_ATTRIBUTES = ("positions", "normals", "tangents")


@dataclass(frozen=True, eq=False, repr=False)
class Skin:
    """Binds vertices to joints.

    Attributes:
        nodes: (joints,). The node of each joint.
        inverse_binds: (joints, 4, 4), from the mesh to each joint.
        anchor: 4×4, from the space of the skinned vertices to the model's.
        joints, weights: (vertices, influences). Each vertex's weights add up to 1.
    """

    nodes: NDArray[np.intp]
    inverse_binds: Floats
    anchor: Floats
    joints: NDArray[np.int32]
    weights: NDArray[np.float32]

    def matrices(self, world: Floats) -> Floats:
        """What each joint does to its vertices, given every node's transform."""
        return np.linalg.inv(self.anchor) @ world[self.nodes] @ self.inverse_binds

    def blend(self, matrices: Floats) -> NDArray[np.float32]:
        """Each vertex's weighted sum of its joints' `matrices`."""
        rows = matrices.reshape(len(matrices), -1).astype(np.float32).take(self.joints, axis=0)
        return (self.weights[:, None] @ rows).reshape(-1, *matrices.shape[1:])


@dataclass(frozen=True, eq=False, repr=False)
class Deformation:
    """How the mesh of one node deforms.

    Attributes:
        targets: For each of `DEFORMED_ATTRIBUTES` that morphs, its displacements, shape (targets, vertices, 3).
        weights: (targets,), when no animation sets them.
    """

    node: int
    targets: dict[str, NDArray[np.float32]]
    weights: Floats
    skin: Skin | None

    def for_vertices(self, sources: Indices) -> "Deformation":
        """The same deformation, for a mesh whose vertices are copies of these."""
        skin = self.skin and replace(self.skin, joints=self.skin.joints[sources], weights=self.skin.weights[sources])
        return replace(self, targets={name: shifts[:, sources] for name, shifts in self.targets.items()}, skin=skin)

    def apply(self, rest: Mesh, weights: NDArray[np.floating], matrices: Floats | None) -> Mesh:
        """`rest`, morphed and then skinned. Its `triangles` are the very same array."""
        active = np.flatnonzero(weights)
        if not len(active) and self.skin is None:
            return rest
        vectors: dict[str, Any] = {}
        for name in DEFORMED_ATTRIBUTES:
            if (values := getattr(rest, name)) is not None:
                vectors[name] = values[:, :3]
                if name in self.targets and len(active):
                    shifts = np.tensordot(weights[active].astype(np.float32), self.targets[name][active], 1)
                    vectors[name] = vectors[name] + shifts
        if self.skin is not None and matrices is not None:
            vectors = _skinned(vectors, self.skin, matrices)
        if "normals" in vectors:
            vectors["normals"] = normalized(vectors["normals"])
        if rest.tangents is not None:
            vectors["tangents"] = np.column_stack([normalized(vectors["tangents"]), rest.tangents[:, 3]])
        return replace(rest, **vectors)


def _skinned(vectors: dict[str, np.ndarray], skin: Skin, matrices: Floats) -> dict[str, np.ndarray]:
    linear = matrices[:, :3, :3]
    # Cofactors turn normals as the inverse transpose does, and exist even for a joint that is scaled to nothing.
    cofactors = np.cross(np.roll(linear, -1, axis=1), np.roll(linear, -2, axis=1))
    blended = skin.blend(np.concatenate([matrices[:, :3], cofactors] if "normals" in vectors else [matrices[:, :3]], 2))
    moved = {
        name: np.einsum("vij,vj->vi", blended[..., 4:] if name == "normals" else blended[..., :3], values)
        for name, values in vectors.items()
    }
    moved["positions"] += blended[..., 3]
    return moved
