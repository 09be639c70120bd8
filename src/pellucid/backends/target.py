"""What the compiler needs to know about a processor."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from pellucid.accel.layout import BvhLayout
from pellucid.kernel.features import LIT

# WGSL is translated from code that LLVM has optimised for a GPU with pointers of 32 bits.
WGSL_TRIPLE = "nvptx-unknown-unknown"
WORKGROUP = 64  # Threads.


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
        subgroups: Whether WGSL may use them. If not, each thread is a warp of one.
        lit_workgroup: The threads of a WGSL workgroup in a variant with LIT, which shade together.
    """

    triple: str
    processor: str
    features: str
    lanes: int
    layout: BvhLayout
    bindings: Mapping[Callable[..., Any], Callable[..., Any]]
    batch_size: int = 1
    traversal_scratch: int = 1024
    subgroups: bool = False
    lit_workgroup: int = WORKGROUP

    @property
    def is_gpu(self) -> bool:
        return self.triple.startswith("nvptx")

    @property
    def is_wgsl(self) -> bool:
        return self.triple == WGSL_TRIPLE

    @property
    def is_ptx(self) -> bool:
        return self.is_gpu and not self.is_wgsl

    def workgroup(self, features: int) -> int:
        return self.lit_workgroup if features & LIT else WORKGROUP

    @property
    def identity(self) -> str:
        """Differs between targets that cannot share compiled code."""
        processor = f"{self.triple} {self.processor} {self.features} {self.lanes} {self.subgroups} {self.lit_workgroup}"
        return f"{processor} {self.layout} {self.batch_size} {[each.__qualname__ for each in self.bindings.values()]}"
