"""BVH traversal: a ray's state, and the steps that each back end's traversal is made of."""

from pellucid.dsl.intrinsics import prefetch, uses
from pellucid.dsl.language import Buffer, Record, Table, Vec3, u64
from pellucid.kernel.features import INSTANCES
from pellucid.kernel.geometry.bvh import BOX_PADDING, FINISHED, KIND_BITS, Bvh, face_of, is_placed, part_of
from pellucid.kernel.geometry.intersect import TraversalRay, make_traversal_ray
from pellucid.kernel.math.functions import FAR
from pellucid.kernel.math.transform import transform_point, transform_vector

NO_HIT = -1


class Hit(Record):
    """The closest hit, and its twin: a second hit so close behind that the two may be one interface.

    A drink that touches its glass has such coincident faces, and a ray must cross both at once.
    """

    distance: float
    slot: int
    instance: int
    twin_distance: float
    twin_slot: int
    twin_instance: int


class TraversalState(Record):
    """A traversal that can be suspended and resumed. It is over when `link`, the next child to visit, is FINISHED."""

    ray: TraversalRay
    hit: Hit
    origin: Vec3
    t_max: float
    direction: Vec3
    link: int
    nodes: Table[float]
    leaves: Table[float]
    top: int  # Of its stack.
    bottom: int  # Where the current instance's part of the stack starts.
    instance: int  # The current one, or NO_HIT in the TLAS.
    any_hit: bool


def intersect(bvh: Bvh, origin: Vec3, direction: Vec3, t_max: float, any_hit: bool) -> Hit:
    """The closest hit within `t_max`. With `any_hit`, it stops at the first opaque one. The back end supplies it."""
    raise NotImplementedError


def traversal_scratch() -> Buffer[u64]:
    """Scratch memory for `intersect_batch`. The back end supplies it."""
    raise NotImplementedError


def intersect_batch(bvh: Bvh, traversals: Buffer[TraversalState], scratch: Buffer[u64]) -> None:
    """Resumes a thread's batch of traversals, until so few are active that it pays to shade and start others.

    All the threads of a warp must call it together, active or not. The back end supplies it.
    """
    raise NotImplementedError


def begin_traversal(state: TraversalState, t_max: float) -> None:
    state.hit, state.t_max, state.link = no_hit(t_max), t_max, 0 if t_max > 0.0 else FINISHED
    state.top, state.bottom, state.instance = 0, 0, NO_HIT


def enter_tree(bvh: Bvh, state: TraversalState) -> None:
    """Transforms the ray into the space of its current instance, or leaves it in world space for the TLAS."""
    select_tables(bvh, state)
    origin, direction = state.origin, state.direction
    if is_placed(state.instance):
        to_mesh = bvh.instances[state.instance].to_mesh
        # The direction is not normalised, so distances stay those of the world.
        origin, direction = transform_point(to_mesh, origin), transform_vector(to_mesh, direction)
    state.ray = make_traversal_ray(origin, direction)


def select_tables(bvh: Bvh, state: TraversalState) -> None:
    state.nodes, state.leaves = bvh.nodes, bvh.leaves
    if uses(INSTANCES) and state.instance != NO_HIT:
        state.nodes, state.leaves = bvh.instances[state.instance].nodes, bvh.instances[state.instance].leaves


def switch_instance(bvh: Bvh, state: TraversalState, instance: int) -> bool:
    """Moves to an instance's BLAS, or with NO_HIT to the TLAS. Returns whether the ray was transformed."""
    is_same_space = not is_placed(max(instance, state.instance))
    state.instance = instance
    if is_same_space:
        select_tables(bvh, state)
    else:
        enter_tree(bvh, state)
    return not is_same_space


def enter_instance(bvh: Bvh, state: TraversalState) -> None:
    switch_instance(bvh, state, ~state.link >> KIND_BITS)
    state.link, state.bottom = bvh.instances[state.instance].root, state.top


def leave_instance(bvh: Bvh, state: TraversalState) -> None:
    switch_instance(bvh, state, NO_HIT)
    state.bottom = 0


def new_traversal(bvh: Bvh, origin: Vec3, direction: Vec3, t_max: float, any_hit: bool) -> TraversalState:
    state = TraversalState(origin=origin, direction=direction, any_hit=any_hit)
    begin_traversal(state, t_max)
    enter_tree(bvh, state)
    return state


def no_hit(t_max: float) -> Hit:
    return Hit(t_max, NO_HIT, 0, FAR, NO_HIT, 0)


def record_hit(bvh: Bvh, state: TraversalState, distance: float, slot: int) -> None:
    """Keeps a hit if it is one of the closest two, and lowers `t_max`. A `t_max` below 0 ends the traversal."""
    hit, instance = state.hit, state.instance if uses(INSTANCES) else 0
    is_blocked = state.any_hit and bvh.blocks[part_of(bvh.instances[instance], slot)]
    if is_blocked or distance < hit.distance:
        distance, slot, instance, hit.distance, hit.slot, hit.instance = (
            hit.distance,
            hit.slot,
            hit.instance,
            distance,
            slot,
            instance,
        )
        prefetch(bvh.instances[hit.instance].faces, hit.slot)
    if slot != NO_HIT and distance <= twin_t_max(bvh, hit.distance):
        record_twin(bvh, hit, distance, slot, instance)
    state.t_max = -1.0 if is_blocked else min(state.t_max, twin_t_max(bvh, hit.distance))


def record_twin(bvh: Bvh, hit: Hit, distance: float, slot: int, instance: int) -> None:
    """A face of another part comes first, since on an edge the ray also meets the nearest triangle's neighbour."""
    placed = bvh.instances[instance]
    if distance == hit.distance and instance == hit.instance and face_of(placed, slot) == face_of(placed, hit.slot):
        return  # Another slice of the same triangle.
    is_better = not has_twin(bvh, hit)
    if not is_better:
        own = part_of(bvh.instances[hit.instance], hit.slot)
        is_other_part = part_of(placed, slot) != own
        was_other_part = part_of(bvh.instances[hit.twin_instance], hit.twin_slot) != own
        is_better = distance < hit.twin_distance if is_other_part == was_other_part else is_other_part
    if is_better:
        hit.twin_distance, hit.twin_slot, hit.twin_instance = distance, slot, instance


def has_twin(bvh: Bvh, hit: Hit) -> bool:
    return hit.twin_slot != NO_HIT and hit.twin_distance <= twin_t_max(bvh, hit.distance)


def twin_t_max(bvh: Bvh, distance: float) -> float:
    """How far along the ray the twin of a hit may be."""
    return distance * (1.0 + 4.0 * BOX_PADDING) + bvh.twin_window
