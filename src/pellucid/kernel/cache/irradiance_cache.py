"""The light on the matte surfaces at the leaves of the tree, shared by the direct view, mirrors and glass.

Probes add noisy samples to cells a few pixels wide. The sums go up a pyramid of ever larger cells. Then, from the
top down, each cell starts from the smooth light of the level above, and keeps as much of its own difference from
that as stands out from the noise. Light is the radiance of a white surface, in three layers that are filtered apart,
so that the noise of indirect light does not blur shadows or caustics.
"""

from pellucid.dsl.intrinsics import advance, atomic_add, atomic_max, floor, lane, maximum
from pellucid.dsl.language import Buffer, Record, Table, Vec3, Work, u32, u64
from pellucid.kernel.cache.hash_grid import (
    DEPTH_OFFSET,
    MISSING,
    SLOPE_STEPS,
    Grid,
    Patch,
    add_light,
    column_of,
    depth_in,
    depth_steps,
    find,
    insert,
    key_of,
    size_of,
    summed_light,
    whole,
)
from pellucid.kernel.math.functions import TINY, average, clamp
from pellucid.kernel.math.sampler import hash32

DIRECT_LAYER, INDIRECT_LAYER, CAUSTIC_LAYER, LAYER_COUNT = (
    0,
    1,
    2,
    3,
)  # Probes gather the first two, and photons bring the third.
COUNT, SUMS = 4, 5  # Of each layer: the four of `add_light`, and the number of samples.
CELLS_USED, HIGHEST_LEVEL, LOWEST_LEVEL = 0, 1, 2  # In the census. The levels are kept as LEVEL_BIAS ± level.
LEVEL_BIAS = 128

# A cell may have missed the rare bright samples, so it is taken to have at least this share of the noise above it.
INHERITED, INHERITED_IF_BOUNCED = 0.1, 0.6
# Differences count as noise up to this many times the variance. The eye finds a false blotch far sooner than a
# lost nuance, so these are well above the 1 that would minimise the error.
DIRECT_THRESHOLD, INDIRECT_THRESHOLD, CAUSTIC_THRESHOLD = 2.2, 2.6, 2.4
FEW = 6.0  # Samples, which tell nothing of their own variance.
LEAST_COVER = 0.2  # With less of the four nearest cells present than this, a look-up goes a level up.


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
    residual: float  # The count times the squared difference from the level above.
    count: float


class Blend(Record):
    """The light at a point, from the four nearest cells."""

    direct: Vec3
    cover: float  # How much of those cells exists.
    bounced: Vec3
    support: float  # How many probes it draws on.
    caustic: Vec3


class IrradianceCache(Record):
    grid: Grid
    census: Buffer[int]
    levels: Buffer[int]  # LEVEL_BIAS + each cell's level, or 0.
    cells: Buffer[Cell]
    planes: Buffer[u64]  # The slopes and depth of one of each cell's samples. The highest hash wins, in any order.
    sums: Buffer[u64]
    estimates: Buffer[Estimate]
    cell_pixels: float  # 0 if there is no cache.
    top_level: int
    has_caustics: bool


class FilterJob(Record):
    """A frame launches dozens, so the cache is uploaded once for them all."""

    caches: Table[IrradianceCache]  # Of one.
    level: int
    undo: bool


class CarryJob(Record):
    cache: IrradianceCache
    earlier: IrradianceCache
    kept: float  # The share of the earlier cache's samples that carries over.


def open_cell(cache: IrradianceCache, patch: Patch, level: int) -> int:
    """The slot of the cell that a patch is in. It is made if need be."""
    column, row = column_of(patch, level)
    depth = depth_in(patch, level, column, row)
    slot, is_new = insert(cache.grid, key_of(patch.kind, level, column, row, whole(depth)))
    if slot == MISSING:
        return slot
    cell = cache.cells[slot]
    if is_new:
        cell.column, cell.row, cell.depth, cell.kind = column, row, whole(depth), patch.kind
        cache.levels[slot] = LEVEL_BIAS + level
        atomic_add(cache.census, CELLS_USED, 1)
        for which in range(HIGHEST_LEVEL, LOWEST_LEVEL + 1):
            biased = LEVEL_BIAS + (level if which == HIGHEST_LEVEL else -level)
            if cache.census[which] < biased:
                atomic_max(cache.census, which, biased)
    steps = clamp(Vec3(patch.slope_u + 1.0, patch.slope_v + 1.0, depth - floor(depth)), 0.0, 2.0) * SLOPE_STEPS + 0.5
    plane = u32(int(steps.x) << 21 | int(steps.y) << 10 | int(steps.z))
    ranked = u64(hash32(plane)) << 32 | u64(plane)
    if cache.planes[slot] < ranked:
        atomic_max(cache.planes, slot, ranked)
    return slot


def centre_of(cache: IrradianceCache, slot: int, level: int) -> Patch:
    cell, plane, size = cache.cells[slot], u32(cache.planes[slot]), size_of(level)
    steps = Vec3(int(plane >> 21), int(plane >> 10 & 2047), int(plane & 1023)) * (1.0 / SLOPE_STEPS)
    w = (cell.depth + clamp(steps.z, 0.002, 0.998) - DEPTH_OFFSET) / depth_steps(cell.kind, level)
    return Patch((cell.column + 0.5) * size, (cell.row + 0.5) * size, w, steps.x - 1.0, steps.y - 1.0, cell.kind)


def sums_of(cache: IrradianceCache, slot: int, layer: int) -> Buffer[u64]:
    return advance(cache.sums, (slot * LAYER_COUNT + layer) * SUMS)


def add_sample(cache: IrradianceCache, slot: int, layer: int, light: Vec3, shared_variance: float) -> None:
    """`shared_variance` is noise that other samples of the cell have too, so that their spread does not show it."""
    sums = sums_of(cache, slot, layer)
    if average(light) > 0.0:
        add_light(cache.grid, sums, light, average(light * light) + shared_variance)
    atomic_add(sums, COUNT, u64(1))


def find_cell(cache: IrradianceCache, patch: Patch, level: int, column: int, row: int) -> int:
    return find(cache.grid, key_of(patch.kind, level, column, row, whole(depth_in(patch, level, column, row))))


def interpolated(cache: IrradianceCache, patch: Patch, level: int) -> Blend:
    u, v = patch.u * size_of(-level) - 0.5, patch.v * size_of(-level) - 0.5
    across, down, total = u - floor(u), v - floor(v), Blend()
    for corner in range(4):
        slot = find_cell(cache, patch, level, whole(u) + (corner & 1), whole(v) + (corner >> 1))
        if slot != MISSING:
            weight = (across if corner & 1 != 0 else 1.0 - across) * (down if corner > 1 else 1.0 - down)
            layers = advance(cache.estimates, slot * LAYER_COUNT)
            total.direct += layers[DIRECT_LAYER].light * weight
            total.bounced += layers[INDIRECT_LAYER].light * weight
            total.caustic += layers[CAUSTIC_LAYER].light * weight
            total.support, total.cover = total.support + layers[DIRECT_LAYER].support * weight, total.cover + weight
    scale = 1.0 / max(total.cover, TINY)
    return Blend(total.direct * scale, total.cover, total.bounced * scale, total.support * scale, total.caustic * scale)


def cached_light(cache: IrradianceCache, patch: Patch, level: int) -> tuple[Vec3, Vec3, float]:
    """The light that probes gathered, the caustic light, and how many probes the first draws on."""
    for tried in range(min(level, cache.top_level), cache.top_level + 1):
        found = interpolated(cache, patch, tried)
        if found.cover >= LEAST_COVER:
            return found.direct + found.bounced, found.caustic, found.support
    return Vec3(0.0), Vec3(0.0), 0.0


def sum_upwards(job: FilterJob, work: Work) -> None:
    """Adds the samples of one level to the level above or, to `undo` that, takes them out again."""
    cache = job.caches[0]
    for slot in work:
        if cache.levels[slot] != LEVEL_BIAS + job.level:
            continue
        if not job.undo:
            cache.cells[slot].parent = open_cell(cache, centre_of(cache, slot, job.level), job.level + 1)
        parent = cache.cells[slot].parent
        for index in range(LAYER_COUNT * SUMS if parent != MISSING else 0):
            amount = sums_of(cache, slot, 0)[index]
            if amount != 0:
                atomic_add(sums_of(cache, parent, 0), index, -amount if job.undo else amount)


def carry_over(job: CarryJob, work: Work) -> None:
    """Starts a cache with a share of the samples of the last frame's. Cells that are no longer seen die out."""
    earlier = job.earlier
    for old in work:
        level = earlier.levels[old] - LEVEL_BIAS
        counts = (
            sums_of(earlier, old, DIRECT_LAYER)[COUNT] + sums_of(earlier, old, CAUSTIC_LAYER)[COUNT]
            if level != -LEVEL_BIAS
            else u64(0)
        )
        if float(counts) * job.kept < 1.0:
            continue
        slot = open_cell(job.cache, centre_of(earlier, old, level), level)
        for layer in range(LAYER_COUNT if slot != MISSING else 0):
            sums = sums_of(earlier, old, layer)
            count = floor(float(sums[COUNT]) * job.kept)
            for index in range(SUMS):
                amount = count if index == COUNT else float(sums[index]) * (count / max(float(sums[COUNT]), 1.0))
                atomic_add(sums_of(job.cache, slot, layer), index, u64(amount))


def mean_of(cache: IrradianceCache, slot: int, layer: int) -> tuple[Vec3, float, float]:
    """A cell's mean, the sum of its samples' squared deviations, and their count."""
    sums = sums_of(cache, slot, layer)
    total, squares = summed_light(cache.grid, sums)
    mean = total / max(float(sums[COUNT]), 1.0)
    return mean, max(squares - average(mean * total), 0.0), float(sums[COUNT])


def predict(job: FilterJob, work: Work) -> None:
    """Gives the cells of one level the light of the level above, which is finished."""
    cache = job.caches[0]
    for slot in work:
        if cache.levels[slot] != LEVEL_BIAS + job.level:
            continue
        parent = cache.cells[slot].parent if job.level < cache.top_level else MISSING
        smooth = interpolated(cache, centre_of(cache, slot, job.level), job.level + 1)
        for layer in range(LAYER_COUNT):
            mean, deviations, count = mean_of(cache, slot, layer)
            estimate = Estimate(mean, count, deviations / max(count - 1.0, 1.0), 0.0, count)
            if parent != MISSING:
                above = cache.estimates[parent * LAYER_COUNT + layer]
                estimate.light = (
                    smooth.direct
                    if layer == DIRECT_LAYER
                    else smooth.bounced
                    if layer == INDIRECT_LAYER
                    else smooth.caustic
                )
                estimate.light = above.light if smooth.cover < LEAST_COVER else estimate.light
                dimming = min(average(estimate.light) / max(average(above.light), TINY), 1.0)
                inherited = (
                    above.variance
                    * dimming
                    * (1.0 if count < FEW else INHERITED_IF_BOUNCED if layer == INDIRECT_LAYER else INHERITED)
                )
                estimate.support, estimate.variance = above.support, max(estimate.variance, inherited)
                estimate.residual = count * average((mean - estimate.light) * (mean - estimate.light))
                if count == 1.0:  # Nothing contradicts a lone outlier, so it must count as its own noise.
                    estimate.variance = max(estimate.variance, estimate.residual)
            cache.estimates[slot * LAYER_COUNT + layer] = estimate


def correct(job: FilterJob, work: Work) -> None:
    """Moves each cell of one level towards its own mean: a Wiener filter, judged over the cell and its neighbours."""
    cache = job.caches[0]
    for slot in work:
        if cache.levels[slot] != LEVEL_BIAS + job.level:
            continue
        patch, cell = centre_of(cache, slot, job.level), cache.cells[slot]
        residual, variance, count, cells = Vec3(0.0), Vec3(0.0), Vec3(0.0), 0.0  # A component for each layer.
        for index in range(9):
            other = (
                slot
                if index == 4
                else find_cell(cache, patch, job.level, cell.column + index % 3 - 1, cell.row + index // 3 - 1)
            )
            if other != MISSING:
                layers = advance(cache.estimates, other * LAYER_COUNT)
                first, second, third = layers[DIRECT_LAYER], layers[INDIRECT_LAYER], layers[CAUSTIC_LAYER]
                residual += Vec3(first.residual, second.residual, third.residual)
                variance += Vec3(first.variance, second.variance, third.variance)
                count, cells = count + Vec3(first.count, second.count, third.count), cells + 1.0
        threshold = Vec3(DIRECT_THRESHOLD, INDIRECT_THRESHOLD, CAUSTIC_THRESHOLD)
        signal, noise = (
            maximum(residual - variance * threshold, 0.0) / maximum(count, 1.0),
            variance * threshold / cells,
        )
        for layer in range(LAYER_COUNT):
            mean, _, samples = mean_of(cache, slot, layer)
            strength = samples * lane(signal, layer)
            estimate = cache.estimates[slot * LAYER_COUNT + layer]
            estimate.light += (mean - estimate.light) * (strength / (strength + lane(noise, layer) + TINY))
