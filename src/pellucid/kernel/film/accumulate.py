"""Accumulates samples into pixels, with each pixel's variance and cost."""

from math import sqrt

from pellucid.dsl.language import Buffer, Record, Table, Vec3, Work
from pellucid.kernel.film.tonemap import display_level
from pellucid.kernel.math.functions import average

DARKEST = 0.03  # Of display white. Below it, noise is not taken to grow more visible.


class Sample(Record):
    color: Vec3
    rays: float


class Guide(Record):
    """The denoiser's feature buffers, as seen through glass and in mirrors, weighted by throughput."""

    albedo: Vec3
    background: float
    normal: Vec3


class Pixel(Record):
    total: Vec3
    count: int
    squares: float
    rays: float
    first_task: int
    tasks: int


class PixelStats(Record):
    """A pixel's statistics, in display units."""

    level: float
    variance: float  # Of one sample.
    rays: float  # For one sample.
    inverse_count: float


class FilmJob(Record):
    pixels: Buffer[Pixel]
    stats: Buffer[PixelStats]
    samples: Table[Sample]
    guides: Table[Guide]
    guide_totals: Buffer[Guide]
    colors: Buffer[Vec3]
    exposure: float
    has_guides: bool


def pixel_stats(job: FilmJob, pixel: Pixel) -> PixelStats:
    mean = average(pixel.total) / pixel.count * job.exposure
    variance = max(pixel.squares / pixel.count - mean * mean, 0.0) * (pixel.count / max(pixel.count - 1.0, 1.0))
    if mean - 2.0 * sqrt(variance / pixel.count) > 1.0:
        variance = 0.0  # It is white however it comes out.
    level = display_level(mean)
    return PixelStats(
        level, min(variance * 0.25 / max(mean, DARKEST), 4.0), pixel.rays / pixel.count, 1.0 / pixel.count
    )


def accumulate(job: FilmJob, work: Work) -> None:
    """Adds each pixel's new samples, in order."""
    for index in work:
        pixel = job.pixels[index]
        total, squares, rays, seen = Vec3(0.0), 0.0, 0.0, Guide()
        for task in range(pixel.first_task, pixel.first_task + pixel.tasks):
            sample = job.samples[task]
            level = min(average(sample.color) * job.exposure, 1e12)
            total, squares, rays = total + sample.color, squares + level * level, rays + sample.rays
            if job.has_guides:
                add_guide(seen, job.guides[task])
        if pixel.tasks > 0:
            pixel.total, pixel.squares, pixel.rays = pixel.total + total, pixel.squares + squares, pixel.rays + rays
            pixel.count += pixel.tasks
            job.colors[index] = pixel.total / pixel.count
            job.stats[index] = pixel_stats(job, pixel)
            if job.has_guides:
                add_guide(job.guide_totals[index], seen)


def add_guide(total: Guide, more: Guide) -> None:
    total.albedo, total.normal = total.albedo + more.albedo, total.normal + more.normal
    total.background += more.background
