"""What a back end tells the builder about its BVH."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from pellucid.dsl.language import Kernel


@dataclass(frozen=True)
class BvhLayout(ABC):
    """The widths of a tree, and the format of its nodes.

    Attributes:
        node_width: How many children a node has.
        leaf_width: How many triangles a leaf has.
        wraps_instances: Whether each instance must be the only child of a node.
    """

    node_width: int
    leaf_width: int
    wraps_instances: ClassVar[bool] = False

    @abstractmethod
    def storage(self, node_count: int) -> tuple[Any, int]:
        """The kernel type and the length of a table for this many nodes."""

    @abstractmethod
    def writer(self) -> Kernel:
        """The kernel that writes the nodes of a `NodeJob`, one for each item."""

    def link_merged(self, nodes: NDArray[Any], links: NDArray[np.int32], merged_nodes: NDArray[Any]) -> None:  # noqa: B027
        """Lets the format shorten the way from the top level's `nodes` into instance 0, which most rays enter."""
