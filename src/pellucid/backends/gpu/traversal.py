"""BVH traversal for GPUs, over compressed nodes and pairs of triangles, in short steps that a warp takes together.

It is speculative, as in Aila and Laine (2009): a ray postpones the leaves that it hits and goes on through the nodes,
so that many lanes test their triangles at once.
"""

from pellucid.backends.gpu.nodes import QuantizedRay, has_any, intersect_children, node_at, pop_child, quantize_ray
from pellucid.dsl.intrinsics import (
    ON_CHIP,
    advance,
    assign,
    count_lanes,
    lane,
    load_lanes,
    local,
    on_chip,
    reinterpret,
    select,
    uses,
)
from pellucid.dsl.language import Buffer, Record, Table, Vec3, u32, u64
from pellucid.kernel.features import INSTANCES, LIT
from pellucid.kernel.geometry.bvh import FINISHED, LEAF_ROWS, MAX_LEVELS, Bvh
from pellucid.kernel.geometry.intersect import Point, distance_to_plane, intersects_triangle
from pellucid.kernel.geometry.traversal import (
    NO_HIT,
    Hit,
    TraversalState,
    enter_tree,
    new_traversal,
    record_hit,
    switch_instance,
)

SAVED_ENTRIES = 2  # Entries at the start of the stack, for the postponed leaves of a suspended traversal.
STACK_SIZE = SAVED_ENTRIES + 2 * MAX_LEVELS
TRAVERSAL_SCRATCH = STACK_SIZE * 8  # Bytes.
EXHAUSTED = -1  # In place of a link, when the current tree has no more nodes.

# Rays differ so much in length that a warp which waited for its last would be idle most of the time. So when only
# this share of its rays is active, it suspends them, and shades the hits of the others.
SUSPEND_BELOW, SUSPEND_BELOW_IF_LIT = 0.27, 0.17
LEAF_QUORUM = 0.625  # The share of its active rays that must have leaves for a warp to test triangles.


class ChildGroup(Record):
    """Children that are yet to be visited, as `backends.gpu.nodes` lists them."""

    first: int
    children: int


class PendingLeaves(Record):
    current: ChildGroup
    queued: ChildGroup


def store_group(stack: Buffer[u64], index: int, group: ChildGroup) -> None:
    if index < ON_CHIP:
        on_chip(stack, index)[0] = u64(u32(group.children)) << 32 | u64(u32(group.first))
    else:
        overflow(stack, index)[1], overflow(stack, index)[0] = group.first, group.children


def load_group(stack: Buffer[u64], index: int) -> ChildGroup:
    if index >= ON_CHIP:
        return ChildGroup(overflow(stack, index)[1], overflow(stack, index)[0])
    entry = on_chip(stack, index)[0]
    return ChildGroup(int(entry), int(entry >> 32))


def overflow(stack: Buffer[u64], index: int) -> Buffer[int]:
    """An entry in two parts, or LLVM would make one slow access that serves both kinds of memory."""
    return reinterpret(advance(stack, index), int)


def next_node(state: TraversalState, stack: Buffer[u64], nodes: ChildGroup) -> None:
    """Takes the next node from this group or else from the stack, and pushes the rest of the group."""
    if not has_any(nodes.children) and state.top > state.bottom:
        state.top -= 1
        assign(nodes, load_group(stack, SAVED_ENTRIES + state.top))
    state.link = EXHAUSTED
    if has_any(nodes.children):
        number, nodes.children = pop_child(nodes.children)
        state.link = nodes.first + number
        if has_any(nodes.children):
            store_group(stack, SAVED_ENTRIES + state.top, nodes)
            state.top += 1


def advance_leaves(leaves: PendingLeaves) -> None:
    if not has_any(leaves.current.children):
        assign(leaves.current, leaves.queued)
        leaves.queued.children = 0


def visit_node(
    bvh: Bvh, state: TraversalState, stack: Buffer[u64], quantized: QuantizedRay, leaves: PendingLeaves
) -> None:
    """Tests the current node, if there is room to postpone its leaves, or enters the instance that it stands for."""
    if state.link >= 0 and not has_any(leaves.queued.children):
        node, ray = node_at(state.nodes, state.link), state.ray
        is_merged, node.scale = uses(INSTANCES) and node.scale < 0.0, abs(node.scale)
        nodes, hit_leaves = intersect_children(node, quantized, ray.origin, ray.direction, state.t_max)
        is_instance_node = uses(INSTANCES) and node.scale == 0.0
        if is_instance_node or is_merged:
            switch_tree(bvh, state, quantized, 0 if is_merged else node.first_node)
            state.link, state.bottom = bvh.instances[state.instance].root, state.top
        if not is_instance_node:
            leaves.queued = ChildGroup(node.first_leaf, hit_leaves)
            advance_leaves(leaves)
            next_node(state, stack, ChildGroup(node.first_node, nodes))


def switch_tree(bvh: Bvh, state: TraversalState, quantized: QuantizedRay, instance: int) -> None:
    if switch_instance(bvh, state, instance):
        assign(quantized, quantize_ray(state.ray.origin, state.ray.direction))


def end_tree(
    bvh: Bvh, state: TraversalState, stack: Buffer[u64], quantized: QuantizedRay, leaves: PendingLeaves
) -> None:
    """If nothing is left of the current tree, goes back to the TLAS or ends the traversal."""
    if state.link == EXHAUSTED and not has_any(leaves.current.children):
        state.link = FINISHED
        if uses(INSTANCES) and state.top > 0 and state.t_max >= 0.0:
            switch_tree(bvh, state, quantized, NO_HIT)
            state.bottom = 0
            next_node(state, stack, ChildGroup())


def two_rows(leaf: Table[float], row: int, is_second: bool) -> tuple[float, float]:
    """Two numbers of one triangle in a leaf of two."""
    four = load_lanes(leaf, 2 * row)
    return select(is_second, lane(four, 1), lane(four, 0)), select(is_second, lane(four, 3), lane(four, 2))


def corners_in_pair(leaves: Table[float], slot: int) -> tuple[Vec3, Vec3, Vec3]:
    """`kernel.geometry.bvh.corners_of` in the fewest loads. Each costs a GPU the same, of one number or of four."""
    leaf, is_second = advance(leaves, (slot >> 1) * (2 * LEAF_ROWS)), slot & 1 != 0
    ax, ay = two_rows(leaf, 0, is_second)
    az, bx = two_rows(leaf, 2, is_second)
    by, bz = two_rows(leaf, 4, is_second)
    cx, cy = two_rows(leaf, 6, is_second)
    cz, _ = two_rows(leaf, 8, is_second)
    return Vec3(ax, ay, az), Vec3(bx, by, bz), Vec3(cx, cy, cz)


def as_points(a: Vec3, b: Vec3, c: Vec3) -> tuple[Point, Point, Point]:
    return (a.x, a.y, a.z), (b.x, b.y, b.z), (c.x, c.y, c.z)


def is_crossed(state: TraversalState, a: Vec3, b: Vec3, c: Vec3) -> int:
    first, second, third = as_points(a, b, c)
    return int(intersects_triangle(state.ray, first, second, third))


def visit_leaf(bvh: Bvh, state: TraversalState, leaves: PendingLeaves) -> None:
    """Tests the two triangles of the next postponed leaf."""
    number, leaves.current.children = pop_child(leaves.current.children)
    slot = 2 * (leaves.current.first + number)
    (a, b, c), (d, e, f) = corners_in_pair(state.leaves, slot), corners_in_pair(state.leaves, slot + 1)
    crossed = is_crossed(state, a, b, c) | is_crossed(state, d, e, f) << 1
    advance_leaves(leaves)
    while crossed != 0:
        is_first, crossed = crossed & 1 != 0, crossed & crossed - 1
        first, second, third = as_points(select(is_first, a, d), select(is_first, b, e), select(is_first, c, f))
        distance = distance_to_plane(state.ray, first, second, third)
        if distance > 0.0 and distance < state.t_max:
            record_hit(bvh, state, distance, slot + int(not is_first))
    if state.t_max < 0.0:
        state.link, leaves.current.children, leaves.queued.children = EXHAUSTED, 0, 0


def intersect(bvh: Bvh, origin: Vec3, direction: Vec3, t_max: float, any_hit: bool) -> Hit:
    """See `kernel.geometry.traversal.intersect`."""
    state, stack = new_traversal(bvh, origin, direction, t_max, any_hit), local(u64, STACK_SIZE)
    quantized, leaves = quantize_ray(origin, direction), PendingLeaves()
    while state.link != FINISHED:
        visit_node(bvh, state, stack, quantized, leaves)
        if has_any(leaves.current.children):
            visit_leaf(bvh, state, leaves)
        end_tree(bvh, state, stack, quantized, leaves)
    return state.hit


def intersect_batch(bvh: Bvh, traversals: Buffer[TraversalState], stack: Buffer[u64]) -> None:
    """See `kernel.geometry.traversal.intersect_batch`."""
    state, leaves = traversals[0], PendingLeaves()
    enter_tree(bvh, state)  # Each time, so that it takes up no registers while the warp shades.
    quantized = quantize_ray(state.ray.origin, state.ray.direction)
    if state.link != FINISHED and (state.link != 0 or state.instance != NO_HIT):
        assign(leaves, PendingLeaves(load_group(stack, 0), load_group(stack, 1)))
    active = count_lanes(state.link != FINISHED)
    suspend_at = int(active * (SUSPEND_BELOW_IF_LIT if uses(LIT) else SUSPEND_BELOW))
    while active > suspend_at:
        visit_node(bvh, state, stack, quantized, leaves)
        has_leaves = has_any(leaves.current.children)
        if 8 * count_lanes(has_leaves) >= int(8 * LEAF_QUORUM) * active and has_leaves:
            visit_leaf(bvh, state, leaves)
        end_tree(bvh, state, stack, quantized, leaves)
        active = count_lanes(state.link != FINISHED)
    store_group(stack, 0, leaves.current)
    store_group(stack, 1, leaves.queued)
