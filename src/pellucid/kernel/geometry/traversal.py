"""A ray's search through the BVH: its state, and the steps that each back end's traversal is made of."""

from pellucid.dsl.intrinsics import advance, bits_of, float_from, load_lanes, maximum, minimum, prefetch, uses
from pellucid.dsl.language import Buffer, Lanes, Record, Table, Vec3, u64
from pellucid.kernel.features import INSTANCES
from pellucid.kernel.geometry.bvh import (
    BOX_PADDING,
    FINISHED,
    KIND_BITS,
    LINK_ROW,
    NODE_ROWS,
    Bvh,
    face_of,
    is_placed,
    node_width,
    part_of,
)
from pellucid.kernel.geometry.intersect import Line, make_line, meet_slabs
from pellucid.kernel.math.functions import FAR
from pellucid.kernel.math.transform import transform_point, transform_vector

NO_HIT = -1


class Hit(Record):
    """The nearest triangle on a ray, and its twin: the next one, if that is nearly as near."""

    distance: float
    slot: int
    instance: int
    twin_distance: float
    twin_slot: int
    twin_instance: int


class Search(Record):
    """A traversal that can be put down and taken up again. It is over when `link` is FINISHED."""

    line: Line
    hit: Hit
    origin: Vec3
    reach: float
    direction: Vec3
    link: int
    nodes: Table[float]
    packs: Table[float]
    top: int  # Of its stack.
    bottom: int  # Of the part of the stack that belongs to the tree that it is in.
    instance: int  # That it is in, or NO_HIT.
    any_blocker: bool


def traverse(bvh: Bvh, origin: Vec3, direction: Vec3, reach: float, any_blocker: bool) -> Hit:
    """What a ray meets within `reach`, or with `any_blocker` any part that blocks. The back end supplies it."""
    raise NotImplementedError


def search_space() -> Buffer[u64]:
    """Scratch memory for `pursue`. The back end supplies it."""
    raise NotImplementedError


def pursue(bvh: Bvh, searches: Buffer[Search], space: Buffer[u64]) -> None:
    """Carries on a thread's batch of searches, until so few are left that it pays to start others.

    The threads that run in step must all call it together, with or without a search in hand. The back end supplies it.
    """
    raise NotImplementedError


def begin_search(search: Search, reach: float) -> None:
    search.hit, search.reach, search.link = no_hit(reach), reach, 0 if reach > 0.0 else FINISHED
    search.top, search.bottom, search.instance = 0, 0, NO_HIT


def enter_tree(bvh: Bvh, search: Search) -> None:
    """Makes a search ready for the tree of its instance, or for the top level."""
    choose_tables(bvh, search)
    origin, direction = search.origin, search.direction
    if is_placed(search.instance):
        to_mesh = bvh.instances[search.instance].to_mesh
        # The direction is not normalised, so distances stay those of the world.
        origin, direction = transform_point(to_mesh, origin), transform_vector(to_mesh, direction)
    search.line = make_line(origin, direction)


def choose_tables(bvh: Bvh, search: Search) -> None:
    search.nodes, search.packs = bvh.nodes, bvh.packs
    if uses(INSTANCES) and search.instance != NO_HIT:
        search.nodes, search.packs = bvh.instances[search.instance].nodes, bvh.instances[search.instance].packs


def change_tree(bvh: Bvh, search: Search, instance: int) -> bool:
    """Returns whether the search's line has changed."""
    is_same_space = not is_placed(max(instance, search.instance))
    search.instance = instance
    if is_same_space:
        choose_tables(bvh, search)
    else:
        enter_tree(bvh, search)
    return not is_same_space


def enter_instance(bvh: Bvh, search: Search) -> None:
    change_tree(bvh, search, ~search.link >> KIND_BITS)
    search.link, search.bottom = bvh.instances[search.instance].root, search.top


def leave_instance(bvh: Bvh, search: Search) -> None:
    change_tree(bvh, search, NO_HIT)
    search.bottom = 0


def new_search(bvh: Bvh, origin: Vec3, direction: Vec3, reach: float, any_blocker: bool) -> Search:
    search = Search(origin=origin, direction=direction, any_blocker=any_blocker)
    begin_search(search, reach)
    enter_tree(bvh, search)
    return search


def no_hit(reach: float) -> Hit:
    return Hit(reach, NO_HIT, 0, FAR, NO_HIT, 0)


def meet_boxes(search: Search) -> tuple[Lanes, Lanes, Lanes]:
    """For each child of the search's node, how far along the line its box starts, whether it is met, and its link."""
    nodes, line, start = search.nodes, search.line, search.link * (NODE_ROWS * node_width())
    near_x, far_x = meet_slabs(nodes, start | line.near_x, line.inverse.x, line.near_shift.x, line.far_shift.x)
    near_y, far_y = meet_slabs(nodes, start | line.near_y, line.inverse.y, line.near_shift.y, line.far_shift.y)
    near_z, far_z = meet_slabs(nodes, start | line.near_z, line.inverse.z, line.near_shift.z, line.far_shift.z)
    near = maximum(maximum(maximum(near_x, near_y), near_z), 0)
    far = minimum(minimum(minimum(far_x, far_y), far_z), bits_of(search.reach))
    return float_from(near), near <= far, bits_of(load_lanes(advance(nodes, start), LINK_ROW * node_width()))


def note_hit(bvh: Bvh, search: Search, distance: float, slot: int) -> None:
    """Keeps a triangle if it is one of the nearest two, and shortens the search. A reach below 0 ends it."""
    hit, instance = search.hit, search.instance if uses(INSTANCES) else 0
    is_blocked = search.any_blocker and bvh.blocks[part_of(bvh.instances[instance], slot)]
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
    if slot != NO_HIT and distance <= twin_reach(bvh, hit.distance):
        note_twin(bvh, hit, distance, slot, instance)
    search.reach = -1.0 if is_blocked else min(search.reach, twin_reach(bvh, hit.distance))


def note_twin(bvh: Bvh, hit: Hit, distance: float, slot: int, instance: int) -> None:
    """A face of another part comes first, since on an edge the ray also meets the nearest triangle's neighbour."""
    placed = bvh.instances[instance]
    if distance == hit.distance and instance == hit.instance and face_of(placed, slot) == face_of(placed, hit.slot):
        return  # Another slice of the same triangle.
    is_better = not has_twin(bvh, hit)
    if not is_better:
        own = part_of(bvh.instances[hit.instance], hit.slot)
        is_foreign = part_of(placed, slot) != own
        was_foreign = part_of(bvh.instances[hit.twin_instance], hit.twin_slot) != own
        is_better = distance < hit.twin_distance if is_foreign == was_foreign else is_foreign
    if is_better:
        hit.twin_distance, hit.twin_slot, hit.twin_instance = distance, slot, instance


def has_twin(bvh: Bvh, hit: Hit) -> bool:
    return hit.twin_slot != NO_HIT and hit.twin_distance <= twin_reach(bvh, hit.distance)


def twin_reach(bvh: Bvh, distance: float) -> float:
    """How far along the ray the twin of a hit may be."""
    return distance * (1.0 + 4.0 * BOX_PADDING) + bvh.twin_window
