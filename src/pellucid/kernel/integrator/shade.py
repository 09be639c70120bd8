"""Emission that a ray finds, with its MIS weight: from surfaces, spherical lamps, suns and the environment."""

from pellucid.dsl.intrinsics import trailing_zeros, uses
from pellucid.dsl.language import Vec3
from pellucid.kernel.features import LIT
from pellucid.kernel.integrator.ray import (
    INDIRECT,
    LOCATING,
    OFF_COURSE,
    SHADOW,
    TURNED,
    Ray,
    has,
    in_state,
    is_deterministic,
    is_indirect,
)
from pellucid.kernel.integrator.state import PathState, TraceJob, add_radiance
from pellucid.kernel.integrator.surface import Surface
from pellucid.kernel.integrator.volume import radiance_scale
from pellucid.kernel.light.environment import band_pdf, eval_environment, within_band
from pellucid.kernel.light.records import CAUSTIC, LAMP, SHARP, SKY, Light, Lights
from pellucid.kernel.light.sampling import as_disc, cone_pdf, disc_radiance, power_heuristic, triangle_pdf
from pellucid.kernel.light.tree import pick_pmf
from pellucid.kernel.math.functions import FAR, clamp, dot, max_component, safe_sqrt


def ignores(ray: Ray, light: Light) -> bool:
    """Whether another technique counts this light for the ray's path."""
    flags = ray.flags | (CAUSTIC if in_state(ray, OFF_COURSE) and is_indirect(ray) else 0)
    return flags & light.flags & (SHARP | CAUSTIC) != 0


def last_vertex(ray: Ray) -> Vec3:
    return ray.origin - ray.direction * ray.travelled


def mis_weight(lights: Lights, ray: Ray, light: Light, light_pdf: float) -> float:
    """MIS weight of a BSDF sample that hit this light, by the power heuristic."""
    if in_state(ray, OFF_COURSE):
        return 1.0
    return power_heuristic(ray.pdf, light_pdf * pick_pmf(lights, light, last_vertex(ray)))


def background(lights: Lights, ray: Ray) -> Vec3:
    """The radiance of the environment and the suns."""
    blur = abs(ray.spread) if is_deterministic(ray) and has(ray, TURNED) else 0.0
    whole, found = eval_environment(lights.environment, ray.direction, blur), Vec3(0.0)
    for index in range(lights.distant_count):
        light = lights.all[index]
        if ignores(ray, light):
            continue
        if light.kind == SKY:
            band = lights.bands[light.band]
            radiance = within_band(band, whole)
            if uses(LIT) and ray.pdf > 0.0 and light.leaf > 0 and max_component(radiance) > 0.0:
                radiance *= mis_weight(lights, ray, light, band_pdf(lights.environment, band, ray.direction))
            found += radiance
        elif has(ray, TURNED):
            found += disc_light(lights, ray, light, ray.t_max)
    return found


def disc_light(lights: Lights, ray: Ray, light: Light, t_max: float) -> Vec3:
    """The radiance of a sun or a lamp, if the ray hits it within `t_max`."""
    axis, distance, illuminance, opening = as_disc(light, last_vertex(ray))
    drop = 0.5 * dot(ray.direction - axis, ray.direction - axis)
    if not drop < opening:
        return Vec3(0.0)
    if light.kind == LAMP:
        depth = safe_sqrt(light.radius * light.radius - distance * distance * drop * (2.0 - drop))
        if not 0.0 <= distance * (1.0 - drop) - depth - ray.travelled < t_max:
            return Vec3(0.0)
    weight = mis_weight(lights, ray, light, cone_pdf(opening)) if ray.pdf > 0.0 else 1.0
    return disc_radiance(illuminance, opening) * weight


def shade_lamps(job: TraceJob, state: PathState, ray: Ray, t_max: float) -> None:
    """Adds the lamps that a ray passes through. They cast no shadows, and the camera does not see them."""
    lights, found, node = job.world.lights, Vec3(0.0), 1
    if lights.spheres.leaves == 0 or ray.flags & (TURNED | SHADOW | LOCATING) != TURNED:
        return
    while True:
        bounds = lights.spheres.nodes[node]
        offset = bounds.centre - ray.origin
        offset -= ray.direction * clamp(dot(offset, ray.direction), 0.0, t_max)
        if dot(offset, offset) <= bounds.radius_squared and bounds.intensity > 0.0:
            if node < lights.spheres.leaves:
                node *= 2
                continue
            if not ignores(ray, lights.all[bounds.light]):
                found += disc_light(lights, ray, lights.all[bounds.light], t_max)
        node = (node + 1) >> trailing_zeros(node + 1)  # The next subtree, with no stack.
        if node == 1:
            break
    add_radiance(job, state, ray, ray.throughput * found * (radiance_scale(job.world, ray) if t_max < FAR else 1.0))


def emission_of(surface: Surface) -> Vec3:
    params = surface.params
    return (
        (params.base_color if params.unlit else params.emission) if surface.front or params.double_sided else Vec3(0.0)
    )


def shade_emitter(job: TraceJob, state: PathState, ray: Ray, surface: Surface) -> None:
    """Adds the surface's own light."""
    world, radiance = job.world, emission_of(surface)
    if max_component(radiance) == 0.0:
        return
    part = world.parts[surface.part]
    if uses(LIT) and part.is_light and (ray.pdf > 0.0 or has(ray, SHARP | INDIRECT)):
        light = world.lights.all[world.lights.of_faces[part.lights + surface.face]]
        if ignores(ray, light):
            return
        distance, cosine = ray.travelled + surface.distance, dot(ray.direction, surface.normal)
        radiance *= mis_weight(world.lights, ray, light, triangle_pdf(surface.twice_area, distance, cosine))
    add_radiance(job, state, ray, ray.throughput * radiance * radiance_scale(world, ray))
