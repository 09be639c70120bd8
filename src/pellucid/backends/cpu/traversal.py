"""Single-ray BVH traversal for CPUs: each step tests all of a node's children, or all of a leaf's triangles."""

from pellucid.backends.cpu.nodes import LINK_ROW, NODE_ROWS, intersect_children
from pellucid.dsl.intrinsics import (
    advance,
    batch_size,
    bits_of,
    load_lanes,
    local,
    mask_bits,
    store_lanes,
    trailing_zeros,
    uses,
)
from pellucid.dsl.language import Buffer, Table, Vec3, u64
from pellucid.kernel.features import INSTANCES
from pellucid.kernel.geometry.bvh import (
    FINISHED,
    KIND_BITS,
    LEAF_ROWS,
    MAX_LEVELS,
    Bvh,
    is_instance,
    leaf_width,
    node_width,
)
from pellucid.kernel.geometry.intersect import Point, distance_to_plane, intersects_triangle
from pellucid.kernel.geometry.traversal import (
    Hit,
    TraversalState,
    enter_instance,
    leave_instance,
    new_traversal,
    record_hit,
)

MAX_LANES = 16
BATCH_SIZE = 4  # What one ray's shading needs is fetched while the others are traced.
STACK_SIZE = 2 * MAX_LEVELS * MAX_LANES


def corner_lanes(leaf: Table[float], corner: int) -> Point:
    row = 3 * corner * leaf_width()
    return load_lanes(leaf, row), load_lanes(leaf, row + leaf_width()), load_lanes(leaf, row + 2 * leaf_width())


def current_leaf(state: TraversalState) -> Table[float]:
    return advance(state.leaves, (~state.link >> KIND_BITS) * (leaf_width() * LEAF_ROWS))


def crossed_triangles(state: TraversalState) -> int:
    """A bit for each triangle of the current leaf that the ray's line passes through."""
    leaf = current_leaf(state)
    return mask_bits(
        intersects_triangle(state.ray, corner_lanes(leaf, 0), corner_lanes(leaf, 1), corner_lanes(leaf, 2))
    )


def triangles_in_range(state: TraversalState, distances: Buffer[float]) -> int:
    """Stores the t at each triangle's plane in the current leaf. Returns a bit for each between 0 and `t_max`."""
    leaf = current_leaf(state)
    along = distance_to_plane(state.ray, corner_lanes(leaf, 0), corner_lanes(leaf, 1), corner_lanes(leaf, 2))
    store_lanes(distances, 0, along)
    return mask_bits((along > 0.0) & (along < state.t_max))


def record_hits(bvh: Bvh, state: TraversalState, mask: int, distances: Buffer[float]) -> None:
    while mask != 0 and state.t_max > 0.0:
        column = trailing_zeros(mask)
        mask &= mask - 1
        record_hit(bvh, state, distances[column], (~state.link >> KIND_BITS) * leaf_width() + column)


def descend(state: TraversalState, links: Buffer[int], distances: Buffer[float]) -> bool:
    """Moves to the nearest child that is hit, and pushes the others, the nearest on top. False if none is hit."""
    near, is_hit, _ = intersect_children(state)
    mask, children = mask_bits(is_hit), advance(state.nodes, (state.link * NODE_ROWS + LINK_ROW) * node_width())
    if mask == 0:
        return False
    column = trailing_zeros(mask)
    link = bits_of(children[column])
    mask &= mask - 1
    if mask != 0:
        found, bottom = local(float, MAX_LANES), state.top
        store_lanes(found, 0, near)
        nearest = found[column]
        while mask != 0:
            column = trailing_zeros(mask)
            mask &= mask - 1
            other, distance = bits_of(children[column]), found[column]
            link, other = (other, link) if distance < nearest else (link, other)
            nearest, distance = min(nearest, distance), max(nearest, distance)
            position = state.top
            while position > bottom and distances[position - 1] < distance:
                links[position], distances[position] = links[position - 1], distances[position - 1]
                position -= 1
            links[position], distances[position] = other, distance
            state.top += 1
    state.link = link
    return True


def intersect(bvh: Bvh, origin: Vec3, direction: Vec3, t_max: float, any_hit: bool) -> Hit:
    """See `kernel.geometry.traversal.intersect`."""
    links, distances, along = local(int, STACK_SIZE), local(float, STACK_SIZE), local(float, MAX_LANES)
    state = new_traversal(bvh, origin, direction, t_max, any_hit)
    while state.link != FINISHED:
        if state.link >= 0:
            if descend(state, links, distances):
                continue
        elif is_instance(state.link):
            enter_instance(bvh, state)
            continue
        else:
            mask = crossed_triangles(state)
            if mask != 0:
                record_hits(bvh, state, mask & triangles_in_range(state, along), along)
        state.link = FINISHED
        while state.top > 0:
            state.top -= 1
            if distances[state.top] <= state.t_max:
                state.link = links[state.top]
                if uses(INSTANCES) and state.top < state.bottom:
                    leave_instance(bvh, state)
                break
    return state.hit


def intersect_batch(bvh: Bvh, traversals: Buffer[TraversalState], scratch: Buffer[u64]) -> None:
    """See `kernel.geometry.traversal.intersect_batch`. It runs each traversal to its end."""
    for index in range(batch_size()):
        state = traversals[index]
        if state.link != FINISHED:
            state.hit = intersect(bvh, state.origin, state.direction, state.t_max, state.any_hit)
            state.link = FINISHED
