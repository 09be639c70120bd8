"""The photon map of one round: a histogram density estimate, in hash grid cells a few pixels wide."""

from math import pi

from pellucid.dsl.intrinsics import advance, lane
from pellucid.dsl.language import Buffer, Record, Vec3, u32
from pellucid.kernel.cache.hash_grid import (
    MISSING,
    SQUARES,
    CellSize,
    Grid,
    Patch,
    add_light,
    add_square,
    cell_area,
    column_of,
    depth_in,
    find,
    insert,
    key_at,
    key_of,
    level_of,
    main_axis,
    patch_at,
    size_of,
    summed_light,
    summed_squares,
    wanted_size,
    whole,
    widening_at,
)
from pellucid.kernel.math.functions import TINY, average, length

PHOTON_WORDS = 8  # For each cell: the sums of red, green, blue and their mean square.
# A photon is stored for each axis along which its normal has more than this, since a look-up nearby on a curved surface
# may use that axis.
SHARED_COSINE = 0.45


class PhotonMap(Record):
    grid: Grid
    cells: CellSize
    sums: Buffer[u32]
    shift_u: float  # In cells.
    shift_v: float
    count: int  # Photons in a round. 0 if there are none.
    readers: float  # How many probes of a round read a cell of the wanted width, and so share its noise.


def shifted_patch(photons: PhotonMap, point: Vec3, normal: Vec3, axis: int, level: int) -> Patch:
    patch = patch_at(point, normal, axis, False)
    patch.u, patch.v = patch.u + photons.shift_u * size_of(level), patch.v + photons.shift_v * size_of(level)
    return patch


def cell_width(cells: CellSize, point: Vec3, axis: int) -> tuple[float, float]:
    """How wide a cell across this axis should be, and by what factor that may change from one cell to the next.

    Cells that the eye sees at a slant are wider, so that each has about as many pixels.
    """
    offset = point - cells.eye
    cosine = abs(lane(offset, axis)) / max(length(offset), TINY) if cells.spread > 0.0 else 1.0
    widening = widening_at(cosine)
    return wanted_size(cells, point) * widening, 1.0 + 3.0 * cells.spread * widening * widening * widening


def deposit(photons: PhotonMap, point: Vec3, normal: Vec3, flux: Vec3) -> None:
    for axis in range(3):
        if abs(lane(normal, axis)) > SHARED_COSINE:
            width, margin = cell_width(photons.cells, point, axis)
            # Near where the level changes, cells of both levels need the photon.
            for level in range(level_of(width / margin), level_of(width * margin) + 1):
                slot, _ = insert(photons.grid, key_at(shifted_patch(photons, point, normal, axis, level), level))
                if slot != MISSING:
                    light, sums = (
                        flux / (pi * cell_area(normal, axis, level)),
                        advance(photons.sums, slot * PHOTON_WORDS),
                    )
                    add_light(photons.grid, sums, light)
                    add_square(photons.grid, sums, SQUARES, average(light * light))


def photon_light(photons: PhotonMap, point: Vec3, normal: Vec3) -> tuple[Vec3, float]:
    """The irradiance over π that this round's photons give, and its variance, times the probes that share it."""
    width, _ = cell_width(photons.cells, point, main_axis(normal))
    level = level_of(width)
    patch = shifted_patch(photons, point, normal, main_axis(normal), level)
    column, row = column_of(patch, level)
    nearer = whole(depth_in(patch, level, column, row) - 0.5)
    total, variance = Vec3(0.0), 0.0
    for depth in range(nearer, nearer + 2):  # A curved surface may straddle two.
        slot = find(photons.grid, key_of(patch.kind, level, column, row, depth))
        if slot != MISSING:
            sums = advance(photons.sums, slot * PHOTON_WORDS)
            total, variance = (
                total + summed_light(photons.grid, sums),
                variance + summed_squares(photons.grid, sums, SQUARES),
            )
    return total, variance * (1.0 + photons.readers * (size_of(level) / width) * (size_of(level) / width))
