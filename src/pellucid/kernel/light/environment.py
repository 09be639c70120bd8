"""The environment map: evaluating it, sharp or prefiltered, and importance sampling it."""

from math import pi, sqrt

from pellucid.dsl.intrinsics import advance, floor, maximum, minimum
from pellucid.dsl.language import Record, Table, Vec3
from pellucid.kernel.material.textures import CLAMP, REPEAT, neighbours
from pellucid.kernel.math.functions import atan2_turns, clamp, cos_sin, log2, mix
from pellucid.kernel.math.sampler import sample_cdf

BLURS = 5  # Panoramas between the sharp one and the irradiance. Each is blurred twice as widely as the last.
LEAST_BLUR = 0.05  # Radians.


class Panorama(Record):
    texels: Table[Vec3]
    width: int
    height: int


class EnvironmentMap(Record):
    sharp: Panorama
    blurred: Table[Panorama]  # The sharp one, then the blurs, then the cosine convolution for irradiance.
    mean: Vec3
    turn: float  # The rotation about the vertical axis, in turns.


class Band(Record):
    """The part of the environment's radiance between two levels, with its sampling tables.

    This splits a sun from the rest of the sky, so that each is sampled as a light of its own.
    """

    rows: Table[float]  # The marginal CDF.
    columns: Table[float]  # The conditional CDF of each row.
    width: int
    height: int
    low: float
    high: float


def place_of(environment: EnvironmentMap, direction: Vec3) -> tuple[float, float]:
    """A direction's equirectangular coordinates, from 0 to 1 across and down."""
    across = atan2_turns(-direction.z, direction.x) + 0.5 + environment.turn
    return across - floor(across), 2.0 * atan2_turns(direction.y, sideways(direction))


def sideways(direction: Vec3) -> float:
    return sqrt(direction.x * direction.x + direction.z * direction.z)


def radiance_at(panorama: Panorama, across: float, down: float) -> Vec3:
    x0, x1, right = neighbours(across, panorama.width, REPEAT)
    y0, y1, lower = neighbours(down, panorama.height, CLAMP)
    above, below = advance(panorama.texels, y0 * panorama.width), advance(panorama.texels, y1 * panorama.width)
    return mix(mix(above[x0], above[x1], right), mix(below[x0], below[x1], right), lower)


def is_uniform(environment: EnvironmentMap) -> bool:
    return environment.sharp.width * environment.sharp.height == 1


def eval_environment(environment: EnvironmentMap, direction: Vec3, blur: float) -> Vec3:
    """The radiance from a direction, prefiltered over about `blur` radians."""
    if is_uniform(environment):
        return environment.mean
    across, down = place_of(environment, direction)
    if blur <= 0.0:
        return radiance_at(environment.sharp, across, down)
    level = min(blur / LEAST_BLUR if blur < LEAST_BLUR else 1.0 + log2(blur / LEAST_BLUR), BLURS + 0.999)
    finer = int(level)
    return mix(
        radiance_at(environment.blurred[finer], across, down),
        radiance_at(environment.blurred[finer + 1], across, down),
        level - finer,
    )


def environment_irradiance(environment: EnvironmentMap, normal: Vec3) -> Vec3:
    """Unoccluded irradiance over π: the radiance of a white diffuse surface."""
    if is_uniform(environment):
        return environment.mean
    across, down = place_of(environment, normal)
    return radiance_at(environment.blurred[BLURS + 1], across, down)


def within_band(band: Band, radiance: Vec3) -> Vec3:
    return maximum(minimum(radiance, band.high) - band.low, 0.0)


def sample_band(environment: EnvironmentMap, band: Band, u1: float, u2: float) -> tuple[Vec3, Vec3, float]:
    """A direction, the band's radiance from it, and its pdf per steradian."""
    y, row_share, down = sample_cdf(band.rows, band.height, u2)
    x, share, across = sample_cdf(advance(band.columns, y * (band.width + 1)), band.width, u1)
    across, down = (x + across) / band.width, (y + down) / band.height
    height, radius = cos_sin(0.5 * down)
    cosine, sine = cos_sin(across - 0.5 - environment.turn)
    radiance = within_band(band, radiance_at(environment.sharp, across, down))
    return Vec3(sine * radius, height, -cosine * radius), radiance, per_steradian(band, row_share * share, radius)


def band_pdf(environment: EnvironmentMap, band: Band, direction: Vec3) -> float:
    """The pdf of `sample_band`."""
    across, down = place_of(environment, direction)
    x, y = int(clamp(across, 0.0, 0.999999) * band.width), int(clamp(down, 0.0, 0.999999) * band.height)
    row = advance(band.columns, y * (band.width + 1))
    return per_steradian(band, (band.rows[y + 1] - band.rows[y]) * (row[x + 1] - row[x]), sideways(direction))


def per_steradian(band: Band, share: float, radius: float) -> float:
    return share * (band.width * band.height) / (2.0 * pi * pi * max(radius, 1e-6))
