"""Interleaved BVH traversal for AVX-512, which can store a node's children and find the nearest with no branch.

One ray at a time spends most of its cycles on mispredicted branches and on cache misses. So a batch of rays takes its
steps in turns: all that are at leaves, then all that are at nodes.

In place of a sorted stack, a ray keeps the children that it has yet to visit in a pool of two vectors: their keys,
then their links. A key is a distance, with its lane's number in the lowest bits. Lanes beyond `t_max` are free.
"""

from pellucid.backends.cpu.nodes import intersect_children
from pellucid.backends.cpu.traversal import crossed_triangles, record_hits, triangles_in_range
from pellucid.dsl.intrinsics import (
    advance,
    batch_size,
    bits_of,
    compress,
    count_bits,
    expand,
    lane_numbers,
    least_lane,
    load_lanes,
    local_for_batch,
    mask_bits,
    reinterpret,
    select,
    store_lanes,
    uses,
)
from pellucid.dsl.language import Buffer, Lanes, Record, u64
from pellucid.kernel.features import INSTANCES
from pellucid.kernel.geometry.bvh import FINISHED, MAX_LEVELS, Bvh, is_instance
from pellucid.kernel.geometry.traversal import NO_HIT, TraversalState, enter_instance, enter_tree, leave_instance

BATCH_SIZE = 64
SUSPEND_BELOW = 0.125  # When only this share of the batch is active, it is suspended so that the rest can be shaded.
WIDTH = 16
POOL_SIZE = 2 * WIDTH
# A pool that overflows is spilled for one that holds only deeper children, so there is at most one for each level.
MAX_POOLS = 2 * MAX_LEVELS + 2
TRAVERSAL_SCRATCH = BATCH_SIZE * MAX_POOLS * POOL_SIZE * 4  # Bytes.
EMPTY_KEY = 2**31 - WIDTH  # Beyond any `t_max`.


class Queue(Record):
    """The indices of some of a batch's rays."""

    items: Buffer[int]
    count: int


def append_if(queue: Queue, index: int, is_wanted: bool) -> None:
    queue.items[queue.count] = index
    queue.count += int(is_wanted)


def pool_of(scratch: Buffer[u64], index: int, position: int) -> Buffer[int]:
    """A ray's pool in use is at position 0, and its spilled ones follow. All that are in use lie side by side."""
    return advance(reinterpret(scratch, int), (position * BATCH_SIZE + index) * POOL_SIZE)


def move_pool(source: Buffer[int], target: Buffer[int]) -> None:
    store_lanes(target, 0, load_lanes(source, 0))
    store_lanes(target, WIDTH, load_lanes(source, WIDTH))


def empty_pool(pool: Buffer[int]) -> None:
    store_lanes(pool, 0, lane_numbers() | EMPTY_KEY)


def spill_pool(state: TraversalState, scratch: Buffer[u64], index: int) -> None:
    state.top += 1
    move_pool(pool_of(scratch, index, 0), pool_of(scratch, index, state.top))
    empty_pool(pool_of(scratch, index, 0))


def farthest_key(state: TraversalState) -> int:
    return bits_of(state.t_max) | WIDTH - 1


def add_children(state: TraversalState, scratch: Buffer[u64], index: int) -> None:
    """Puts the current node's children that the ray hits in the free lanes of its pool."""
    near, is_hit, links = intersect_children(state)
    pool = pool_of(scratch, index, 0)
    keys = load_lanes(pool, 0)
    free: Lanes = keys > farthest_key(state)
    if count_bits(mask_bits(is_hit)) > count_bits(mask_bits(free)):
        spill_pool(state, scratch, index)
        free = lane_numbers() >= 0
    store_lanes(pool, 0, expand(compress(bits_of(near), is_hit, EMPTY_KEY), free, keys) & EMPTY_KEY | lane_numbers())
    store_lanes(pool, WIDTH, expand(compress(links, is_hit, 0), free, load_lanes(pool, WIDTH)))


def pop_nearest(bvh: Bvh, state: TraversalState, scratch: Buffer[u64], index: int) -> int:
    """Returns the link of the nearest child within `t_max`, or FINISHED, and frees its lane."""
    pool = pool_of(scratch, index, 0)
    while True:
        key = least_lane(load_lanes(pool, 0))
        is_exhausted, link = key > farthest_key(state), pool[WIDTH + (key & WIDTH - 1)]
        pool[key & WIDTH - 1] = EMPTY_KEY
        if state.top & -int(is_exhausted) == 0:  # One test, which seldom fails.
            return select(is_exhausted, FINISHED, link)
        if uses(INSTANCES) and state.top == state.bottom:
            leave_instance(bvh, state)
        move_pool(pool_of(scratch, index, state.top), pool)
        state.top -= 1


def queue_next(state: TraversalState, index: int, at_nodes: Queue, at_leaves: Queue) -> None:
    append_if(at_nodes, index, state.link >= 0)
    append_if(at_leaves, index, (state.link < 0) & (state.link != FINISHED))


def intersect_batch(bvh: Bvh, traversals: Buffer[TraversalState], scratch: Buffer[u64]) -> None:
    """See `kernel.geometry.traversal.intersect_batch`."""
    at_nodes, at_leaves = Queue(local_for_batch(int, 2)), Queue(local_for_batch(int, 2))
    advancing, crossing, hitting = (
        Queue(local_for_batch(int, 2)),
        Queue(local_for_batch(int, 2)),
        Queue(local_for_batch(int, 2)),
    )
    masks, distances = local_for_batch(int, 1), local_for_batch(float, WIDTH)
    for index in range(batch_size()):
        state = traversals[index]
        if state.link == 0 and state.instance == NO_HIT:
            enter_tree(bvh, state)
            empty_pool(pool_of(scratch, index, 0))
        queue_next(state, index, at_nodes, at_leaves)
    suspend_at = int((at_nodes.count + at_leaves.count) * SUSPEND_BELOW)
    while at_nodes.count + at_leaves.count > suspend_at:
        advancing.count, crossing.count, hitting.count = 0, 0, 0
        for turn in range(at_leaves.count):
            index = at_leaves.items[turn]
            state = traversals[index]
            if is_instance(state.link):
                spill_pool(state, scratch, index)
                enter_instance(bvh, state)
                append_if(at_nodes, index, True)
            else:
                masks[index] = crossed_triangles(state)
                append_if(crossing, index, masks[index] != 0)
                append_if(advancing, index, True)
        for turn in range(crossing.count):
            index = crossing.items[turn]
            masks[index] &= triangles_in_range(traversals[index], advance(distances, index * WIDTH))
            append_if(hitting, index, masks[index] != 0)
        for turn in range(at_nodes.count):
            index = at_nodes.items[turn]
            add_children(traversals[index], scratch, index)
            append_if(advancing, index, True)
        for turn in range(hitting.count):
            index = hitting.items[turn]
            record_hits(bvh, traversals[index], masks[index], advance(distances, index * WIDTH))
        at_nodes.count, at_leaves.count = 0, 0
        for turn in range(advancing.count):
            index = advancing.items[turn]
            traversals[index].link = pop_nearest(bvh, traversals[index], scratch, index)
            queue_next(traversals[index], index, at_nodes, at_leaves)
