"""The test of a ray against the nodes of `backends.gpu.nodes` in 16-bit floats, with no byte permute and no denormals.

A pair of halves is one box's slab: the negated t at which the ray enters it, and the t at which it leaves.
"""

from math import copysign

from pellucid.backends.gpu.nodes import (
    BYTE_UNIT,
    MIN_DIRECTION_RATIO,
    SLOPE_SCALE,
    Axis,
    Node,
    QuantizedRay,
    ray_on_grid,
)
from pellucid.backends.wgpu.float_nodes import hit_groups
from pellucid.dsl.intrinsics import fma, fma_halves, halves_of, low_half, min_halves, select
from pellucid.dsl.language import Halves, Vec3, u32
from pellucid.kernel.math.functions import clamp

STEP = 2.0**-10  # The t of a step of the grid along the ray's main axis. A sixteenth of it is still a normal number.
# WGSL leaves an overflow undefined. A ray that starts further than this from the grid, in steps, misses it.
FARTHEST = 8000.0
ONES, BIASES, MINUS_BIASES = 0x3C003C00, 0x64006400, 0xE400E400 - 2**32  # A byte adds itself to the half 1024.

Offsets = tuple[Halves, Halves, Halves]


def axis_of(component: float, longest: float) -> Axis:
    """Its `near_bytes` is the rotation that brings the near bounds to the low half."""
    slope = copysign(STEP / max(abs(component) / longest, MIN_DIRECTION_RATIO), component)
    slopes = halves_of(-slope, slope)
    return Axis(slopes, -low_half(slopes), select(slope < 0.0, 16, 0))


def offsets_of(axis: Axis, start: float, padding: float) -> Halves:
    return halves_of(
        fma(padding, abs(axis.slope), start * axis.slope), fma(padding, abs(axis.slope), -start * axis.slope)
    )


def slab_of(axis: Axis, bounds: int, offsets: Halves, shift: int) -> Halves:
    turned = u32(bounds) >> axis.near_bytes | u32(bounds) << axis.near_bytes
    return fma_halves(fma_halves(int(turned >> shift) & 0x00FF00FF | BIASES, ONES, MINUS_BIASES), axis.slopes, offsets)


def range_in_box(ray: QuantizedRay, offsets: Offsets, whole: Halves, x: int, y: int, z: int, shift: int) -> Halves:
    along_x, along_y, along_z = offsets
    within = min_halves(slab_of(ray.x, x, along_x, shift), slab_of(ray.y, y, along_y, shift))
    return min_halves(min_halves(within, slab_of(ray.z, z, along_z, shift)), whole)


def miss_bits(ray: QuantizedRay, offsets: Offsets, whole: Halves, x: int, y: int, z: int) -> int:
    """For the two boxes with these bounds, as if they were octants 0 and 2: the PRESENT bit of each that is missed."""
    first, second = range_in_box(ray, offsets, whole, x, y, z, 0), range_in_box(ray, offsets, whole, x, y, z, 8)
    overlaps = fma_halves(first & 0xFFFF | second << 16, ONES, first >> 16 & 0xFFFF | second & ~0xFFFF)
    return overlaps >> 12 & 8 | overlaps >> 20 & 0x800


def intersect_children(node: Node, ray: QuantizedRay, origin: Vec3, direction: Vec3, t_max: float) -> tuple[int, int]:
    """See `backends.gpu.nodes.intersect_children`."""
    start, padding, left = ray_on_grid(node, ray, origin, direction, t_max)
    start, padding = clamp(start, -FARTHEST, FARTHEST), min(padding, FARTHEST)
    offsets = (
        offsets_of(ray.x, start.x, padding),
        offsets_of(ray.y, start.y, padding),
        offsets_of(ray.z, start.z, padding),
    )
    whole = halves_of(0.0, clamp(left * (STEP / (SLOPE_SCALE * BYTE_UNIT)), -FARTHEST, FARTHEST))
    x, y, z = node.x, node.y, node.z
    missed = miss_bits(ray, offsets, whole, x.at_0_2, y.at_0_2, z.at_0_2)
    missed |= miss_bits(ray, offsets, whole, x.at_1_3, y.at_1_3, z.at_1_3) << 4
    missed |= miss_bits(ray, offsets, whole, x.at_4_6, y.at_4_6, z.at_4_6) << 16
    missed |= miss_bits(ray, offsets, whole, x.at_5_7, y.at_5_7, z.at_5_7) << 20
    return hit_groups(node, missed, direction)
