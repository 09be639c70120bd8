"""The functions that a GPU compiles in place of those that the kernel declares."""

from typing import Any

from pellucid.backends.gpu import traversal
from pellucid.dsl import intrinsics
from pellucid.dsl.intrinsics import thread_count, thread_number
from pellucid.dsl.language import Work
from pellucid.kernel.geometry import bvh
from pellucid.kernel.geometry import traversal as declared


def claim_grid_stride(work: Work) -> int:
    """A grid-stride loop. Cheap items would spend most of their time waiting for a shared counter."""
    item = work.next + thread_number()
    work.next += thread_count()
    return item if item < work.count else -1


BINDINGS: dict[Any, Any] = {
    intrinsics.claim: claim_grid_stride,
    bvh.corners_of: traversal.corners_in_pair,
    declared.intersect: traversal.intersect,
    declared.intersect_batch: traversal.intersect_batch,
}
