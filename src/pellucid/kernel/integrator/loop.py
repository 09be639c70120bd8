"""The path loop that all integrators share. Each passes three hooks, which are inlined at compile time."""

from collections.abc import Callable
from typing import Any

from pellucid.dsl.intrinsics import (
    advance,
    any_lane,
    batch_size,
    claim_together,
    copy,
    count_in_block,
    count_lanes,
    local_for_batch,
    uses,
)
from pellucid.dsl.language import Buffer, Work
from pellucid.kernel.features import LIT
from pellucid.kernel.geometry.bvh import FINISHED, Bvh
from pellucid.kernel.geometry.traversal import TraversalState, begin_traversal, intersect_batch, traversal_scratch
from pellucid.kernel.integrator.ray import CLOSEST_HIT, Ray, in_state, is_occlusion_ray
from pellucid.kernel.integrator.state import PathState, new_path

NO_MORE, UNSTARTED = -1, -2  # In place of a path's item.

Hook = Callable[..., None]


def run_paths(
    job: Any,
    bvh: Bvh,
    work: Work,
    paths: Buffer[Any],
    stacks: Buffer[Ray],
    stack_size: int,
    start: Hook,
    hit: Hook,
    finish: Hook,
) -> int:
    """Persistent-thread loop: a thread takes a new item as soon as a stack is empty, which keeps a warp's lanes busy.

    `paths` and `stacks` have room for the thread's batch, and each path has a `PathState` as its `state`.
    `start(job, path, stack)` pushes an item's first ray, `hit(job, path, stack, ray, hit)` takes each ray that has been
    popped and intersected, and `finish(job, path)` hands the result in. Returns how many rays the paths counted.
    """
    traversals, scratch, rays = local_for_batch(TraversalState, 1), traversal_scratch(), 0
    for index in range(batch_size()):
        paths[index].state, traversals[index] = PathState(item=UNSTARTED), TraversalState(link=FINISHED)
    while True:
        busy = False
        for index in range(batch_size()):
            path, stack = paths[index], advance(stacks, index * stack_size)
            while any_lane(is_idle(path.state)):
                item = claim_together(work, is_idle(path.state))
                if is_idle(path.state):
                    rays += path.state.rays
                    if path.state.item != UNSTARTED:
                        finish(job, path)
                    path.state = new_path(item)
                    if item != NO_MORE:
                        start(job, path, stack)
            busy |= intersect_top(path.state, stack, traversals[index])
        intersect_batch(bvh, traversals, scratch)
        # Lit shading is more code than a GPU's instruction cache holds. Warps that run it together fetch it only once.
        if (count_in_block(busy) if uses(LIT) else count_lanes(busy)) == 0:
            return rays
        for index in range(batch_size()):
            path, stack, traversal = paths[index], advance(stacks, index * stack_size), traversals[index]
            if path.state.top > 0 and traversal.link == FINISHED:
                path.state.top -= 1
                hit(job, path, stack, copy(stack[path.state.top]), traversal.hit)


def is_idle(state: PathState) -> bool:
    return state.top == 0 and state.item != NO_MORE


def intersect_top(state: PathState, stack: Buffer[Ray], traversal: TraversalState) -> bool:
    """Begins the traversal of a path's topmost ray, unless it is under way. Returns whether there is such a ray."""
    ray = stack[max(state.top - 1, 0)]
    traversal.origin, traversal.direction, traversal.any_hit = ray.origin, ray.direction, is_occlusion_ray(ray)
    traversal.any_hit &= not in_state(ray, CLOSEST_HIT)
    if state.top > 0 and traversal.link == FINISHED:
        begin_traversal(traversal, ray.t_max)
    return state.top > 0
