"""Adaptive sampling: how many samples each pixel gets in a round, and in what order they are traced.

If a pixel's own variance decided how many more samples it gets, its mean would be biased. So its share is estimated
from its neighbours, and only twice: first from those on its own colour of a checkerboard, then from those on the
other. No estimate for a pixel then depends on its own samples, even by way of a neighbour's count.

Tiles whose samples take many rays go first, so that a round does not end with a few threads walking long trees. That
is judged from the samples so far, or else from the last picture's, and it changes no result. Tiles of one class keep
their order in the picture, so that the rays in flight share the caches.
"""

from pellucid.dsl.intrinsics import atomic_add
from pellucid.dsl.language import Buffer, Record, Table, Work, u32, u64
from pellucid.kernel.film.accumulate import Pixel, PixelStats
from pellucid.kernel.math.functions import clamp, log2, power
from pellucid.kernel.math.sampler import hash32, unit_float

TILE_WIDTH, TILE_HEIGHT = 8, 4  # Pixels whose samples are traced one after another.
CLASSES = 9  # Tiles are sorted into this many cost classes, each with half the rays of the one before.
REACH, BESIDE = 2, 0.5  # How many tiles away a costly one counts, and for how much.
GROUP = 256  # Tiles, whose starts one thread sums up.
SHORTFALL, NEED, TASKS = 0, 1, 2  # Indices into `AdaptiveJob.totals`.
FIXED_POINT = 2.0**16
EDGE_WEIGHT = 0.25  # How much a step between neighbours suggests noise that few samples have missed.
LEAST_NOISE = 1e-6  # A floor on the variance, in display units, so that no pixel is starved.
FAR_WEIGHT = 0.25
SAMPLE_COST = 6.0  # In rays, for a pair of samples, beyond the rays that they trace.
NEED_EXPONENT = 0.4  # A half is best for independent samples. Stratified ones converge sooner.


class Tile(Record):
    rays: float  # For a sample of its costliest pixel.
    tasks: int
    rank: int  # Its class.
    start: int  # Of its tasks, among those of its class and its group.


class AdaptiveJob(Record):
    pixels: Buffer[Pixel]
    stats: Table[PixelStats]
    needs: Buffer[float]
    totals: Buffer[u64]
    tiles: Buffer[Tile]
    counts: Buffer[int]  # Of the tasks of each class in each group.
    counted: Table[int]  # A read-only alias of `counts`, which a GPU loads faster.
    starts: Buffer[int]
    tasks: Buffer[u64]
    width: int
    height: int
    tiles_across: int
    tile_count: int
    group_count: int
    even: int  # Samples for every pixel in an even round, or else 0.
    budget: float
    goal: float  # How many samples there will be at the end of this stage.
    stage: int
    seed: u32


def neighbour(job: AdaptiveJob, x: int, y: int, across: int, down: int) -> int:
    """Beyond the edge of the picture, the neighbour on the other side."""
    x = x + across if 0 <= x + across < job.width else max(min(x - across, job.width - 1), 0)
    y = y + down if 0 <= y + down < job.height else max(min(y - down, job.height - 1), 0)
    return y * job.width + x


def neighbour_step(stage: int, pair: int) -> tuple[int, int, float]:
    """The way to one of a pair of opposite neighbours, and how much they count."""
    if stage == 0:
        across, down, weight = (1, 1, 1.0) if pair < 2 else (2, 0, 1.0)
    else:
        across, down, weight = (1, 0, 1.0) if pair < 2 else (2, 1, FAR_WEIGHT) if pair < 4 else (1, 2, FAR_WEIGHT)
    return (across, down, weight) if pair & 1 == 0 else (-down, across, weight)


def estimate_needs(job: AdaptiveJob, work: Work) -> None:
    """Each pixel's ideal share of the samples, which grows with its variance and falls with its cost."""
    total = u64(0)
    for index in work:
        x, y = index % job.width, index // job.width
        variance, rays = 0.0, 0.0
        for pair in range(4 if job.stage == 0 else 6):
            across, down, weight = neighbour_step(job.stage, pair)
            one, other = (
                job.stats[neighbour(job, x, y, across, down)],
                job.stats[neighbour(job, x, y, -across, -down)],
            )
            step = one.level - other.level
            edge = EDGE_WEIGHT * step * step * (one.inverse_count + other.inverse_count)
            variance += weight * (one.error + other.error + edge + LEAST_NOISE)
            rays += weight * (one.rays + other.rays + SAMPLE_COST)
        job.needs[index] = power(variance / rays, NEED_EXPONENT)
        total += u64(job.needs[index] * (FIXED_POINT * FIXED_POINT))
    atomic_add(job.totals, NEED, total)


def shortfall(job: AdaptiveJob, index: int) -> float:
    """How many samples a pixel lacks of its share."""
    share = job.needs[index] * (job.goal * (FIXED_POINT * FIXED_POINT) / float(job.totals[NEED]))
    return max(share - job.pixels[index].count, 0.0)


def sum_shortfalls(job: AdaptiveJob, work: Work) -> None:
    total = u64(0)
    for index in work:
        total += u64(shortfall(job, index) * FIXED_POINT + 1.0)
    atomic_add(job.totals, SHORTFALL, total)


def count_tiles(job: AdaptiveJob, work: Work) -> None:
    """Counts each tile's samples, and finds its costliest pixel."""
    scale = job.budget * FIXED_POINT / max(float(job.totals[SHORTFALL]), 1.0)
    for tile in work:
        left, top = tile % job.tiles_across * TILE_WIDTH, tile // job.tiles_across * TILE_HEIGHT
        width, height = min(TILE_WIDTH, job.width - left), min(TILE_HEIGHT, job.height - top)
        count, rays = job.even * width * height, 1.0
        for row in range(height):
            first = (top + row) * job.width + left
            for index in range(first, first + width):
                rays = max(rays, job.stats[index].rays)
                if job.even == 0:
                    pixel, chance = job.pixels[index], unit_float(hash32(job.seed + u32(index)))
                    pixel.first_task, pixel.tasks = count, int(shortfall(job, index) * scale + chance)
                    count += pixel.tasks
        job.tiles[tile] = Tile(rays, count)


def rank_tiles(job: AdaptiveJob, work: Work) -> None:
    """Classes each tile. A long tree often lies just beside costly tiles, on an outline or where glass has moved."""
    for tile in work:
        rays = job.tiles[tile].rays
        for down in range(-REACH, REACH + 1):
            for across in range(-REACH, REACH + 1):
                beside = min(max(tile + down * job.tiles_across + across, 0), job.tile_count - 1)
                rays = max(rays, BESIDE * job.tiles[beside].rays)
        job.tiles[tile].rank = CLASSES - 1 - int(clamp(log2(rays), 0.0, CLASSES - 1.0))


def sum_groups(job: AdaptiveJob, work: Work) -> None:
    """Counts the tasks of each class in each group."""
    for item in work:
        rank, first, count = item // job.group_count, item % job.group_count * GROUP, 0
        for index in range(first, min(first + GROUP, job.tile_count)):
            tile = job.tiles[index]
            if tile.rank == rank:
                tile.start, count = count, count + tile.tasks
        job.counts[item] = count


def place_groups(job: AdaptiveJob, work: Work) -> None:
    """Exclusive prefix sum of those counts, run on one thread."""
    for _ in work:
        total = 0
        for index in range(CLASSES * job.group_count):
            job.starts[index], total = total, total + job.counted[index]
        job.totals[TASKS] = u64(total)


def list_tasks(job: AdaptiveJob, work: Work) -> None:
    """Lists each pixel's samples in their places."""
    for index in work:
        x, y, pixel = index % job.width, index // job.width, job.pixels[index]
        if job.even > 0:
            place = x % TILE_WIDTH * min(TILE_HEIGHT, job.height - y + y % TILE_HEIGHT) + y % TILE_HEIGHT
            pixel.first_task, pixel.tasks = place * job.even, job.even
        tile = y // TILE_HEIGHT * job.tiles_across + x // TILE_WIDTH
        pixel.first_task += job.starts[job.tiles[tile].rank * job.group_count + tile // GROUP] + job.tiles[tile].start
        for task in range(pixel.tasks):
            job.tasks[pixel.first_task + task] = u64(pixel.count + task) << 32 | u64(index)
