"""BVH traversal for GPUs: compact nodes and pairs of triangles, in short steps that a warp's threads take together.

A search goes on through the nodes while the packs that it has met wait, so that many threads test theirs at once.
"""

from pellucid.backends.cuda.nodes import Aim, aim_of, has_any, meet_children, node_at, take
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
from pellucid.kernel.geometry.bvh import FINISHED, MOST_LEVELS, PACK_ROWS, Bvh
from pellucid.kernel.geometry.intersect import Point, distance_to_plane, intersects_triangle
from pellucid.kernel.geometry.traversal import (
    NO_HIT,
    Hit,
    TraversalState,
    change_tree,
    enter_tree,
    new_traversal,
    record_hit,
)

KEPT = 2  # Entries at the start of the stack, for the packs of a search that is put down.
STACK_SIZE = KEPT + 2 * MOST_LEVELS
TRAVERSAL_SCRATCH = STACK_SIZE * 8  # Bytes.
SPENT = -1  # In place of a link, when the tree in hand has no more nodes.

# Rays differ so much in length that a warp which waited for its last would be idle most of the time.
LAGGARDS, LAGGARDS_IF_LIT = 0.27, 0.17  # The share of its searches that it puts down, to shade the hits of the others.
PACK_QUORUM = 0.625  # The share of its searches that must have packs for a warp to test triangles.


class Group(Record):
    """Children that are yet to be visited, as `backends.cuda.nodes` lists them."""

    first: int
    children: int


class Waiting(Record):
    sooner: Group
    later: Group


def store(stack: Buffer[u64], index: int, group: Group) -> None:
    if index < ON_CHIP:
        on_chip(stack, index)[0] = u64(u32(group.children)) << 32 | u64(u32(group.first))
    else:
        overflow(stack, index)[1], overflow(stack, index)[0] = group.first, group.children


def stored(stack: Buffer[u64], index: int) -> Group:
    if index >= ON_CHIP:
        return Group(overflow(stack, index)[1], overflow(stack, index)[0])
    entry = on_chip(stack, index)[0]
    return Group(int(entry), int(entry >> 32))


def overflow(stack: Buffer[u64], index: int) -> Buffer[int]:
    """An entry in two parts, or LLVM would make one slow access that serves both kinds of memory."""
    return reinterpret(advance(stack, index), int)


def go_on(state: TraversalState, stack: Buffer[u64], nodes: Group) -> None:
    """Picks the next node from these or else from the stack, and stacks the rest."""
    if not has_any(nodes.children) and state.top > state.bottom:
        state.top -= 1
        assign(nodes, stored(stack, KEPT + state.top))
    state.link = SPENT
    if has_any(nodes.children):
        number, nodes.children = take(nodes.children)
        state.link = nodes.first + number
        if has_any(nodes.children):
            store(stack, KEPT + state.top, nodes)
            state.top += 1


def move_up(packs: Waiting) -> None:
    if not has_any(packs.sooner.children):
        assign(packs.sooner, packs.later)
        packs.later.children = 0


def visit_node(bvh: Bvh, state: TraversalState, stack: Buffer[u64], aim: Aim, packs: Waiting) -> None:
    """Visits the search's node if there is room for its packs. Or it enters an instance, or leaves a spent one."""
    if state.link >= 0 and not has_any(packs.later.children):
        node, ray = node_at(state.nodes, state.link), state.ray
        is_merged, node.scale = uses(INSTANCES) and node.scale < 0.0, abs(node.scale)
        nodes, met = meet_children(node, aim, ray.origin, ray.direction, state.t_max)
        is_doorway = uses(INSTANCES) and node.scale == 0.0
        if is_doorway or is_merged:
            switch_tree(bvh, state, aim, 0 if is_merged else node.first_node)
            state.link, state.bottom = bvh.instances[state.instance].root, state.top
        if not is_doorway:
            packs.later = Group(node.first_pack, met)
            move_up(packs)
            go_on(state, stack, Group(node.first_node, nodes))


def switch_tree(bvh: Bvh, state: TraversalState, aim: Aim, instance: int) -> None:
    if change_tree(bvh, state, instance):
        assign(aim, aim_of(state.ray.origin, state.ray.direction))


def end_tree(bvh: Bvh, state: TraversalState, stack: Buffer[u64], aim: Aim, packs: Waiting) -> None:
    """If nothing is left of the tree in hand, goes back to the top level or ends the search."""
    if state.link == SPENT and not has_any(packs.sooner.children):
        state.link = FINISHED
        if uses(INSTANCES) and state.top > 0 and state.t_max >= 0.0:
            switch_tree(bvh, state, aim, NO_HIT)
            state.bottom = 0
            go_on(state, stack, Group())


def two_rows(pack: Table[float], row: int, is_second: bool) -> tuple[float, float]:
    """Two numbers of one triangle in a pack of two."""
    four = load_lanes(pack, 2 * row)
    return select(is_second, lane(four, 1), lane(four, 0)), select(is_second, lane(four, 3), lane(four, 2))


def corners_in_pair(packs: Table[float], slot: int) -> tuple[Vec3, Vec3, Vec3]:
    """`kernel.geometry.bvh.corners_of` in the fewest loads. Each costs a GPU the same, of one number or of four."""
    pack, is_second = advance(packs, (slot >> 1) * (2 * PACK_ROWS)), slot & 1 != 0
    ax, ay = two_rows(pack, 0, is_second)
    az, bx = two_rows(pack, 2, is_second)
    by, bz = two_rows(pack, 4, is_second)
    cx, cy = two_rows(pack, 6, is_second)
    cz, _ = two_rows(pack, 8, is_second)
    return Vec3(ax, ay, az), Vec3(bx, by, bz), Vec3(cx, cy, cz)


def as_points(a: Vec3, b: Vec3, c: Vec3) -> tuple[Point, Point, Point]:
    return (a.x, a.y, a.z), (b.x, b.y, b.z), (c.x, c.y, c.z)


def crosses(state: TraversalState, a: Vec3, b: Vec3, c: Vec3) -> int:
    first, second, third = as_points(a, b, c)
    return int(intersects_triangle(state.ray, first, second, third))


def visit_pack(bvh: Bvh, state: TraversalState, packs: Waiting) -> None:
    """Tests the two triangles of the next pack."""
    number, packs.sooner.children = take(packs.sooner.children)
    slot = 2 * (packs.sooner.first + number)
    (a, b, c), (d, e, f) = corners_in_pair(state.packs, slot), corners_in_pair(state.packs, slot + 1)
    crossed = crosses(state, a, b, c) | crosses(state, d, e, f) << 1
    move_up(packs)
    while crossed != 0:
        is_first, crossed = crossed & 1 != 0, crossed & crossed - 1
        first, second, third = as_points(select(is_first, a, d), select(is_first, b, e), select(is_first, c, f))
        distance = distance_to_plane(state.ray, first, second, third)
        if distance > 0.0 and distance < state.t_max:
            record_hit(bvh, state, distance, slot + int(not is_first))
    if state.t_max < 0.0:
        state.link, packs.sooner.children, packs.later.children = SPENT, 0, 0


def intersect(bvh: Bvh, origin: Vec3, direction: Vec3, t_max: float, any_hit: bool) -> Hit:
    """See `kernel.geometry.traversal.intersect`."""
    state, stack = new_traversal(bvh, origin, direction, t_max, any_hit), local(u64, STACK_SIZE)
    aim, packs = aim_of(origin, direction), Waiting()
    while state.link != FINISHED:
        visit_node(bvh, state, stack, aim, packs)
        if has_any(packs.sooner.children):
            visit_pack(bvh, state, packs)
        end_tree(bvh, state, stack, aim, packs)
    return state.hit


def intersect_batch(bvh: Bvh, traversals: Buffer[TraversalState], stack: Buffer[u64]) -> None:
    """See `kernel.geometry.traversal.intersect_batch`."""
    state, packs = traversals[0], Waiting()
    enter_tree(bvh, state)  # Each time, so that it takes up no registers while the warp shades.
    aim = aim_of(state.ray.origin, state.ray.direction)
    if state.link != FINISHED and (state.link != 0 or state.instance != NO_HIT):
        assign(packs, Waiting(stored(stack, 0), stored(stack, 1)))
    searching = count_lanes(state.link != FINISHED)
    few = int(searching * (LAGGARDS_IF_LIT if uses(LIT) else LAGGARDS))
    while searching > few:
        visit_node(bvh, state, stack, aim, packs)
        has_packs = has_any(packs.sooner.children)
        if 8 * count_lanes(has_packs) >= int(8 * PACK_QUORUM) * searching and has_packs:
            visit_pack(bvh, state, packs)
        end_tree(bvh, state, stack, aim, packs)
        searching = count_lanes(state.link != FINISHED)
    store(stack, 0, packs.sooner)
    store(stack, 1, packs.later)
