"""Temporal accumulation: blends a frame with its history.

Each pixel is reprojected by its virtual depth: the length of its tree's main path, unfolded through mirrors, as far as
the first solid. The history is clipped to the variance of the pixel's neighbourhood (Salvi 2016), against ghosting.
"""

from pellucid.dsl.intrinsics import floor, maximum, minimum, root
from pellucid.dsl.language import Buffer, Record, Table, Vec3, Work
from pellucid.kernel.film.accumulate import PixelStats
from pellucid.kernel.film.reconstruction import SampleImage, beside, on_film, smoothed, soft_weight
from pellucid.kernel.film.view import View, pixel_of, through_pixel
from pellucid.kernel.math.functions import FAR, mix, normalized

STILL_LEEWAY, MOVING_LEEWAY = 1.3, 0.7  # The half-width of the variance clipping box, in standard deviations.
STILL_PAST, MOVING_PAST = 0.88, 0.4  # The history's blend weight. It is less in motion, since resampling blurs it.
# Factors on that weight for pixels that look into a solid. Refractions reproject badly, so small ray trees keep little
# history. Large ones mostly show aliasing, and keep more.
BENT_PAST, GLITTERING_PAST = 0.15, 0.8
LARGE_TREE = 20.0  # Rays.


class TemporalJob(Record):
    view: View
    earlier_view: View
    picture: SampleImage
    stats: Table[PixelStats]
    depths: Table[float]
    earlier: Table[Vec3]
    blended: Buffer[Vec3]
    kept: Buffer[Vec3]  # The same again, since the user may write to the frame.
    earlier_width: int  # 0 if there is no past.
    earlier_height: int
    present: float  # For a still view, this frame's share.
    filters: bool  # Whether the frame has at most one sample a pixel, which its neighbours must smooth.


def refine(job: TemporalJob, work: Work) -> None:
    """A running mean, for a view that has not changed."""
    for index in work:
        color = job.earlier[index] + (job.picture.samples[index] - job.earlier[index]) * job.present
        job.blended[index], job.kept[index] = color, color


def reproject(job: TemporalJob, work: Work) -> None:
    """For a view that has changed. The checkerboard must have been resolved."""
    picture = job.picture
    for index in work:
        x, y = index % picture.width, index // picture.width
        length, aliasing = job.depths[on_film(picture, x, y)], aliasing_at(job, x, y)
        color = smoothed(picture, x, y, aliasing) if job.filters else picture.samples[index]
        place = earlier_place(job, x + 0.5, y + 0.5, abs(length))
        if 0.0 <= place.x < job.earlier_width and 0.0 <= place.y < job.earlier_height:
            speed = min(abs(place.x - x - 0.5) + abs(place.y - y - 0.5), 1.0)
            low, high = neighbourhood_bounds(picture, x, y, mix(STILL_LEEWAY, MOVING_LEEWAY, speed))
            past = minimum(maximum(resampled(job, place.x, place.y), minimum(low, color)), maximum(high, color))
            share = mix(STILL_PAST, MOVING_PAST, speed)
            share *= mix(BENT_PAST, GLITTERING_PAST, aliasing) if length <= 0.0 else 1.0
            old, new = share * soft_weight(picture, past), (1.0 - share) * soft_weight(picture, color)
            color = (past * old + color * new) / (old + new)
        job.blended[index], job.kept[index] = color, color


def aliasing_at(job: TemporalJob, x: int, y: int) -> float:
    """From 0 to 1. The larger the trees, the more of what they show is finer than a pixel."""
    rays = 0.0
    for down in range(3):
        rays += job.stats[on_film(job.picture, x, min(max(y + down - 1, 0), job.picture.height - 1))].rays
    return min(rays / (3 * LARGE_TREE), 1.0) if job.filters else 0.0


def neighbourhood_bounds(picture: SampleImage, x: int, y: int, deviations: float) -> tuple[Vec3, Vec3]:
    """The box that a pixel's history is clipped to."""
    sums, squares, weights = Vec3(0.0), Vec3(0.0), 0.0
    for neighbour in range(9):
        texel = picture.weighted_colors[beside(picture, x + neighbour % 3 - 1, y + neighbour // 3 - 1)]
        sums, squares = sums + texel.weighted, squares + texel.weighted * (texel.weighted * (1.0 / texel.weight))
        weights += texel.weight
    mean = sums / weights
    leeway = root(maximum(squares / weights - mean * mean, 0.0)) * deviations
    return maximum(mean - leeway, 0.0), mean + leeway


def earlier_place(job: TemporalJob, x: float, y: float, length: float) -> Vec3:
    origin, ahead = through_pixel(job.view, x, y)
    point = job.view.eye + origin + ahead * job.view.near + normalized(ahead) * min(length, 1e15)
    return pixel_of(job.earlier_view, point, ahead, length < 0.5 * FAR)


def cubic_weight(distance: float) -> float:
    """The Catmull-Rom filter, which keeps edges sharp from frame to frame."""
    d = abs(distance)
    return 1.0 + d * d * (1.5 * d - 2.5) if d < 1.0 else 2.0 + d * (-4.0 + d * (2.5 - 0.5 * d))


def resampled(job: TemporalJob, x: float, y: float) -> Vec3:
    left, top, total = int(floor(x - 1.5)), int(floor(y - 1.5)), Vec3(0.0)
    for down in range(4):
        row, line = min(max(top + down, 0), job.earlier_height - 1) * job.earlier_width, Vec3(0.0)
        for across in range(4):
            color = job.earlier[row + min(max(left + across, 0), job.earlier_width - 1)]
            line += color * cubic_weight(left + across + 0.5 - x)
        total += line * cubic_weight(top + down + 0.5 - y)
    return total
