"""Sampling a direction towards one light, and the pdf of that."""

from math import pi, sqrt

from pellucid.dsl.intrinsics import copy, uses
from pellucid.dsl.language import Record, Vec3
from pellucid.kernel.features import TEXTURES
from pellucid.kernel.light.environment import sample_band
from pellucid.kernel.light.records import SKY, SUN, TRIANGLE, Light, Lights
from pellucid.kernel.material.params import coverage
from pellucid.kernel.material.textures import EMISSION, Footprint, apply_textures
from pellucid.kernel.math.functions import FAR, TINY, clamp, cross, dot, length, safe_sqrt, spherical_direction

SHORT_OF_EMITTER = 1e-4  # The share of its length by which a shadow ray stops short, so as not to hit the emitter.


class LightSample(Record):
    """Incident light. `weight` is its radiance over `pdf`, which is per steradian, and 0 for a delta light."""

    direction: Vec3
    distance: float
    weight: Vec3
    pdf: float


def power_heuristic(own: float, other: float) -> float:
    """The MIS weight of a sample with the pdf `own` (Veach 1997). A delta sample, with 0, keeps all."""
    ratio = min(other / own, 1e18) if own > 0.0 else 0.0
    return 1.0 / (1.0 + ratio * ratio)


def sample_light(lights: Lights, light: Light, point: Vec3, u1: float, u2: float, as_point: bool) -> LightSample:
    """`as_point` treats a lamp or a sun as a delta light, whatever its radius."""
    if light.kind == SKY:
        direction, radiance, pdf = sample_band(lights.environment, lights.bands[light.band], u1, u2)
        return LightSample(direction, FAR, radiance / pdf, pdf)
    if light.kind == TRIANGLE:
        return sample_triangle(lights, light, point, u1, u2)
    axis, distance, illuminance, opening = as_disc(light, point)
    if as_point or opening == 0.0:
        return LightSample(axis, distance, illuminance, 0.0)
    drop = u2 * opening
    sine = sqrt(drop * (2.0 - drop))
    if light.kind != SUN:
        distance = distance * (1.0 - drop) - safe_sqrt(light.radius * light.radius - distance * sine * distance * sine)
    pdf = cone_pdf(opening)
    return LightSample(
        spherical_direction(axis, 1.0 - drop, sine, u1),
        distance,
        disc_radiance(illuminance, opening) / pdf,
        pdf,
    )


def as_disc(light: Light, point: Vec3) -> tuple[Vec3, float, Vec3, float]:
    """The direction and distance to a sun or a lamp, its illuminance, and 1 - cos of its angular radius."""
    if light.kind == SUN:
        return -light.direction, FAR, light.color, light.opening
    offset = light.position - point
    distance = max(length(offset), 1e-15)
    axis, sine, reach = offset / distance, light.radius / distance, distance / light.range
    # Both fades are those that KHR_lights_punctual recommends.
    cone = clamp(light.cone_offset - dot(axis, light.direction) * light.cone_scale, 0.0, 1.0)
    fade = cone * cone * max(1.0 - reach * reach * reach * reach, 0.0)
    opening = sine * sine / (1.0 + sqrt(1.0 - sine * sine)) if 1e-6 < sine < 1.0 else 0.0
    return axis, distance, light.color * (fade / max(distance * distance, light.radius * light.radius)), opening


def cone_pdf(opening: float) -> float:
    return 1.0 / (2.0 * pi * opening)


def disc_radiance(illuminance: Vec3, opening: float) -> Vec3:
    return illuminance / (pi * opening * (2.0 - opening))


def uniform_barycentrics(u1: float, u2: float) -> tuple[float, float]:
    """The barycentrics of corners b and c at a uniformly sampled point."""
    return sqrt(u1) * (1.0 - u2), sqrt(u1) * u2


def triangle_pdf(twice_area: float, distance: float, cosine: float) -> float:
    return 2.0 * distance * distance / max(twice_area * abs(cosine), TINY)


def sample_triangle(lights: Lights, light: Light, point: Vec3, u1: float, u2: float) -> LightSample:
    b, c = uniform_barycentrics(u1, u2)
    offset = light.position - point + light.edge_b * b + light.edge_c * c
    distance = max(length(offset), 1e-15)
    direction = offset / distance
    placed, params = lights.instances[light.instance], copy(lights.materials[light.material])
    facing = -dot(cross(light.edge_b, light.edge_c), direction) * light.winding
    if uses(TEXTURES):
        apply_textures(lights.textures, params, placed, light.face, Footprint(b, c), EMISSION)
    pdf = max(triangle_pdf(1.0, distance, facing), TINY)
    shown = coverage(params) if facing > 0.0 or params.double_sided else 0.0
    return LightSample(direction, distance * (1.0 - SHORT_OF_EMITTER), params.emission * (shown / pdf), pdf)
