"""A spatial hash of surface cells, which the light pyramid, the irradiance cache and the photon map all use.

A cell is a square column along the axis that a surface faces most, cut at a depth. All of a plane's points in one
column share the cell that the plane crosses at the column's centre. Cells of level L are 2^L metres wide.
Sums are integers, so that they do not depend on the order in which threads add to them. Keys and sums are pairs of
32-bit words, since many GPUs have no 64-bit atomics.
"""

from math import sqrt

from pellucid.dsl.intrinsics import atomic_add, compare_and_swap, float_from, floor, lane
from pellucid.dsl.language import Buffer, Record, Vec3, u32
from pellucid.kernel.math.functions import clamp, length, log2
from pellucid.kernel.math.sampler import hash32

MISSING = -1
SQUARES = 3  # The index of the sum of squares, after those of red, green and blue.
# Lengths of linear probing: after which an insert checks for an overfull table, and at which any search gives up.
USUAL_PROBE, LONGEST_PROBE = 16, 1024
SLOPE_STEPS = 1023  # Quantisation steps for a slope from 0 to 1.
DEPTH_OFFSET = 0.382  # Of a cell. Planes at round coordinates would otherwise lie on the boundary of two cells.
FLAT = 8  # A bit of `Patch.kind`. The three below it hold the axis and its sign.
FLAT_DEPTHS, FLAT_SLOPES = 8.0, 8.0  # How much more finely flat patches are told apart.
UNIT, SQUARE_UNIT, BRIGHTEST = 2.0**24, 2.0**24, 2.0**14  # Fixed point, in units of display white.


class Grid(Record):
    """A hash table with linear probing. Each user keeps its own values, by slot."""

    keys: Buffer[u32]  # Two words a slot.
    used: Buffer[int]  # Counts the cells.
    mask: int
    room: int  # With more cells the table is overfull, and its contents depend on the threads' order.
    exposure: float


class Key(Record):
    """Neither word is 0, which marks a free slot."""

    first: u32
    second: u32


class CellSize(Record):
    """How wide cells should be, at each distance from an eye."""

    eye: Vec3
    width: float
    spread: float


class Patch(Record):
    """A point on a plane, with w along the axis. `kind` tells apart the planes that must not share cells."""

    u: float
    v: float
    w: float
    slope_u: float
    slope_v: float
    kind: int


def size_of(level: int) -> float:
    """2 to the power of `level`, built from its exponent bits."""
    return float_from((level + 127) << 23)


def wanted_size(cells: CellSize, point: Vec3) -> float:
    return cells.width + cells.spread * length(point - cells.eye)


def widening_at(cosine: float) -> float:
    """How much wider a cell must be, to cover as many pixels when it is seen at this slant."""
    return 1.0 / sqrt(max(cosine, 0.05))


def level_of(size: float) -> int:
    return int(floor(clamp(log2(size) + 0.5, -100.0, 100.0)))


def main_axis(normal: Vec3) -> int:
    size = abs(normal) * Vec3(1.0, 1.002, 1.001)  # Rounding must not decide for a plane at 45°.
    return 0 if size.x > max(size.y, size.z) else 1 if size.y > size.z else 2


def patch_at(point: Vec3, normal: Vec3, axis: int, flat: bool) -> Patch:
    place, tilt = along_axis(point, axis), along_axis(normal, axis)
    slopes = floor(tilt * (-SLOPE_STEPS / tilt.z) + 0.5) * (1.0 / SLOPE_STEPS)
    kind = 2 * axis + int(tilt.z < 0.0)
    if flat:
        bins = floor(slopes * FLAT_SLOPES + (FLAT_SLOPES + 0.5))
        kind |= FLAT | int(bins.x) << 4 | int(bins.y) << 10
    return Patch(place.x, place.y, place.z, slopes.x, slopes.y, kind)


def along_axis(v: Vec3, axis: int) -> Vec3:
    return Vec3(v.y, v.z, v.x) if axis == 0 else Vec3(v.z, v.x, v.y) if axis == 1 else v


def cell_area(normal: Vec3, axis: int, level: int) -> float:
    return size_of(level) * size_of(level) / abs(lane(along_axis(normal, axis), 2))


def whole(x: float) -> int:
    return int(floor(clamp(x, -1e9, 1e9)))


def depth_steps(kind: int, level: int) -> float:
    """Cells in a metre of depth."""
    return size_of(-level) * (FLAT_DEPTHS if kind & FLAT != 0 else 1.0)


def depth_in(patch: Patch, level: int, column: int, row: int) -> float:
    """Where the plane crosses the centre of a column, in cells."""
    size = size_of(level)
    rise = patch.slope_u * ((column + 0.5) * size - patch.u) + patch.slope_v * ((row + 0.5) * size - patch.v)
    return (patch.w + rise) * depth_steps(patch.kind, level) + DEPTH_OFFSET


def column_of(patch: Patch, level: int) -> tuple[int, int]:
    return whole(patch.u * size_of(-level)), whole(patch.v * size_of(-level))


def key_of(kind: int, level: int, column: int, row: int, depth: int) -> Key:
    x, y, z, w = u32(column), u32(row), u32(depth), u32(kind << 8 | level & 255)
    first = hash32(x * 0x9E3779B1 + y * 0xC2B2AE3D + z * 0x165667B1 + w * 0xD6E8FEB9)
    second = hash32(x * 0x7F4A7C15 + y * 0x27D4EB4F + z * 0x85EBCA77 + w * 0x6659FD93)
    return Key(first | 0x80000000, second | 0x80000000)


def key_at(patch: Patch, level: int) -> Key:
    column, row = column_of(patch, level)
    return key_of(patch.kind, level, column, row, whole(depth_in(patch, level, column, row)))


def find(grid: Grid, key: Key) -> int:
    for step in range(LONGEST_PROBE):
        slot = (int(key.first) + step) & grid.mask
        found = grid.keys[2 * slot]
        if found == 0:
            break
        if found == key.first and grid.keys[2 * slot + 1] == key.second:
            return slot
    return MISSING


def claim_word(grid: Grid, index: int, word: u32) -> u32:
    """Sets a word of a key if it is free, and returns what it was."""
    found = grid.keys[index]
    return compare_and_swap(grid.keys, index, u32(0), word) if found == 0 else found


def insert(grid: Grid, key: Key) -> tuple[int, bool]:
    """The key's slot, and whether this call made it. Of keys with the same first word, the second decides."""
    for step in range(LONGEST_PROBE):
        slot = (int(key.first) + step) & grid.mask
        found = claim_word(grid, 2 * slot, key.first)
        if found == 0 or found == key.first:
            found = claim_word(grid, 2 * slot + 1, key.second)
            if found == 0:
                atomic_add(grid.used, 0, 1)
            if found == 0 or found == key.second:
                return slot, found == 0
        elif step == USUAL_PROBE and grid.used[0] > grid.room:
            break  # The host will start again with a larger table.
    return MISSING, False


def add_words(sums: Buffer[u32], index: int, low: u32, high: u32) -> None:
    """Adds to a 64-bit sum."""
    high += u32(atomic_add(sums, 2 * index, low) + low < low)
    if high != 0:
        atomic_add(sums, 2 * index + 1, high)


def add_to_sum(sums: Buffer[u32], index: int, amount: float) -> None:
    """Adds the whole part of an amount that is not negative."""
    high = floor(amount * 2.0**-32)
    add_words(sums, index, u32(amount - high * 2.0**32), u32(high))


def sum_at(sums: Buffer[u32], index: int) -> float:
    return float(sums[2 * index]) + float(sums[2 * index + 1]) * 2.0**32


def add_light(grid: Grid, sums: Buffer[u32], light: Vec3) -> None:
    """Adds to the first three sums."""
    fixed = clamp(light * grid.exposure, 0.0, BRIGHTEST) * UNIT + 0.5
    for channel in range(3):
        add_to_sum(sums, channel, lane(fixed, channel))


def add_square(grid: Grid, sums: Buffer[u32], index: int, square: float) -> None:
    """Adds to a sum that is in the light's units squared."""
    add_to_sum(sums, index, min(square * grid.exposure * grid.exposure, BRIGHTEST * BRIGHTEST) * SQUARE_UNIT + 0.5)


def summed_light(grid: Grid, sums: Buffer[u32]) -> Vec3:
    return Vec3(sum_at(sums, 0), sum_at(sums, 1), sum_at(sums, 2)) / (UNIT * grid.exposure)


def summed_squares(grid: Grid, sums: Buffer[u32], index: int) -> float:
    return sum_at(sums, index) / SQUARE_UNIT / grid.exposure / grid.exposure
