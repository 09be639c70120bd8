"""The GPU's compressed wide BVH nodes, which hold eight children in 80 bytes, and the test of a ray against them.

As in Ylitie, Karras and Laine (2017), bounds are quantized to bytes on a grid over the node, and children are stored
by octant, so the signs of a ray's direction put them in order. Here the bounds are also tested in pairs, as 16-bit
floats. That is precise enough once the ray's origin has been advanced to the node.

A group is a mask of a node's children, with four bits for each octant: PRESENT, and the child's offset from the first.
"""

from math import copysign

from pellucid.dsl.intrinsics import (
    advance,
    copy,
    fma,
    fma_halves,
    halves_of,
    highest_bit,
    lane,
    load_lanes,
    low_half,
    max_halves,
    maximum,
    min_halves,
    pick_bytes,
    reinterpret,
    select,
)
from pellucid.dsl.language import Halves, Record, Table, Vec3
from pellucid.kernel.geometry.bvh import BOX_PADDING
from pellucid.kernel.math.functions import dot, max_component

WIDTH = 8  # Bits 0, 1 and 2 of an octant are set for the high side on x, y and z.
GRID_STEPS = 255.0  # Of the grid, on its longest side.
PRESENT = 8
ALL_PRESENT = 0x88888888 - 2**32
LOW_FOURS = 0x0F0F0F0F

# A byte that is read as a half is a multiple of the least denormal. Scaling the slopes makes up for some of that, and
# leaves room for a direction whose components differ by MIN_DIRECTION_RATIO.
BYTE_UNIT, SLOPE_SCALE, MIN_DIRECTION_RATIO = 2.0**-24, 16.0, 1 / 4000
ROUNDING = 0.6  # In steps. Rounding to halves and raising flat slopes move a ray by less.
LOW_BYTES, HIGH_BYTES = 0x4140, 0x4342  # For `pick_bytes`, to make halves of two bytes.
MINUS_ONES = 0xBC00BC00 - 2**32

Offsets = tuple[Halves, Halves]  # What is added on one axis to the near bounds, and to the far ones.


class Bounds(Record):
    """The children's bounds on one axis. Each number has the low bounds of two octants, and then their high ones."""

    at_0_2: int
    at_4_6: int
    at_1_3: int
    at_5_7: int


class Node(Record):
    """A node. In the TLAS, one with a `scale` of 0 is only a link to the instance in `first_node`.

    Nearly every ray enters instance 0, so a copy of its root stands for that, with the scale negated.
    """

    shift: Vec3  # With `scale`, takes a point to the grid.
    scale: float
    first_node: int
    nodes: int  # A group.
    first_leaf: int
    leaves: int  # A group.
    x: Bounds
    y: Bounds
    z: Bounds


class Axis(Record):
    """A ray's inverse direction on one axis, scaled to the grid."""

    slopes: Halves
    slope: float  # The same for a whole step.
    near_bytes: int


class QuantizedRay(Record):
    """What the node test precomputes for a ray in one tree."""

    x: Axis
    y: Axis
    z: Axis
    padding: float  # In metres.
    to_halves: float  # From distances on the grid.
    inverse_square: float  # Of the direction's length.
    lead: float  # From the grid's zero along the ray to the first of its corners.
    byte_order: int
    swap: int


def axis_of(component: float, longest: float) -> Axis:
    slope = copysign(SLOPE_SCALE / max(abs(component) / longest, MIN_DIRECTION_RATIO), component)
    slopes = halves_of(slope, slope)
    return Axis(slopes, low_half(slopes) * BYTE_UNIT, select(slope < 0.0, HIGH_BYTES, LOW_BYTES))


def quantize_ray(origin: Vec3, direction: Vec3) -> QuantizedRay:
    longest, inverse_square = max_component(abs(direction)), 1.0 / dot(direction, direction)
    return QuantizedRay(
        axis_of(direction.x, longest),
        axis_of(direction.y, longest),
        axis_of(direction.z, longest),
        max_component(abs(origin)) * BOX_PADDING,
        longest * (SLOPE_SCALE * BYTE_UNIT),
        inverse_square,
        dot(maximum(-direction, 0.0), Vec3(-GRID_STEPS)) * inverse_square,
        0x0123 ^ select(direction.y < 0.0, 0x1111, 0) ^ select(direction.z < 0.0, 0x2222, 0),
        select(direction.x < 0.0, 0, 4),
    )


def offsets_of(axis: Axis, start: float, padding: float) -> Offsets:
    near, far = fma(-padding, abs(axis.slope), -start * axis.slope), fma(padding, abs(axis.slope), -start * axis.slope)
    return halves_of(near, near), halves_of(far, far)


def slab_distances(axis: Axis, bounds: int, offsets: Offsets) -> tuple[Halves, Halves]:
    near, far = pick_bytes(bounds, 0, axis.near_bytes), pick_bytes(bounds, 0, axis.near_bytes ^ LOW_BYTES ^ HIGH_BYTES)
    near_offset, far_offset = offsets
    return fma_halves(near, axis.slopes, near_offset), fma_halves(far, axis.slopes, far_offset)


def overlaps(
    quantized: QuantizedRay, offsets: tuple[Offsets, Offsets, Offsets], t_max: Halves, x: int, y: int, z: int
) -> Halves:
    """The slab test for two boxes: the length of the ray within each, which is negative for a miss."""
    along_x, along_y, along_z = offsets
    near_x, far_x = slab_distances(quantized.x, x, along_x)
    near_y, far_y = slab_distances(quantized.y, y, along_y)
    near_z, far_z = slab_distances(quantized.z, z, along_z)
    near = max_halves(max_halves(max_halves(near_x, 0), near_y), near_z)
    return fma_halves(near, MINUS_ONES, min_halves(min_halves(min_halves(far_x, far_y), far_z), t_max))


def node_at(nodes: Table[float], index: int) -> Node:
    """A copy, made with the fewest loads."""
    node = copy(reinterpret(nodes, Node)[index])
    grid = load_lanes(reinterpret(advance(reinterpret(nodes, Node), index), float), 0)
    node.shift, node.scale = Vec3(lane(grid, 0), lane(grid, 1), lane(grid, 2)), lane(grid, 3)
    return node


def ray_on_grid(
    node: Node, quantized: QuantizedRay, origin: Vec3, direction: Vec3, t_max: float
) -> tuple[Vec3, float, float]:
    """The ray's origin once it has been advanced to the node, the padding of the boxes, and the t that is left."""
    start = fma(origin, node.scale, node.shift)
    ahead = max(quantized.lead - dot(start, direction) * quantized.inverse_square, 0.0)
    start, padding = fma(direction, ahead, start), fma(quantized.padding, node.scale, ROUNDING)
    return start, padding, (t_max * node.scale - ahead + padding) * quantized.to_halves


def intersect_children(
    node: Node, quantized: QuantizedRay, origin: Vec3, direction: Vec3, t_max: float
) -> tuple[int, int]:
    """The groups of the child nodes and of the leaves that a ray hits. The nodes pop about nearest first."""
    start, padding, left = ray_on_grid(node, quantized, origin, direction, t_max)
    offsets = (
        offsets_of(quantized.x, start.x, padding),
        offsets_of(quantized.y, start.y, padding),
        offsets_of(quantized.z, start.z, padding),
    )
    x, y, z, end = node.x, node.y, node.z, halves_of(left, left)
    even = sign_bytes(
        overlaps(quantized, offsets, end, x.at_0_2, y.at_0_2, z.at_0_2),
        overlaps(quantized, offsets, end, x.at_4_6, y.at_4_6, z.at_4_6),
    )
    odd = sign_bytes(
        overlaps(quantized, offsets, end, x.at_1_3, y.at_1_3, z.at_1_3),
        overlaps(quantized, offsets, end, x.at_5_7, y.at_5_7, z.at_5_7),
    )
    kept = ~((even >> 4 & LOW_FOURS | odd & ~LOW_FOURS) & ALL_PRESENT)
    nodes = pick_bytes(node.nodes & kept, 0, quantized.byte_order)
    return nodes >> quantized.swap & LOW_FOURS | nodes << quantized.swap & ~LOW_FOURS, node.leaves & kept


def sign_bytes(first: Halves, second: Halves) -> int:
    """The high bytes of four halves."""
    return pick_bytes(first, second, 0x7531)


def has_any(group: int) -> bool:
    return group & ALL_PRESENT != 0


def pop_child(group: int) -> tuple[int, int]:
    """The offset of the child in a group's highest octant, and the group without it."""
    bit = highest_bit(group & ALL_PRESENT)
    return group >> bit - 3 & PRESENT - 1, group ^ 1 << bit
