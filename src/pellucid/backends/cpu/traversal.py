"""BVH traversal for CPUs: one ray against all the children of a node, or all the triangles of a pack, at once."""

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
    LINK_ROW,
    MOST_LEVELS,
    NODE_ROWS,
    PACK_ROWS,
    Bvh,
    is_instance,
    leaf_width,
    node_width,
)
from pellucid.kernel.geometry.intersect import Point, distance_to_plane, line_crosses
from pellucid.kernel.geometry.traversal import (
    Hit,
    Search,
    enter_instance,
    leave_instance,
    meet_boxes,
    new_search,
    note_hit,
)

MOST_LANES = 16
BATCH_SIZE = 4  # What one ray's shading needs is fetched while the others are traced.
STACK_SIZE = 2 * MOST_LEVELS * MOST_LANES


def corner_lanes(pack: Table[float], corner: int) -> Point:
    row = 3 * corner * leaf_width()
    return load_lanes(pack, row), load_lanes(pack, row + leaf_width()), load_lanes(pack, row + 2 * leaf_width())


def pack_of(search: Search) -> Table[float]:
    return advance(search.packs, (~search.link >> KIND_BITS) * (leaf_width() * PACK_ROWS))


def crossed_triangles(search: Search) -> int:
    """A bit for each triangle of the search's pack that its line passes through."""
    pack = pack_of(search)
    return mask_bits(line_crosses(search.line, corner_lanes(pack, 0), corner_lanes(pack, 1), corner_lanes(pack, 2)))


def reached_crossings(search: Search, distances: Buffer[float]) -> int:
    """Finds the distance to the plane of each triangle of the search's pack. Gives a bit for each within reach."""
    pack = pack_of(search)
    along = distance_to_plane(search.line, corner_lanes(pack, 0), corner_lanes(pack, 1), corner_lanes(pack, 2))
    store_lanes(distances, 0, along)
    return mask_bits((along > 0.0) & (along < search.reach))


def note_crossings(bvh: Bvh, search: Search, mask: int, distances: Buffer[float]) -> None:
    while mask != 0 and search.reach > 0.0:
        column = trailing_zeros(mask)
        mask &= mask - 1
        note_hit(bvh, search, distances[column], (~search.link >> KIND_BITS) * leaf_width() + column)


def descend(search: Search, links: Buffer[int], distances: Buffer[float]) -> bool:
    """Goes on to a node's nearest child, and stacks the others with the nearest on top. Returns whether it met any."""
    near, met, _ = meet_boxes(search)
    mask, children = mask_bits(met), advance(search.nodes, (search.link * NODE_ROWS + LINK_ROW) * node_width())
    if mask == 0:
        return False
    column = trailing_zeros(mask)
    link = bits_of(children[column])
    mask &= mask - 1
    if mask != 0:
        found, bottom = local(float, MOST_LANES), search.top
        store_lanes(found, 0, near)
        nearest = found[column]
        while mask != 0:
            column = trailing_zeros(mask)
            mask &= mask - 1
            other, distance = bits_of(children[column]), found[column]
            link, other = (other, link) if distance < nearest else (link, other)
            nearest, distance = min(nearest, distance), max(nearest, distance)
            place = search.top
            while place > bottom and distances[place - 1] < distance:
                links[place], distances[place] = links[place - 1], distances[place - 1]
                place -= 1
            links[place], distances[place] = other, distance
            search.top += 1
    search.link = link
    return True


def traverse(bvh: Bvh, origin: Vec3, direction: Vec3, reach: float, any_blocker: bool) -> Hit:
    """See `kernel.geometry.traversal.traverse`."""
    links, distances, along = local(int, STACK_SIZE), local(float, STACK_SIZE), local(float, MOST_LANES)
    search = new_search(bvh, origin, direction, reach, any_blocker)
    while search.link != FINISHED:
        if search.link >= 0:
            if descend(search, links, distances):
                continue
        elif is_instance(search.link):
            enter_instance(bvh, search)
            continue
        else:
            mask = crossed_triangles(search)
            if mask != 0:
                note_crossings(bvh, search, mask & reached_crossings(search, along), along)
        search.link = FINISHED
        while search.top > 0:
            search.top -= 1
            if distances[search.top] <= search.reach:
                search.link = links[search.top]
                if uses(INSTANCES) and search.top < search.bottom:
                    leave_instance(bvh, search)
                break
    return search.hit


def pursue(bvh: Bvh, searches: Buffer[Search], space: Buffer[u64]) -> None:
    """See `kernel.geometry.traversal.pursue`. It takes each search to its end."""
    for index in range(batch_size()):
        search = searches[index]
        if search.link != FINISHED:
            search.hit = traverse(bvh, search.origin, search.direction, search.reach, search.any_blocker)
            search.link = FINISHED
