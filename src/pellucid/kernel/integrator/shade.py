"""Shade: the light that is found at a hit, or at the end of a ray that hits nothing."""

from pellucid.dsl.intrinsics import copy, minimum, trailing_zeros, uses
from pellucid.dsl.language import Buffer, Vec3
from pellucid.kernel.features import DETERMINISTIC, LAYERS, LIT, PHOTONS, PROBES
from pellucid.kernel.integrator.ray import BLURRED, FOCUSED, REFLECTED, SHADOW, SHARP, TURNED, Ray, has, is_indirect
from pellucid.kernel.integrator.state import LIGHT, PathState, TraceJob, collect, is_deterministic, numbers, push
from pellucid.kernel.integrator.surface import Surface, spawn_ray
from pellucid.kernel.light.environment import band_pdf, eval_environment, within_band
from pellucid.kernel.light.sampling import (
    LightSample,
    as_disc,
    cone_pdf,
    disc_radiance,
    pick_light,
    pick_pmf,
    power_heuristic,
    sample_light,
    triangle_pdf,
)
from pellucid.kernel.material.bsdf import Bsdf, diffuse_pdf, diffuse_weight, eval_base, eval_coat, is_glossy
from pellucid.kernel.material.microfacets import is_rough
from pellucid.kernel.math.functions import TINY, average, clamp, dot, max_component, min_component, safe_sqrt
from pellucid.kernel.world import LAMP, SHARP_SET, SKY, SOFT_SET, SUN, Light, World

GRAZING = 0.25  # Below this cosine a shadow ray starts on the smooth surface, or its own facets would shade it.

# Which lights give a matte lobe its light samples, and whether a matte ray competes with them.
SHARP_ALONE, ALL_AND_RAY, SOFT_AND_RAY = 0, 1, 2


def radiance_scale(world: World, ray: Ray) -> float:
    """Radiance over n² is the same all along a ray, so walks carry that."""
    ior = world.media[ray.media.top].ior
    return 1.0 / (ior * ior)


def ignores(ray: Ray, light: Light) -> bool:
    return ray.flags & light.flags & (SHARP | FOCUSED) != 0


def last_bounce(ray: Ray) -> Vec3:
    return ray.origin - ray.direction * ray.travelled


def mis_weight(world: World, ray: Ray, light: Light, light_density: float) -> float:
    """The share of a light that a ray which finds it keeps. Light samples get the rest."""
    return power_heuristic(ray.density, light_density * pick_pmf(world, light, last_bounce(ray)))


def guide(job: TraceJob, walk: PathState, ray: Ray, albedo: Vec3, normal: Vec3) -> None:
    if not uses(PROBES | PHOTONS) and job.has_guides and not has(ray, BLURRED):
        seen = job.guides[walk.item]
        seen.albedo += ray.weight * albedo
        seen.normal += normal * average(ray.weight * minimum(albedo * 4.0, 1.0))


def as_albedo(job: TraceJob, radiance: Vec3) -> Vec3:
    """A light as the denoiser should see it."""
    shown = radiance * job.cache.grid.exposure
    return shown / (1.0 + shown)


def shade_background(job: TraceJob, walk: PathState, ray: Ray) -> None:
    """Collects the environment and the suns."""
    world = job.world
    whole = eval_environment(
        world.sky, ray.direction, abs(ray.spread) if is_deterministic(ray) and has(ray, TURNED) else 0.0
    )
    found = Vec3(0.0)
    for index in range(world.lights.distant_count):
        light = world.lights.all[index]
        if ignores(ray, light):
            continue
        if light.kind == SKY:
            band = world.lights.bands[light.source]
            radiance = within_band(band, whole)
            if uses(LIT) and ray.density > 0.0 and light.leaf > 0 and max_component(radiance) > 0.0:
                radiance *= mis_weight(world, ray, light, band_pdf(world.sky, band, ray.direction))
            found += radiance
        elif has(ray, TURNED):
            found += disc_light(world, ray, light, ray.reach)
    if not uses(PROBES) and job.policy.transparent and not has(ray, REFLECTED):
        # The more a ray has been bent, the less it can stand for what lies behind the pixel.
        straightness = max(dot(ray.direction, walk.heading), 0.0)
        background = min_component(ray.weight) * straightness * straightness * straightness * straightness
        job.guides[walk.item].background += background
        ray.weight -= background
    guide(job, walk, ray, as_albedo(job, found), Vec3(0.0))
    collect(job, walk, ray, ray.weight * found)


def disc_light(world: World, ray: Ray, light: Light, reach: float) -> Vec3:
    """The radiance of a sun or a lamp, if the ray meets it within `reach`."""
    axis, distance, illuminance, opening = as_disc(light, last_bounce(ray))
    drop = 0.5 * dot(ray.direction - axis, ray.direction - axis)
    if not drop < opening:
        return Vec3(0.0)
    if light.kind == LAMP:
        depth = safe_sqrt(light.radius * light.radius - distance * distance * drop * (2.0 - drop))
        if not 0.0 <= distance * (1.0 - drop) - depth - ray.travelled < reach:
            return Vec3(0.0)
    share = mis_weight(world, ray, light, cone_pdf(opening)) if ray.density > 0.0 else 1.0
    return disc_radiance(illuminance, opening) * share


def lamps_passed(world: World, ray: Ray, reach: float) -> Vec3:
    """The radiance of the lamps that a ray passes through. They cast no shadows, and the camera does not see them."""
    balls, found, node = world.lights.balls, Vec3(0.0), 1
    while True:
        bounds = balls.nodes[node]
        offset = bounds.centre - ray.origin
        offset -= ray.direction * clamp(dot(offset, ray.direction), 0.0, reach)
        if dot(offset, offset) <= bounds.radius_squared and bounds.intensity > 0.0:
            if node < balls.leaves:
                node *= 2
                continue
            if not ignores(ray, world.lights.all[bounds.light]):
                found += disc_light(world, ray, world.lights.all[bounds.light], reach)
        node = (node + 1) >> trailing_zeros(node + 1)
        if node == 1:
            return found


def shade_emitter(job: TraceJob, walk: PathState, ray: Ray, surface: Surface) -> None:
    world, paint = job.world, surface.paint
    radiance = paint.base_color if paint.unlit else paint.emission
    if max_component(radiance) == 0.0 or not (surface.front or paint.double_sided):
        return
    guide(job, walk, ray, as_albedo(job, radiance), surface.shading)
    part = world.parts[surface.part]
    if uses(LIT) and part.is_light and (ray.density > 0.0 or has(ray, SHARP | FOCUSED)):
        light = world.lights.all[world.lights.of_faces[part.lights + surface.face]]
        if ignores(ray, light):
            return
        distance, cosine = ray.travelled + surface.distance, dot(ray.direction, surface.normal)
        radiance *= mis_weight(world, ray, light, triangle_pdf(surface.twice_area, distance, cosine))
    collect(job, walk, ray, ray.weight * radiance * radiance_scale(world, ray))


def sample_lights(
    job: TraceJob, walk: PathState, stack: Buffer[Ray], ray: Ray, surface: Surface, lobes: Bsdf, matte: int
) -> None:
    """Stacks the shadow rays of a hit: one for each set of lights, or for each light of a small sharp set."""
    world, fixed = job.world, is_deterministic(ray)
    has_matte = max_component(lobes.diffuse) > 0.0 or (uses(LAYERS) and max_component(lobes.sheen) > 0.0)
    has_gloss = is_glossy(lobes) or (uses(LAYERS) and is_rough(lobes.coat_facets))
    # Photons carry the light that this glass or mirror would pass to an earlier matte surface.
    counted = FOCUSED if is_indirect(ray) and world.parts[surface.part].casts_caustics else 0
    sharp_picks = world.lights.sets[SHARP_SET].picks
    first_pick = 0 if (has_matte or has_gloss) and matte != SOFT_AND_RAY else sharp_picks
    wants_soft = not fixed and (has_gloss or (has_matte and matte != SHARP_ALONE))
    for pick in range(first_pick, sharp_picks + (world.lights.sets[SOFT_SET].picks if wants_soft else 0)):
        is_sharp = pick < sharp_picks
        lights = world.lights.sets[SHARP_SET if is_sharp else SOFT_SET]
        first, second = numbers(walk, ray, LIGHT + int(is_sharp))
        index, odds = lights.nodes[lights.leaves + (pick if is_sharp else 0)].light, 1.0
        if lights.picks == 1:
            index, odds, first = pick_light(lights, surface.point, first)
        if index < 0:
            continue
        light = world.lights.all[index]
        arrival = sample_light(world, light, surface.point, first, second, fixed)
        density, diffuse, gloss = arrival.density * odds, Vec3(0.0), Vec3(0.0)
        cosine = dot(arrival.direction, lobes.facets.normal)
        same_side = cosine * dot(arrival.direction, surface.normal) > 0.0
        if cosine > 0.0 and (same_side or light.kind <= SUN) and (is_sharp or matte != SHARP_ALONE):
            own = diffuse_pdf(lobes, arrival.direction)
            rival = own if matte != SHARP_ALONE else 0.0
            diffuse = diffuse_weight(lobes, arrival.direction) * (own * power_heuristic(density, rival))
        if has_gloss and same_side and light.flags & counted == 0:
            gloss = glossy_value(lobes, arrival.direction, density)
        if max_component(arrival.weight * (diffuse + gloss)) > 0.0:
            arrival.weight /= odds
            push(walk, stack, shadow_ray(job, ray, surface, light, arrival, diffuse, gloss, cosine > 0.0))


def glossy_value(lobes: Bsdf, light: Vec3, light_density: float) -> Vec3:
    """The rough lobes' value, each less the share that its own rays find."""
    total = Vec3(0.0)
    if is_glossy(lobes):
        value, density = eval_base(lobes, light)
        total += value * power_heuristic(light_density, density)
    if uses(LAYERS) and is_rough(lobes.coat_facets):
        coat, density = eval_coat(lobes, light)
        total += coat * power_heuristic(light_density, density)
    return total


def shadow_ray(
    job: TraceJob,
    ray: Ray,
    surface: Surface,
    light: Light,
    arrival: LightSample,
    diffuse: Vec3,
    gloss: Vec3,
    near_side: bool,
) -> Ray:
    shadow = copy(ray)
    spawn_ray(surface, shadow, surface.normal if near_side else -surface.normal)
    shadow.direction, shadow.reach = arrival.direction, arrival.distance - 2.0 * surface.clearance
    is_point = arrival.density == 0.0 and (light.kind == LAMP or light.kind == SUN)
    if near_side and surface.gap_side <= 0:
        grazing = clamp(1.0 - dot(arrival.direction, surface.normal) / GRAZING, 0.0, 1.0)
        shadow.origin += surface.normal * (surface.bulge * grazing if light.kind <= SUN else 0.0)
    shadow.weight = ray.weight * arrival.weight * (diffuse + gloss) * radiance_scale(job.world, shadow)
    shadow.flags |= SHADOW
    # Photons give no highlights, and no ray can find a point, so that light has no other way through a solid.
    shadow.density = average(gloss) / max(average(diffuse + gloss), TINY) if is_point and not is_indirect(ray) else 0.0
    if uses(DETERMINISTIC) and light.flags & FOCUSED != 0:
        shadow.density = 1.0
    return shadow
