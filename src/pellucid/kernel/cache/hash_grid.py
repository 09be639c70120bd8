"""A hash grid that lies on surfaces, for the light cache and the photon map.

A cell is a square column along the axis that a surface faces most, cut at a depth. All of a plane's points in one
column share the cell that the plane crosses at the column's centre. Cells of level L are 2^L metres wide.
Sums are integers, so that they do not depend on the order in which threads add to them.
"""

from pellucid.dsl.intrinsics import atomic_add, compare_and_swap, float_from, floor, lane
from pellucid.dsl.language import Buffer, Record, Vec3, u64
from pellucid.kernel.math.functions import clamp, length, log2

MISSING = -1
LONGEST_PROBE = 256  # Slots. A table that is not overfull never has so long a run.
SLOPE_STEPS = 1023  # On either side of level.
DEPTH_OFFSET = 0.382  # Of a cell. Planes at round coordinates would otherwise lie on the boundary of two cells.
FLAT = 8  # In a patch's kind, above the axis and its sign.
FLAT_DEPTHS, FLAT_SLOPES = 8.0, 8.0  # How much more finely flat patches are told apart.
UNIT, SQUARE_UNIT, BRIGHTEST = 2.0**22, 2.0**16, 2.0**14  # Fixed point, in units of display white.


class Grid(Record):
    keys: Buffer[u64]
    eye: Vec3
    mask: int
    width: float  # With `spread`, how wide a cell should be at a distance from the eye.
    spread: float
    exposure: float


class Patch(Record):
    """A point on a plane, with w along the axis. `kind` tells apart the planes that must not share cells."""

    u: float
    v: float
    w: float
    slope_u: float
    slope_v: float
    kind: int


def size_of(level: int) -> float:
    return float_from((level + 127) << 23)


def wanted_size(grid: Grid, point: Vec3) -> float:
    return grid.width + grid.spread * length(point - grid.eye)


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


def key_of(kind: int, level: int, column: int, row: int, depth: int) -> u64:
    """Never 0, which marks a free slot."""
    key = u64(column) * 0x9E3779B97F4A7C15 + u64(row) * 0xC2B2AE3D27D4EB4F + u64(depth) * 0x165667B19E3779F9
    key += u64(kind << 8 | level & 255) * 0xD6E8FEB86659FD93
    key = (key ^ key >> 32) * 0xBF58476D1CE4E5B9
    return key ^ key >> 32 | 1 << 63


def find(grid: Grid, key: u64) -> int:
    for step in range(LONGEST_PROBE):
        slot = (int(key) + step) & grid.mask
        found = grid.keys[slot]
        if found == key or found == 0:
            return slot if found == key else MISSING
    return MISSING


def insert(grid: Grid, key: u64) -> tuple[int, bool]:
    """The key's slot, and whether this call made it."""
    for step in range(LONGEST_PROBE):
        slot = (int(key) + step) & grid.mask
        found = grid.keys[slot]
        if found == 0:
            found = compare_and_swap(grid.keys, slot, u64(0), key)
        if found == key or found == 0:
            return slot, found == 0
    return MISSING, False


def add_light(grid: Grid, sums: Buffer[u64], light: Vec3, square: float) -> None:
    """Adds to four sums: red, green, blue, and `square`, which is in the light's units squared."""
    fixed = clamp(light * grid.exposure, 0.0, BRIGHTEST) * UNIT + 0.5
    for channel in range(3):
        atomic_add(sums, channel, u64(lane(fixed, channel)))
    atomic_add(sums, 3, u64(min(square * grid.exposure * grid.exposure, BRIGHTEST * BRIGHTEST) * SQUARE_UNIT + 0.5))


def summed_light(grid: Grid, sums: Buffer[u64]) -> tuple[Vec3, float]:
    """What `add_light` has added up."""
    light = Vec3(float(sums[0]), float(sums[1]), float(sums[2])) / (UNIT * grid.exposure)
    return light, float(sums[3]) / SQUARE_UNIT / grid.exposure / grid.exposure
