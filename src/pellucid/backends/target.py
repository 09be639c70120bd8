"""What the compiler needs to know about a processor."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from pellucid.accel.layout import BvhLayout


@dataclass(frozen=True, eq=False)
class Target:
    """A processor, and the parts of the kernel that its back end supplies.

    Attributes:
        triple, processor, features: As LLVM names them.
        lanes: How many floats are loaded at once.
        layout: The format of its BVH.
        bindings: For each function that the kernel only declares, the one to compile in its place.
        batch_size: How many rays a thread keeps in flight.
        traversal_scratch: The bytes that a thread's traversals need between calls of `intersect_batch`.
    """

    triple: str
    processor: str
    features: str
    lanes: int
    layout: BvhLayout
    bindings: Mapping[Callable[..., Any], Callable[..., Any]]
    batch_size: int = 1
    traversal_scratch: int = 1024

    @property
    def is_gpu(self) -> bool:
        """Whether the code is PTX."""
        return self.triple.startswith("nvptx")

    @property
    def identity(self) -> str:
        """Differs between targets that cannot share compiled code."""
        return f"{self.triple} {self.processor} {self.features} {self.lanes} {self.layout} {self.batch_size}"
