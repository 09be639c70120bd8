"""What the compiler needs to know about a processor."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from pellucid.backends.cuda.nodes import PLACES


@dataclass(frozen=True, eq=False)
class Target:
    """A processor, and the parts of the kernel that its back end supplies.

    Attributes:
        triple, processor, features: As LLVM names them.
        lanes: How many floats are loaded at once.
        leaf_width: How many triangles are tested at once.
        bindings: For each function that the kernel only declares, the one to compile in its place.
        batch_size: How many rays a thread keeps in flight.
        search_space: The bytes that a thread's searches need between calls of `intersect_batch`.
    """

    triple: str
    processor: str
    features: str
    lanes: int
    leaf_width: int
    bindings: Mapping[Callable[..., Any], Callable[..., Any]]
    batch_size: int = 1
    traversal_scratch: int = 1024

    @property
    def is_gpu(self) -> bool:
        """Whether the code is PTX."""
        return self.triple.startswith("nvptx")

    @property
    def is_compact(self) -> bool:
        """Whether the BVH's nodes are those of `backends.cuda.nodes`."""
        return self.leaf_width == 2

    @property
    def node_width(self) -> int:
        """How many children a BVH node has."""
        return PLACES if self.is_compact else self.lanes

    @property
    def identity(self) -> str:
        """Differs between targets that cannot share compiled code."""
        return f"{self.triple} {self.processor} {self.features} {self.lanes} {self.leaf_width} {self.batch_size}"
