"""The light pyramid: a multi-resolution, denoised irradiance cache for the diffuse surfaces that the camera sees.

Probes add noisy samples to cells a few pixels wide, and the sums go up a pyramid of ever larger cells. Then, from the
top down, each cell is predicted from the level above, and a Wiener filter keeps as much of its own residual as stands
out from the noise. Values are irradiance over π, without the direct light of SHARP lights.

Two layers are filtered separately, so that the noise of the smooth one does not blur the sharp one. For a deterministic
tree, the sharp layer is direct light and the smooth one indirect. Otherwise the sharp layer is the photons' caustics,
and the smooth one all the rest, for DISTORTED rays and undenoised pictures.
"""

from pellucid.dsl.intrinsics import advance, atomic_add, atomic_max, floor, lane, maximum, minimum
from pellucid.dsl.language import Buffer, Record, Table, Vec3, Work, u32
from pellucid.kernel.cache.hash_grid import (
    DEPTH_OFFSET,
    MISSING,
    SLOPE_STEPS,
    SQUARES,
    Grid,
    Patch,
    add_light,
    add_square,
    add_to_sum,
    add_words,
    column_of,
    depth_in,
    depth_steps,
    find,
    insert,
    key_of,
    size_of,
    sum_at,
    summed_light,
    summed_squares,
    whole,
)
from pellucid.kernel.math.functions import TINY, average, clamp

SHARP_LAYER, SMOOTH_LAYER, LAYER_COUNT = 0, 1, 2
# The sums of a layer: red, green, blue, their mean square, and the samples. The last is the sharp layer's photon
# noise, and the smooth layer's count of samples whose diffuse ray hit something near.
COUNT, PHOTON_NOISE, NEAR, LAYER_SUMS = 4, 5, 5, 6
HIGHEST_LEVEL, LOWEST_LEVEL = 0, 1  # In `extremes`, as LEVEL_BIAS ± level.
SHUFFLE, UNSHUFFLE = 0x9E3779B1, 0x0E8B2F51  # Multiplicative inverses modulo 2³²: a reversible hash for `planes`.
LEVEL_BIAS = 128  # Makes stored levels positive, so that 0 marks an empty slot.

# A cell may have missed the rare bright samples, so its variance is at least this share of its parent's.
INHERITED, INHERITED_IF_SMOOTH = 0.1, 0.6
# Differences count as noise up to this many times the variance. The eye finds a false blotch far sooner than a
# lost nuance, so those of probes are well above the 1 that would minimise the error. Caustics have real edges.
SHARP_THRESHOLD, SMOOTH_THRESHOLD, PHOTON_THRESHOLD = 2.2, 2.6, 1.0
STRUCTURE = 0.2  # The share of a caustic's own variation that counts as noise, since probes sample it unevenly.
FEW = 6.0  # A cell with fewer samples cannot estimate its variance, and takes all of its parent's.
# For `Estimate.is_open`: the largest share of near hits, and the largest relative difference of the filtered light from
# the samples' mean.
NEAR_SHARE, AGREEMENT = 0.02, 0.1
LEAST_COVER = 0.2  # If the existing cells have less bilinear weight than this, a look-up goes a level up.


class Cell(Record):
    column: int
    row: int
    depth: int
    kind: int
    parent: int


class Estimate(Record):
    light: Vec3
    support: float  # How many samples it can draw on.
    variance: float  # Of one sample.
    is_open: bool  # Whether it is clear of other geometry, so that its light has no fine detail and cannot have leaked.
    residual: float  # The count times the squared difference from the level above.
    count: float


class Blend(Record):
    """The light at a point, from the four nearest cells."""

    sharp: Vec3
    cover: float  # The summed bilinear weight of those that exist.
    smooth: Vec3
    support: float  # How many samples the smooth layer draws on.
    is_open: bool


class LightPyramid(Record):
    grid: Grid
    extremes: Buffer[int]
    levels: Buffer[int]  # LEVEL_BIAS + each cell's level, or 0.
    cells: Buffer[Cell]
    # The hashed slopes and depth of one sample of each cell. An atomic max picks it, so the order of threads does not
    # matter.
    planes: Buffer[u32]
    sums: Buffer[u32]
    estimates: Buffer[Estimate]
    cell_pixels: float  # 0 if there is no pyramid.
    top_level: int
    has_photons: bool


class FilterJob(Record):
    """One level's filter pass. A frame launches dozens, so they share one upload of the pyramid record."""

    pyramids: Table[LightPyramid]  # It has one entry.
    level: int
    undo: bool


class CarryJob(Record):
    pyramid: LightPyramid
    earlier: LightPyramid
    kept: float  # The share of the earlier pyramid's samples that carries over.


def open_cell(pyramid: LightPyramid, patch: Patch, level: int) -> int:
    """The slot of the cell that holds a patch, which is inserted if it is new. MISSING if the table is full."""
    column, row = column_of(patch, level)
    depth = depth_in(patch, level, column, row)
    slot, is_new = insert(pyramid.grid, key_of(patch.kind, level, column, row, whole(depth)))
    if slot == MISSING:
        return slot
    cell = pyramid.cells[slot]
    if is_new:
        cell.column, cell.row, cell.depth, cell.kind = column, row, whole(depth), patch.kind
        pyramid.levels[slot] = LEVEL_BIAS + level
        for which in range(HIGHEST_LEVEL, LOWEST_LEVEL + 1):
            biased = LEVEL_BIAS + (level if which == HIGHEST_LEVEL else -level)
            if pyramid.extremes[which] < biased:
                atomic_max(pyramid.extremes, which, biased)
    steps = clamp(Vec3(patch.slope_u + 1.0, patch.slope_v + 1.0, depth - floor(depth)), 0.0, 2.0) * SLOPE_STEPS + 0.5
    plane = u32(int(steps.x) << 21 | int(steps.y) << 10 | int(steps.z))
    ranked = plane * SHUFFLE
    if pyramid.planes[slot] < ranked:
        atomic_max(pyramid.planes, slot, ranked)
    return slot


def centre_of(pyramid: LightPyramid, slot: int, level: int) -> Patch:
    cell, plane, size = pyramid.cells[slot], pyramid.planes[slot] * UNSHUFFLE, size_of(level)
    steps = Vec3(int(plane >> 21), int(plane >> 10 & 2047), int(plane & 1023)) * (1.0 / SLOPE_STEPS)
    w = (cell.depth + clamp(steps.z, 0.002, 0.998) - DEPTH_OFFSET) / depth_steps(cell.kind, level)
    return Patch((cell.column + 0.5) * size, (cell.row + 0.5) * size, w, steps.x - 1.0, steps.y - 1.0, cell.kind)


def sums_of(pyramid: LightPyramid, slot: int, layer: int) -> Buffer[u32]:
    return advance(pyramid.sums, (slot * LAYER_COUNT + layer) * (2 * LAYER_SUMS))


def count_of(pyramid: LightPyramid, slot: int, layer: int) -> float:
    return sum_at(sums_of(pyramid, slot, layer), COUNT)


def add_photon_noise(pyramid: LightPyramid, slot: int, variance: float) -> None:
    if variance > 0.0:
        add_square(pyramid.grid, sums_of(pyramid, slot, SHARP_LAYER), PHOTON_NOISE, variance)


def add_near_hit(pyramid: LightPyramid, slot: int) -> None:
    atomic_add(sums_of(pyramid, slot, SMOOTH_LAYER), 2 * NEAR, u32(1))


def add_sample(pyramid: LightPyramid, slot: int, layer: int, light: Vec3) -> None:
    sums = sums_of(pyramid, slot, layer)
    if average(light) > 0.0:
        add_light(pyramid.grid, sums, light)
        add_square(pyramid.grid, sums, SQUARES, average(light * light))
    atomic_add(sums, 2 * COUNT, u32(1))


def find_cell(pyramid: LightPyramid, patch: Patch, level: int, column: int, row: int) -> int:
    return find(pyramid.grid, key_of(patch.kind, level, column, row, whole(depth_in(patch, level, column, row))))


def interpolated(pyramid: LightPyramid, patch: Patch, level: int) -> Blend:
    u, v = patch.u * size_of(-level) - 0.5, patch.v * size_of(-level) - 0.5
    across, down, total = u - floor(u), v - floor(v), Blend(is_open=True)
    for corner in range(4):
        slot = find_cell(pyramid, patch, level, whole(u) + (corner & 1), whole(v) + (corner >> 1))
        if slot != MISSING:
            weight = (across if corner & 1 != 0 else 1.0 - across) * (down if corner > 1 else 1.0 - down)
            layers = advance(pyramid.estimates, slot * LAYER_COUNT)
            total.sharp, total.cover = total.sharp + layers[SHARP_LAYER].light * weight, total.cover + weight
            total.smooth += layers[SMOOTH_LAYER].light * weight
            total.is_open &= layers[SMOOTH_LAYER].is_open
            total.support += layers[SMOOTH_LAYER].support * weight
    scale = 1.0 / max(total.cover, TINY)
    return Blend(total.sharp * scale, total.cover, total.smooth * scale, total.support * scale, total.is_open)


def filtered_light(pyramid: LightPyramid, patch: Patch, level: int) -> Blend:
    """The light at a point. Its `cover` is 0 if no level has it."""
    for tried in range(min(level, pyramid.top_level), pyramid.top_level + 1):
        found = interpolated(pyramid, patch, tried)
        if found.cover >= LEAST_COVER:
            return found
    return Blend()


def sum_upwards(job: FilterJob, work: Work) -> None:
    """Adds the samples of one level to the level above or, to `undo` that, takes them out again."""
    pyramid = job.pyramids[0]
    for slot in work:
        if pyramid.levels[slot] != LEVEL_BIAS + job.level:
            continue
        if not job.undo:
            pyramid.cells[slot].parent = open_cell(pyramid, centre_of(pyramid, slot, job.level), job.level + 1)
        parent, sums = pyramid.cells[slot].parent, sums_of(pyramid, slot, 0)
        for index in range(LAYER_COUNT * LAYER_SUMS if parent != MISSING else 0):
            low, high = sums[2 * index], sums[2 * index + 1]
            if low | high != 0:
                low, high = (-low, ~high + u32(low == 0)) if job.undo else (low, high)
                add_words(sums_of(pyramid, parent, 0), index, low, high)


def carry_over(job: CarryJob, work: Work) -> None:
    """Starts a pyramid with a share of the samples of the last frame's. Cells that are no longer seen die out."""
    earlier = job.earlier
    for old in work:
        level = earlier.levels[old] - LEVEL_BIAS
        if (
            level == -LEVEL_BIAS
            or max(count_of(earlier, old, SHARP_LAYER), count_of(earlier, old, SMOOTH_LAYER)) * job.kept < 1.0
        ):
            continue
        slot = open_cell(job.pyramid, centre_of(earlier, old, level), level)
        for layer in range(LAYER_COUNT if slot != MISSING else 0):
            sums = sums_of(earlier, old, layer)
            count = floor(sum_at(sums, COUNT) * job.kept)
            for index in range(LAYER_SUMS):
                amount = count if index == COUNT else sum_at(sums, index) * (count / max(sum_at(sums, COUNT), 1.0))
                add_to_sum(sums_of(job.pyramid, slot, layer), index, amount)


def mean_of(pyramid: LightPyramid, slot: int, layer: int) -> tuple[Vec3, float, float]:
    """A cell's mean, the sum of its samples' squared deviations, and their count."""
    sums = sums_of(pyramid, slot, layer)
    total, count = summed_light(pyramid.grid, sums), sum_at(sums, COUNT)
    mean = total / max(count, 1.0)
    return mean, max(summed_squares(pyramid.grid, sums, SQUARES) - average(mean * total), 0.0), count


def photon_noise(pyramid: LightPyramid, slot: int) -> float:
    """The variance that photons give one of a cell's samples. The rest of their spread is the shape of a caustic."""
    return summed_squares(pyramid.grid, sums_of(pyramid, slot, SHARP_LAYER), PHOTON_NOISE) / max(
        count_of(pyramid, slot, SHARP_LAYER), 1.0
    )


def predict(job: FilterJob, work: Work) -> None:
    """Predicts one level's cells from the filtered level above, and estimates their variance and residual."""
    pyramid = job.pyramids[0]
    for slot in work:
        if pyramid.levels[slot] != LEVEL_BIAS + job.level:
            continue
        parent = pyramid.cells[slot].parent if job.level < pyramid.top_level else MISSING
        coarser = interpolated(pyramid, centre_of(pyramid, slot, job.level), job.level + 1)
        for layer in range(LAYER_COUNT):
            mean, deviations, count = mean_of(pyramid, slot, layer)
            estimate = Estimate(mean, count, deviations / max(count - 1.0, 1.0), count=count)
            is_photons = layer == SHARP_LAYER and pyramid.has_photons
            if is_photons:
                noise = photon_noise(pyramid, slot)
                estimate.variance = noise + STRUCTURE * max(estimate.variance - noise, 0.0)
            if parent != MISSING:
                above = pyramid.estimates[parent * LAYER_COUNT + layer]
                estimate.light = coarser.sharp if layer == SHARP_LAYER else coarser.smooth
                estimate.light = above.light if coarser.cover < LEAST_COVER else estimate.light
                dimming = min(average(estimate.light) / max(average(above.light), TINY), 1.0)
                share = 1.0 if count < FEW else INHERITED_IF_SMOOTH if layer == SMOOTH_LAYER else INHERITED
                inherited = photon_noise(pyramid, parent) if is_photons else above.variance * share
                estimate.variance = max(estimate.variance, inherited * dimming)
                estimate.support = above.support
                estimate.residual = count * average((mean - estimate.light) * (mean - estimate.light))
                if count == 1.0:  # Nothing contradicts a lone outlier, so it must count as its own noise.
                    estimate.variance = max(estimate.variance, estimate.residual)
            pyramid.estimates[slot * LAYER_COUNT + layer] = estimate


def correct(job: FilterJob, work: Work) -> None:
    """Moves each cell of one level towards its own mean: a Wiener filter, judged over the cell and its neighbours."""
    pyramid = job.pyramids[0]
    for slot in work:
        if pyramid.levels[slot] != LEVEL_BIAS + job.level:
            continue
        patch, cell = centre_of(pyramid, slot, job.level), pyramid.cells[slot]
        residual, variance, count, cells = Vec3(0.0), Vec3(0.0), Vec3(0.0), 0.0  # With x and y for the two layers.
        for index in range(9):
            column, row = cell.column + index % 3 - 1, cell.row + index // 3 - 1
            other = slot if index == 4 else find_cell(pyramid, patch, job.level, column, row)
            if other != MISSING:
                layers = advance(pyramid.estimates, other * LAYER_COUNT)
                first, last = layers[0], layers[SMOOTH_LAYER]
                residual += Vec3(first.residual, last.residual, 0.0)
                variance += Vec3(first.variance, last.variance, 0.0)
                count, cells = count + Vec3(first.count, last.count, 0.0), cells + 1.0
        expected = variance * Vec3(PHOTON_THRESHOLD if pyramid.has_photons else SHARP_THRESHOLD, SMOOTH_THRESHOLD, 0.0)
        noise = minimum(expected, residual)  # The part of the residual that is taken for noise.
        if pyramid.has_photons:  # A firmer threshold, which leaves a caustic's edges their full strength.
            noise *= Vec3(noise.x / max(residual.x, TINY), 1.0, 1.0)
        signal, noise = (residual - noise) / maximum(count, 1.0), noise / cells
        for layer in range(LAYER_COUNT):
            mean, _, samples = mean_of(pyramid, slot, layer)
            strength = samples * lane(signal, layer)
            estimate = pyramid.estimates[slot * LAYER_COUNT + layer]
            estimate.light += (mean - estimate.light) * (strength / (strength + lane(noise, layer) + TINY))
        # Openness is judged by the parent, which has more samples.
        judge = cell.parent if job.level < pyramid.top_level and cell.parent != MISSING else slot
        mean, _, samples = mean_of(pyramid, judge, SMOOTH_LAYER)
        estimate = pyramid.estimates[slot * LAYER_COUNT + SMOOTH_LAYER]
        is_clear = sum_at(sums_of(pyramid, judge, SMOOTH_LAYER), NEAR) < NEAR_SHARE * samples
        estimate.is_open = is_clear and abs(average(estimate.light - mean)) <= AGREEMENT * average(mean)
