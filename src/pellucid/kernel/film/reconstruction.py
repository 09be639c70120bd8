"""Spatial reconstruction of a moving frame: checkerboard resolve, then an edge-directed filter.

The samples may cover only one colour of a checkerboard. Each missing pixel takes the pair of opposite neighbours that
agree best. Then each pixel is averaged along the edge that it lies on, which joins the dashes that thin reflections
break into.
"""

from math import sqrt

from pellucid.dsl.language import Buffer, Record, Table, Vec3, Work
from pellucid.kernel.film.tonemap import display_level
from pellucid.kernel.film.view import ALL_PIXELS, film_width, is_traced
from pellucid.kernel.math.functions import LN_2, TINY, average, max_component, mix

BRIGHT = 1.5  # Times display white. Brighter samples count for less, or each would smear its light over its neighbours.
LEAST_STEP = 0.01  # A squared difference, as it is displayed, that still counts as agreement.
# Gaussian falloffs, as -log2 of the weight at one pixel: the default, where large ray trees alias, and along an edge.
NARROW, WIDE, ALONG = 3.6, 1.4, 0.15
LEAST_SLOPES = 1e-4  # Regularises the structure tensor, so that fainter edges are not followed.
REACH = 2  # Pixels.


class WeightedColor(Record):
    """A colour, premultiplied by the weight that holds fireflies back (Karis 2014)."""

    weighted: Vec3
    weight: float


class SampleImage(Record):
    samples: Table[Vec3]  # As the film has them.
    weighted_colors: Buffer[WeightedColor]
    levels: Buffer[float]  # Brightness as it is displayed.
    width: int
    height: int
    checkerboard: int
    exposure: float
    offset_x: float  # Of the samples from the centres of their pixels.
    offset_y: float


def soft_weight(picture: SampleImage, color: Vec3) -> float:
    return BRIGHT / max(max_component(color) * picture.exposure, BRIGHT)


def on_film(picture: SampleImage, x: int, y: int) -> int:
    """The film's pixel for this one, or for its neighbour in the row."""
    return y * film_width(picture.width, picture.checkerboard) + (x if picture.checkerboard == ALL_PIXELS else x >> 1)


def shown(picture: SampleImage, color: Vec3) -> Vec3:
    return display_level(abs(color) * picture.exposure)


def pair(picture: SampleImage, x: int, y: int, across: int, down: int) -> tuple[Vec3, float]:
    """The mean of two opposite neighbours, and how far they disagree. At the border the inner one stands for both."""
    before = on_film(picture, x - across if x > 0 else across, y - down if y > 0 else down)
    has_after = x + across < picture.width and y + down < picture.height
    after = on_film(picture, x + across, y + down) if has_after else before
    one, other = picture.samples[before], picture.samples[after]
    step = max_component(abs(shown(picture, one) - shown(picture, other)))
    return (one + other) * 0.5, step * step + LEAST_STEP


def resolve_checkerboard(picture: SampleImage, work: Work) -> None:
    """Gives each pixel a colour."""
    for index in work:
        x, y = index % picture.width, index // picture.width
        color = picture.samples[on_film(picture, x, y)]
        if not is_traced(x, y, picture.checkerboard):
            (in_row, row_step), (in_column, column_step) = pair(picture, x, y, 1, 0), pair(picture, x, y, 0, 1)
            color = mix(in_row, in_column, row_step / (row_step + column_step))
        weight = soft_weight(picture, color)
        picture.weighted_colors[index] = WeightedColor(color * weight, weight)
        picture.levels[index] = display_level(abs(average(color)) * picture.exposure)


def beside(picture: SampleImage, x: int, y: int) -> int:
    return min(max(y, 0), picture.height - 1) * picture.width + min(max(x, 0), picture.width - 1)


def structure_tensor(picture: SampleImage, x: int, y: int) -> tuple[float, float, float]:
    """The structure tensor of the brightness: xx, xy and yy."""
    xx, xy, yy, levels = 0.0, 0.0, 0.0, picture.levels
    for row in range(y - REACH, y + REACH):
        upper, lower = levels[beside(picture, x - REACH, row)], levels[beside(picture, x - REACH, row + 1)]
        for step in range(1, 2 * REACH + 1):
            next_upper = levels[beside(picture, x - REACH + step, row)]
            next_lower = levels[beside(picture, x - REACH + step, row + 1)]
            across, down = next_upper + next_lower - upper - lower, lower + next_lower - upper - next_upper
            xx, xy, yy = xx + across * across, xy + across * down, yy + down * down
            upper, lower = next_upper, next_lower
    return xx, xy, yy


def gaussian(halvings: float) -> float:
    """A Gaussian's weight: about 2 to the power of -halvings."""
    base = max(1.0 - halvings * (LN_2 / 8), 0.0)
    squared = base * base
    return (squared * squared) * (squared * squared)


def smoothed(picture: SampleImage, x: int, y: int, aliasing: float) -> Vec3:
    """The colour at a pixel's centre. `aliasing` is from 0 to 1."""
    xx, xy, yy = structure_tensor(picture, x, y)
    bias, round_sharpness = sqrt((xx - yy) * (xx - yy) + 4.0 * xy * xy), mix(NARROW, WIDE, aliasing)
    straightness = sqrt(bias / (xx + yy + LEAST_SLOPES))
    along, athwart = mix(round_sharpness, ALONG, straightness), mix(round_sharpness, NARROW, straightness)
    mean, turn = 0.5 * (along + athwart), (athwart - along) / max(bias, TINY)
    for_x, for_both, for_y = mean + 0.5 * turn * (xx - yy), 2.0 * turn * xy, mean - 0.5 * turn * (xx - yy)
    total, weights, reach = Vec3(0.0), 0.0, REACH if straightness > 0.3 else 1
    for down in range(-reach, reach + 1):
        for across in range(-reach, reach + 1):
            texel = picture.weighted_colors[beside(picture, x + across, y + down)]
            apart_x, apart_y = across + picture.offset_x, down + picture.offset_y
            share = gaussian((for_x * apart_x + for_both * apart_y) * apart_x + for_y * apart_y * apart_y)
            total, weights = total + texel.weighted * share, weights + texel.weight * share
    return total / weights
