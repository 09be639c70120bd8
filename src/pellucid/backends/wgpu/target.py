"""The ways in which a kernel is compiled to WGSL."""

from functools import cache
from typing import Any

from pellucid.backends.gpu import nodes, traversal
from pellucid.backends.gpu.bindings import BINDINGS, claim_grid_stride
from pellucid.backends.gpu.layout import LAYOUT
from pellucid.backends.target import WGSL_TRIPLE, WORKGROUP, Target
from pellucid.backends.wgpu import float_nodes, half_nodes
from pellucid.backends.wgpu.adapters import Adapter
from pellucid.dsl import intrinsics
from pellucid.dsl.language import Work

IN_FLOATS = {nodes.quantize_ray: float_nodes.prepare_ray, nodes.intersect_children: float_nodes.intersect_children}
IN_HALVES = {nodes.axis_of: half_nodes.axis_of, nodes.intersect_children: half_nodes.intersect_children}
# Threads. Every adapter allows 256. Discrete GPUs have the registers for more.
LIT_WORKGROUPS = {"discrete": 384, "integrated": 256, "virtual": 256, "software": WORKGROUP}
SHARED_PER_THREAD = 8 * intrinsics.ON_CHIP + 1  # Bytes. The last one leaves room for the workgroup's votes.


def claim_own(work: Work, wanted: bool) -> int:
    """`claim_together` for threads that are not persistent."""
    return claim_grid_stride(work) if wanted else -1


@cache
def wgsl_target(subgroups: bool, halves: bool, persistent: bool, lit_workgroup: int = WORKGROUP) -> Target:
    """With `persistent`, threads take items from a shared counter until none are left."""
    bindings: dict[Any, Any] = BINDINGS | ({} if persistent else {intrinsics.claim_together: claim_own})
    bindings |= IN_HALVES if halves else IN_FLOATS
    return Target(
        WGSL_TRIPLE, "sm_80", "", 4, LAYOUT, bindings, 1, traversal.TRAVERSAL_SCRATCH, subgroups, lit_workgroup
    )


def target_for(adapter: Adapter) -> Target:
    """The variant that suits an adapter. Subgroups are left off, since on an H100 they lose as often as they gain."""
    limits = adapter.handle.limits
    threads = min(
        LIT_WORKGROUPS[adapter.kind],
        limits["max-compute-invocations-per-workgroup"],
        limits["max-compute-workgroup-size-x"],
        limits["max-compute-workgroup-storage-size"] // SHARED_PER_THREAD,
    )
    # Mesa's software adapter ends a thread's loops after 65,535 turns in all, so there each thread takes one item.
    persistent = adapter.kind != "software"
    return wgsl_target(False, "shader-f16" in adapter.features, persistent, threads - threads % WORKGROUP)
