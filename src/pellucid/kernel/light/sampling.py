"""Picking a light, sampling it, and the odds of having done so."""

from math import pi, sqrt

from pellucid.dsl.intrinsics import bits_of, copy, uses
from pellucid.dsl.language import Record, Vec3, u32
from pellucid.kernel.features import TEXTURES
from pellucid.kernel.integrator.ray import SHARP
from pellucid.kernel.light.environment import sample_band
from pellucid.kernel.material.textures import EMISSION, Footprint, apply_textures, coverage
from pellucid.kernel.math.functions import FAR, TINY, clamp, cross, dot, length, safe_sqrt, spherical_direction
from pellucid.kernel.math.sampler import choose, hash32, unit_float
from pellucid.kernel.world import SHARP_SET, SKY, SOFT_SET, SUN, TRIANGLE, Light, LightNode, LightSet, World

SHORT_OF_EMITTER = 1e-4  # Of the distance. A shadow ray that went all the way would hit the emitter itself.
FEW_BITS_LEFT = 1e-3  # After picks this unlikely, a number has too little precision left to place a sample.


class LightSample(Record):
    """Light from one direction. `weight` is its radiance over `density`, which is 0 for a light with no size."""

    direction: Vec3
    distance: float
    weight: Vec3
    density: float


def importance(node: LightNode, point: Vec3) -> float:
    offset = node.centre - point
    return node.illuminance + node.intensity / max(dot(offset, offset), node.radius_squared, 1e-18)


def left_probability(lights: LightSet, node: int, point: Vec3) -> float:
    left = importance(lights.nodes[2 * node], point)
    right = importance(lights.nodes[2 * node + 1], point)
    return 1.0 if right == 0.0 else left / (left + right)


def pick_light(lights: LightSet, point: Vec3, number: float) -> tuple[int, float, float]:
    """A light that matters at the point, or -1; the odds of picking it; and the number, made uniform again."""
    node, odds, first = 1, 1.0, number
    while node < lights.leaves:
        share = left_probability(lights, node, point)
        left, number = choose(number, share)
        node, odds = 2 * node + int(not left), odds * (share if left else 1.0 - share)
    return lights.nodes[node].light, odds, unit_float(hash32(u32(bits_of(first)))) if odds < FEW_BITS_LEFT else number


def pick_pmf(world: World, light: Light, point: Vec3) -> float:
    """The odds that a hit at the point samples this light."""
    lights = world.lights.sets[SHARP_SET if light.flags & SHARP != 0 else SOFT_SET]
    node, odds = light.leaf, float(light.leaf > 0)
    while node > 1 and lights.picks == 1:
        share = left_probability(lights, node >> 1, point)
        node, odds = node >> 1, odds * (share if node & 1 == 0 else 1.0 - share)
    return odds


def power_heuristic(own: float, other: float) -> float:
    """The share of a sample's light that its technique keeps (Veach 1997). An own density of 0 has no rival."""
    ratio = min(other / own, 1e18) if own > 0.0 else 0.0
    return 1.0 / (1.0 + ratio * ratio)


def sample_light(world: World, light: Light, point: Vec3, first: float, second: float, as_point: bool) -> LightSample:
    """`as_point` takes no account of the size of a lamp or a sun."""
    if light.kind == SKY:
        direction, radiance, density = sample_band(world.sky, world.lights.bands[light.source], first, second)
        return LightSample(direction, FAR, radiance / density, density)
    if light.kind == TRIANGLE:
        return sample_triangle(world, light, point, first, second)
    axis, distance, illuminance, opening = as_disc(light, point)
    if as_point or opening == 0.0:
        return LightSample(axis, distance, illuminance, 0.0)
    drop = second * opening
    sine = sqrt(drop * (2.0 - drop))
    if light.kind != SUN:
        distance = distance * (1.0 - drop) - safe_sqrt(light.radius * light.radius - distance * sine * distance * sine)
    density = cone_pdf(opening)
    return LightSample(
        spherical_direction(axis, 1.0 - drop, sine, first),
        distance,
        disc_radiance(illuminance, opening) / density,
        density,
    )


def as_disc(light: Light, point: Vec3) -> tuple[Vec3, float, Vec3, float]:
    """The direction and distance to a sun or a lamp, its illuminance, and 1 - cos of its angular radius."""
    if light.kind == SUN:
        return -light.axis, FAR, light.color, light.radius
    offset = light.position - point
    distance = max(length(offset), 1e-15)
    axis, sine, reach = offset / distance, light.radius / distance, distance / light.range
    # Both fades are those that KHR_lights_punctual recommends.
    cone = clamp(light.cone_offset - dot(axis, light.axis) * light.cone_scale, 0.0, 1.0)
    fade = cone * cone * max(1.0 - reach * reach * reach * reach, 0.0)
    opening = sine * sine / (1.0 + sqrt(1.0 - sine * sine)) if 1e-6 < sine < 1.0 else 0.0
    return axis, distance, light.color * (fade / max(distance * distance, light.radius * light.radius)), opening


def cone_pdf(opening: float) -> float:
    return 1.0 / (2.0 * pi * opening)


def disc_radiance(illuminance: Vec3, opening: float) -> Vec3:
    return illuminance / (pi * opening * (2.0 - opening))


def uniform_barycentrics(first: float, second: float) -> tuple[float, float]:
    """The weights of corners b and c at a uniform point."""
    return sqrt(first) * (1.0 - second), sqrt(first) * second


def triangle_pdf(twice_area: float, distance: float, cosine: float) -> float:
    return 2.0 * distance * distance / max(twice_area * abs(cosine), TINY)


def sample_triangle(world: World, light: Light, point: Vec3, first: float, second: float) -> LightSample:
    b, c = uniform_barycentrics(first, second)
    offset = light.position - point + light.axis * b + light.edge * c
    distance = max(length(offset), 1e-15)
    direction = offset / distance
    placed, paint = world.bvh.instances[light.instance], copy(world.materials[light.material])
    facing = -dot(cross(light.axis, light.edge), direction) * light.cone_scale
    if uses(TEXTURES):
        apply_textures(world.textures, paint, placed, light.source, Footprint(b, c), EMISSION)
    density = max(triangle_pdf(1.0, distance, facing), TINY)
    shown = coverage(paint) if facing > 0.0 or paint.double_sided else 0.0
    return LightSample(direction, distance * (1.0 - SHORT_OF_EMITTER), paint.emission * (shown / density), density)
