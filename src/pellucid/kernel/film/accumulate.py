"""Accumulates samples into pixels, with each pixel's variance and cost."""

from math import sqrt

from pellucid.dsl.intrinsics import minimum
from pellucid.dsl.language import Buffer, Record, Table, Vec3, Work
from pellucid.kernel.film.tonemap import display_level
from pellucid.kernel.math.functions import TINY, average, min_component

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
    albedo_squares: float
    rays: float
    first_task: int
    tasks: int


class PixelStats(Record):
    """A pixel's statistics, in display units."""

    level: float
    variance: float  # Of one sample, as a mean over its channels.
    rays: float  # For one sample.
    inverse_count: float
    error: float  # The part of that variance which more samples should remove.


class FilmJob(Record):
    pixels: Buffer[Pixel]
    stats: Buffer[PixelStats]
    samples: Table[Sample]
    guides: Table[Guide]
    guide_totals: Buffer[Guide]
    colors: Buffer[Vec3]
    exposure: float
    has_guides: bool
    kept_noise: float  # The share of the lighting's variance, as opposed to the albedo's, that outlasts the denoiser.


def displayed_variance(variance: float, mean: float) -> float:
    """Takes a variance of exposed light to display units, by the slope of `display_level`."""
    return variance * 0.25 / max(mean, DARKEST)


def pixel_stats(job: FilmJob, pixel: Pixel, albedo: float) -> PixelStats:
    """`albedo` is the sum of the samples' guides."""
    color = pixel.total / pixel.count * job.exposure
    mean, variance = average(color), max(pixel.squares / pixel.count - average(color * color), 0.0)
    aliasing = mean * mean * max(pixel.albedo_squares * pixel.count / max(albedo * albedo, TINY) - 1.0, 0.0)
    bessel = pixel.count / max(pixel.count - 1.0, 1.0)
    variance, error = variance * bessel, min(variance, variance * job.kept_noise + aliasing) * bessel
    if min_component(color) - 2.0 * sqrt(variance / pixel.count) > 1.0:
        error = 0.0  # It is white however it comes out.
    stats = PixelStats(
        display_level(mean), displayed_variance(variance, mean), pixel.rays / pixel.count, 1.0 / pixel.count
    )
    stats.error = min(displayed_variance(error, mean), 4.0)
    return stats


def accumulate(job: FilmJob, work: Work) -> None:
    """Adds each pixel's new samples, in order."""
    for index in work:
        pixel = job.pixels[index]
        total, squares, rays, seen = Vec3(0.0), 0.0, 0.0, Guide()
        for task in range(pixel.first_task, pixel.first_task + pixel.tasks):
            sample = job.samples[task]
            level = minimum(sample.color * job.exposure, 1e12)
            total, squares, rays = total + sample.color, squares + average(level * level), rays + sample.rays
            if job.has_guides:
                add_guide(seen, job.guides[task])
                pixel.albedo_squares += average(job.guides[task].albedo) * average(job.guides[task].albedo)
        if pixel.tasks > 0:
            pixel.total, pixel.squares, pixel.rays = pixel.total + total, pixel.squares + squares, pixel.rays + rays
            pixel.count += pixel.tasks
            job.colors[index] = pixel.total / pixel.count
            if job.has_guides:
                add_guide(job.guide_totals[index], seen)
            job.stats[index] = pixel_stats(
                job, pixel, average(job.guide_totals[index].albedo) if job.has_guides else 0.0
            )


def add_guide(total: Guide, more: Guide) -> None:
    total.albedo, total.normal = total.albedo + more.albedo, total.normal + more.normal
    total.background += more.background
