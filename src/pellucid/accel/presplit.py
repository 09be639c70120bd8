"""Bounds the triangles, with early split clipping (Ernst and Greiner 2007).

A long diagonal triangle gets a box for each of several slices, since its own box is nearly all empty. Slices end at
the multiples of a power of two, so those of neighbouring triangles line up.
"""

from pellucid.accel.binned_sah import Box, empty_box, enclose, half_area
from pellucid.accel.refit import TriangleJob, corners
from pellucid.dsl.intrinsics import bits_of, float_from, floor, lane, maximum, minimum
from pellucid.dsl.language import Buffer, Record, Vec3, Work
from pellucid.kernel.geometry.bvh import BOX_PADDING
from pellucid.kernel.math.functions import TINY, clamp, cross, dot, max_component

FINENESS = 0.6  # Slices for each time that a box is larger than its triangle, with leaves of one triangle.
MIN_SLICES, MAX_SLICES = 3.0, 128.0  # Slices of one triangle. Fewer would not pay for the deeper tree.
MIN_THICKNESS = 2.0**-12  # Of a slice's coordinates.
EXPONENT = 0x7F800000


class SliceJob(Record):
    triangles: TriangleJob
    ends: Buffer[int]  # After a 0, each triangle's number of boxes. The host then makes it a prefix sum.
    fineness: float


class Slicing(Record):
    """A triangle. Its slice i lies between first + i and first + i + 1 times `width` along the axis."""

    a: Vec3
    axis: int
    b: Vec3
    count: int
    c: Vec3
    first: float
    box: Box
    width: float


def slicing_of(job: SliceJob, face: int) -> Slicing:
    i, j, k = corners(job.triangles, face)
    a, b, c = job.triangles.positions[i], job.triangles.positions[j], job.triangles.positions[k]
    box = Box(minimum(minimum(a, b), c), face, maximum(maximum(a, b), c))
    size, slicing = box.high - box.low, Slicing(a, 0, b, 1, c, 0.0, box)
    least_area = dot(abs(cross(b - a, c - a)), Vec3(1.0))  # The limit of the boxes' area, for ever finer slices.
    wanted = min(job.fineness * half_area(box) / max(least_area, TINY), MAX_SLICES)
    width = float_from(bits_of(1.414 * max_component(size) / max(wanted, 1.0)) & EXPONENT)
    if wanted >= MIN_SLICES and least_area > 0.0 and width > MIN_THICKNESS * max_component(abs(a)) + TINY:
        slicing.axis = 0 if size.x == max_component(size) else 1 if size.y >= size.z else 2
        slicing.first, slicing.width = floor(lane(box.low, slicing.axis) / width), width
        slicing.count = max(int(-floor(-lane(box.high, slicing.axis) / width) - slicing.first), 1)
    return slicing


def count_slices(job: SliceJob, work: Work) -> None:
    for face in work:
        job.ends[face + 1] = slicing_of(job, face).count


def enclose_edge(box: Box, start: Vec3, end: Vec3, axis: int, low: float, high: float) -> None:
    """Grows a box by the part of an edge between two planes. An edge in a plane is left to the other two."""
    begin, length = lane(start, axis), lane(end - start, axis)
    if max(begin, lane(end, axis)) >= low and min(begin, lane(end, axis)) <= high and abs(length) > TINY:
        one = start + (end - start) * clamp((low - begin) / length, 0.0, 1.0)
        other = start + (end - start) * clamp((high - begin) / length, 0.0, 1.0)
        enclose(box, minimum(one, other), maximum(one, other))


def slice_box(slicing: Slicing, index: int) -> Box:
    """A slice's box, padded for the rounding of the whole triangle's coordinates, which may be far larger."""
    whole, box = slicing.box, empty_box()
    padding = 2.0 * BOX_PADDING * max_component(maximum(abs(whole.low), abs(whole.high)))
    low, high = (slicing.first + index) * slicing.width - padding, (slicing.first + index + 1) * slicing.width + padding
    enclose_edge(box, slicing.a, slicing.b, slicing.axis, low, high)
    enclose_edge(box, slicing.b, slicing.c, slicing.axis, low, high)
    enclose_edge(box, slicing.c, slicing.a, slicing.axis, low, high)
    return Box(box.low - padding, whole.item, box.high + padding)


def box_slices(job: SliceJob, work: Work) -> None:
    for face in work:
        slicing, first = slicing_of(job, face), job.ends[face]
        count = job.ends[face + 1] - first
        for index in range(count):
            job.triangles.boxes[first + index] = slicing.box
            if count > 1:
                job.triangles.boxes[first + index] = slice_box(slicing, index)
