"""The denoiser's guide images, and the check that it has removed only noise."""

from pellucid.dsl.language import Buffer, Record, Table, Vec3, Work
from pellucid.kernel.film.accumulate import Guide, PixelStats, displayed_variance
from pellucid.kernel.math.functions import average, clamp

NOISE_ALLOWANCE = 2.0  # Few samples mostly understate their variance.
LEAST_CHANGE = 1e-6  # Squared, in display units. Noise well under this cannot be seen.
REACH = 2  # Pixels. Noise and change are compared over a square.
AREA = (2 * REACH + 1) ** 2


class GuideJob(Record):
    totals: Table[Guide]
    stats: Table[PixelStats]
    albedo: Buffer[Vec3]
    normal: Buffer[Vec3]
    alpha: Buffer[float]
    noise: Buffer[float]  # Each pixel's variance, as it is displayed.


class CheckJob(Record):
    colors: Table[Vec3]
    smooth: Buffer[Vec3]
    noise: Table[float]
    changes: Buffer[float]
    width: int
    height: int  # Of one view.
    exposure: float


def average_guides(job: GuideJob, work: Work) -> None:
    for index in work:
        total, stats = job.totals[index], job.stats[index]
        job.albedo[index], job.normal[index] = total.albedo * stats.inverse_count, total.normal * stats.inverse_count
        job.alpha[index] = clamp(1.0 - total.background * stats.inverse_count, 0.0, 1.0)
        job.noise[index] = stats.variance * stats.inverse_count


def measure_changes(job: CheckJob, work: Work) -> None:
    """In the units of a pixel's variance. Nothing is clipped, since a picture may be shown darker."""
    for index in work:
        smooth, color = job.smooth[index] * job.exposure, job.colors[index] * job.exposure
        job.changes[index] = displayed_variance(
            average((smooth - color) * (smooth - color)), average(smooth + color) * 0.5
        )


def limit_to_noise(job: CheckJob, work: Work) -> None:
    """Takes back as much of each change as noise does not explain, which keeps what was exact."""
    for index in work:
        x, row = index % job.width, index // job.width
        top, noise, change = row - row % job.height, 0.0, AREA * LEAST_CHANGE
        for y in range(row - REACH, row + REACH + 1):
            for across in range(-REACH, REACH + 1):
                beside = min(max(y, top), top + job.height - 1) * job.width + min(max(x + across, 0), job.width - 1)
                noise, change = noise + job.noise[beside], change + job.changes[beside]
        share = min(NOISE_ALLOWANCE * noise / change, 1.0)
        job.smooth[index] = job.colors[index] + (job.smooth[index] - job.colors[index]) * share
