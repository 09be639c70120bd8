"""The test of a ray against the nodes of `backends.gpu.nodes`, in 32-bit floats."""

from math import copysign

from pellucid.backends.gpu.nodes import LOW_FOURS, Bounds, Node
from pellucid.dsl.intrinsics import bits_of, float_from, fma, maximum, select
from pellucid.dsl.language import Record, Vec3, u32
from pellucid.kernel.geometry.bvh import BOX_PADDING
from pellucid.kernel.math.functions import max_component

# A byte in bits 8 to 15 of this float adds itself to it, which is quicker than converting an integer.
BIAS, BIAS_BITS = 2.0**15, 0x47000000
ROUNDING = 1 / 32  # In steps of the grid. Rounding near BIAS moves a plane by less.
MIN_DIRECTION_RATIO = 1e-12


class FloatRay(Record):
    """What the node test precomputes for a ray in one tree."""

    inverse: Vec3
    padding: float  # In metres.


class Slab(Record):
    """Takes a biased bound on one axis to the ray's t there, in the grid's units."""

    slope: float
    near: float
    far: float


def prepare_ray(origin: Vec3, direction: Vec3) -> FloatRay:
    size = abs(direction)
    sign = Vec3(copysign(1.0, direction.x), copysign(1.0, direction.y), copysign(1.0, direction.z))
    inverse = sign / maximum(size, max_component(size) * MIN_DIRECTION_RATIO)
    return FloatRay(inverse, max_component(abs(origin)) * BOX_PADDING)


def slab_of(slope: float, start: float, padding: float) -> Slab:
    offset = -(start + BIAS) * slope
    return Slab(slope, fma(-padding, abs(slope), offset), fma(padding, abs(slope), offset))


def bounds_at(bounds: Bounds, octant: int) -> int:
    even = bounds.at_0_2 if octant < 4 else bounds.at_4_6
    return even if octant & 1 == 0 else bounds.at_1_3 if octant < 4 else bounds.at_5_7


def slab_range(slab: Slab, bounds: Bounds, octant: int) -> tuple[float, float]:
    both = u32(bounds_at(bounds, octant))
    both = select(slab.slope < 0.0, both >> 16 | both << 16, both)
    near, far = (both << 8, both >> 8) if octant & 2 == 0 else (both, both >> 16)
    near_bound, far_bound = float_from(near & 0xFF00 | BIAS_BITS), float_from(far & 0xFF00 | BIAS_BITS)
    return fma(near_bound, slab.slope, slab.near), fma(far_bound, slab.slope, slab.far)


def miss_bit(node: Node, x: Slab, y: Slab, z: Slab, t_max: float, octant: int) -> int:
    """The octant's PRESENT bit, if the ray misses its box."""
    (near_x, far_x), (near_y, far_y) = slab_range(x, node.x, octant), slab_range(y, node.y, octant)
    near_z, far_z = slab_range(z, node.z, octant)
    overlap = min(far_x, far_y, far_z, t_max) - max(near_x, near_y, near_z, 0.0)
    return int(u32(bits_of(overlap)) >> 28 - 4 * octant) & 8 << 4 * octant


def swap_fields(group: int, is_swapped: bool, width: int, low_fields: int) -> int:
    return select(is_swapped, group >> width & low_fields | (group & low_fields) << width, group)


def intersect_children(node: Node, ray: FloatRay, origin: Vec3, direction: Vec3, t_max: float) -> tuple[int, int]:
    """See `backends.gpu.nodes.intersect_children`."""
    start, slopes = fma(origin, node.scale, node.shift), ray.inverse
    padding = fma(max_component(abs(start)), BOX_PADDING, fma(ray.padding, node.scale, ROUNDING))
    x, y = slab_of(slopes.x, start.x, padding), slab_of(slopes.y, start.y, padding)
    z, end = slab_of(slopes.z, start.z, padding), t_max * node.scale
    missed = miss_bit(node, x, y, z, end, 0) | miss_bit(node, x, y, z, end, 1) | miss_bit(node, x, y, z, end, 2)
    missed |= miss_bit(node, x, y, z, end, 3) | miss_bit(node, x, y, z, end, 4) | miss_bit(node, x, y, z, end, 5)
    missed |= miss_bit(node, x, y, z, end, 6) | miss_bit(node, x, y, z, end, 7)
    return hit_groups(node, missed, direction)


def hit_groups(node: Node, missed: int, direction: Vec3) -> tuple[int, int]:
    """The groups of the child nodes, with the nearest octant highest, and of the leaves."""
    nodes = swap_fields(node.nodes & ~missed, direction.x >= 0.0, 4, LOW_FOURS)
    nodes = swap_fields(nodes, direction.y >= 0.0, 8, 0x00FF00FF)
    return swap_fields(nodes, direction.z >= 0.0, 16, 0xFFFF), node.leaves & ~missed
