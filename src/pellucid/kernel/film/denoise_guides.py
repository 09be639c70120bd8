"""The denoiser's guide images and margins, and the check that it has removed only noise."""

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
    local_noise: Buffer[float]  # Summed over the square about each pixel.
    width: int
    height: int  # Of one view.
    exposure: float


class FrameJob(Record):
    """Copies each view into a picture of another size, with its corner at (`margin`, `margin`)."""

    source: Table[Vec3]
    target: Buffer[Vec3]
    source_width: int
    source_height: int
    width: int
    height: int
    margin: int


def reframe(job: FrameJob, work: Work) -> None:
    """Pads by reflection or, with a negative margin, crops."""
    for index in work:
        x, row = index % job.width, index // job.width
        x, y = reflected(x - job.margin, job.source_width), reflected(row % job.height - job.margin, job.source_height)
        job.target[index] = job.source[(row // job.height * job.source_height + y) * job.source_width + x]


def average_blocks(job: FrameJob, work: Work) -> None:
    """Shrinks each view to the target's size."""
    for index in work:
        x, y, view = index % job.width, index // job.width % job.height, index // (job.width * job.height)
        left, right = x * job.source_width // job.width, (x + 1) * job.source_width // job.width
        top, bottom, total = y * job.source_height // job.height, (y + 1) * job.source_height // job.height, Vec3(0.0)
        for row in range(view * job.source_height + top, view * job.source_height + bottom):
            for column in range(left, right):
                total += job.source[row * job.source_width + column]
        job.target[index] = total / ((right - left) * (bottom - top))


def reflected(place: int, size: int) -> int:
    place = max(place, -place)
    return max(min(place, 2 * (size - 1) - place), 0)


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
        job.local_noise[index] = box_sum(job, job.noise, index, REACH, 1)


def box_sum(job: CheckJob, values: Table[float], index: int, reach: int, stride: int) -> float:
    """Over a square about a pixel, within its view."""
    x, row, total = index % job.width, index // job.width, 0.0
    top = row - row % job.height
    for down in range(-reach, reach + 1):
        start = min(max(row + down * stride, top), top + job.height - 1) * job.width
        for across in range(-reach, reach + 1):
            total += values[start + min(max(x + across * stride, 0), job.width - 1)]
    return total


def limit_to_noise(job: CheckJob, work: Work) -> None:
    """Takes back as much of each change as noise does not explain, which keeps what was exact.

    A square may have missed the rare bright samples, so it is taken to be as noisy as the squares round it.
    """
    for index in work:
        noise = max(job.local_noise[index], box_sum(job, job.local_noise, index, 1, 2 * REACH + 1) / 9.0)
        share = min(NOISE_ALLOWANCE * noise / (box_sum(job, job.changes, index, REACH, 1) + AREA * LEAST_CHANGE), 1.0)
        job.smooth[index] = job.colors[index] + (job.smooth[index] - job.colors[index]) * share
