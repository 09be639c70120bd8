"""The scene graph's node hierarchy."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pellucid.scene.transforms import Floats


@dataclass(frozen=True, eq=False, repr=False)
class Hierarchy:
    """Nodes at rest.

    Attributes:
        parents: (nodes,). A root has -1.
        levels: The nodes at each depth, roots first.
        local: (nodes, 4, 4), from each node to its parent.
        parts: Each node's "translation", "rotation" and "scale", which animations replace one by one.
    """

    parents: NDArray[np.intp]
    levels: list[NDArray[np.intp]]
    local: Floats
    parts: dict[str, Floats]

    def world(self, local: Floats) -> Floats:
        """From each node to the model, given each node's transform to its parent."""
        world = local.copy()
        for level in self.levels[1:]:
            world[level] = world[self.parents[level]] @ world[level]
        return world

    def with_descendants(self, nodes: NDArray[np.intp] | list[int]) -> NDArray[np.bool_]:
        """A mask of `nodes` and all below them."""
        mask = np.zeros(len(self.parents), bool)
        mask[nodes] = True
        for level in self.levels[1:]:
            mask[level] |= mask[self.parents[level]]
        return mask
