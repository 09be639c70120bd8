"""Shades diffuse surfaces from stored light: the light pyramid, the irradiance cache and the photon maps."""

from pellucid.dsl.intrinsics import assign, maximum, minimum, uses
from pellucid.dsl.language import Vec3
from pellucid.kernel.cache.hash_grid import Key, Patch, key_at, level_of, main_axis, patch_at, size_of, widening_at
from pellucid.kernel.cache.irradiance_cache import cached_irradiance
from pellucid.kernel.cache.light_pyramid import Blend, filtered_light
from pellucid.kernel.cache.photon_map import photon_light
from pellucid.kernel.features import DETERMINISTIC, LAYERS
from pellucid.kernel.integrator.branch import traced_share
from pellucid.kernel.integrator.ray import DISTORTED, Ray, colored, has, is_indirect
from pellucid.kernel.integrator.shadow import FULL_LIGHTING, SHARP_SAMPLES
from pellucid.kernel.integrator.state import PathState, TraceJob, clamped
from pellucid.kernel.integrator.surface import Surface
from pellucid.kernel.integrator.volume import radiance_scale
from pellucid.kernel.light.environment import EnvironmentMap, environment_irradiance, eval_environment
from pellucid.kernel.material.bsdf import Bsdf, diffuse_albedo
from pellucid.kernel.material.optics import reflect
from pellucid.kernel.math.functions import TINY, average, clamp, dot, length, max_component, mix

# Caps a ray's footprint, in times that of a direct view. Curved glass can widen a cone without bound.
WIDEST_CELL = 32.0
LEAST_SUPPORT = 96.0  # Samples. Where the pyramid has fewer, the hit is path traced instead.


def untraced_gloss(bsdf: Bsdf) -> Vec3:
    """The share of the glossy lobes' albedo that a deterministic tree does not trace."""
    rest = bsdf.specular_albedo * (1.0 - traced_share(bsdf.ggx.alpha_x) if bsdf.glass == 0.0 else 0.0)
    return rest + bsdf.coat_albedo * (1.0 - traced_share(bsdf.coat_ggx.alpha_x)) if uses(LAYERS) else rest


def place_in_pyramid(job: TraceJob, state: PathState, ray: Ray, surface: Surface) -> tuple[Patch, int]:
    """The patch and the level at which a hit reads the pyramid. The level follows the ray cone's footprint."""
    view, widening = job.views[state.view], widening_at(-dot(ray.direction, surface.normal))
    direct = view.width + view.spread * (view.near + length(surface.point - view.eye))
    size = clamp(abs(ray.width + ray.spread * surface.distance) * widening, direct, WIDEST_CELL * direct)
    patch = patch_at(
        surface.point, surface.normal, main_axis(surface.normal), surface.is_flat and not uses(DETERMINISTIC)
    )
    return patch, level_of(size * job.pyramid.cell_pixels)


def is_lambertian(bsdf: Bsdf) -> bool:
    """Whether it has a diffuse lobe that needs only the irradiance."""
    return max_component(bsdf.diffuse) > 0.0 and not (uses(LAYERS) and max_component(bsdf.sheen) > 0.0)


def reads_cache(job: TraceJob, ray: Ray, bsdf: Bsdf) -> bool:
    """Whether the irradiance cache serves a hit."""
    return job.cache.cell_angle > 0.0 and is_indirect(ray) and is_lambertian(bsdf)


def place_in_cache(job: TraceJob, ray: Ray, surface: Surface) -> tuple[Key, float]:
    """The key of a hit's cell in the irradiance cache, and the cell's width."""
    level = level_of((ray.travelled + surface.distance) * job.cache.cell_angle)
    patch = patch_at(surface.point, surface.normal, main_axis(surface.normal), surface.is_flat)
    return key_at(patch, level), size_of(level)


def demodulator(job: TraceJob, surface: Surface) -> Vec3:
    """About the unoccluded irradiance at the shading normal.

    A deterministic tree's pyramid stores light divided by this, so that shading within a cell still follows the normal.
    """
    environment = job.world.lights.environment
    return (
        environment_irradiance(environment, surface.shading) + 0.1 * average(environment.mean)
    ) * job.exposure + 0.05


def gathers_in_pyramid(job: TraceJob, ray: Ray, surface: Surface, bsdf: Bsdf) -> bool:
    """Whether a hit of the camera's tree may take its soft light from the pyramid. Most rays of a tree end so."""
    return uses(DETERMINISTIC) or (
        (has(ray, DISTORTED) or job.policy.is_undenoised) and surface.is_flat and is_lambertian(bsdf)
    )


def shade_from_cache(job: TraceJob, state: PathState, ray: Ray, surface: Surface, bsdf: Bsdf) -> int:
    """Adds an indirect ray's cached light or else its photons. Returns what lighting the diffuse lobe still needs."""
    if uses(DETERMINISTIC):
        return FULL_LIGHTING
    if reads_cache(job, ray, bsdf):
        key, _ = place_in_cache(job, ray, surface)
        light, is_trusted = cached_irradiance(job.cache, key)
        if is_trusted:
            add_stored(job, state, ray, bsdf.diffuse * light)
            return 0
    if is_indirect(ray):
        add_coarse_photons(job, state, ray, surface, bsdf)
    return FULL_LIGHTING


def add_coarse_photons(job: TraceJob, state: PathState, ray: Ray, surface: Surface, bsdf: Bsdf) -> None:
    if job.coarse_photons.count > 0 and max_component(diffuse_albedo(bsdf)) > 0.0:
        light, _ = photon_light(job.coarse_photons, surface.point, surface.normal)
        radiance = ray.throughput * diffuse_albedo(bsdf) * light * radiance_scale(job.world, ray)
        state.radiance += colored(ray, clamped(job, radiance))


def shade_from_stores(job: TraceJob, state: PathState, ray: Ray, surface: Surface, bsdf: Bsdf) -> int:
    """Adds all the stored light that serves a hit. Returns what lighting the diffuse lobe still needs."""
    albedo, environment, lighting = diffuse_albedo(bsdf), job.world.lights.environment, FULL_LIGHTING
    gloss = untraced_gloss(bsdf) if uses(DETERMINISTIC) else Vec3(0.0)
    if max_component(albedo + gloss) == 0.0:
        return 0
    if not is_indirect(ray):
        found, gathers = Blend(), gathers_in_pyramid(job, ray, surface, bsdf)
        if job.pyramid.cell_pixels > 0.0 and (gathers or job.pyramid.has_photons):
            patch, level = place_in_pyramid(job, state, ray, surface)
            assign(found, filtered_light(job.pyramid, patch, level))
        elif not uses(DETERMINISTIC) and job.photons.count > 0:
            found.sharp, _ = photon_light(job.photons, surface.point, surface.normal)
        light = found.sharp
        if uses(DETERMINISTIC) or (
            gathers and found.support >= LEAST_SUPPORT and (has(ray, DISTORTED) or found.is_open)
        ):
            light, lighting = light + found.smooth, SHARP_SAMPLES
        if uses(DETERMINISTIC):
            light = (
                light * demodulator(job, surface)
                if found.cover > 0.0
                else environment_irradiance(environment, surface.shading)
            )
        radiance = albedo * light
        if max_component(gloss) > 0.0:
            radiance += gloss * prefiltered_reflection(environment, surface, bsdf, light)
        add_stored(job, state, ray, radiance)
    return shade_from_cache(job, state, ray, surface, bsdf) if lighting == FULL_LIGHTING else lighting


def add_stored(job: TraceJob, state: PathState, ray: Ray, radiance: Vec3) -> None:
    state.radiance += colored(ray, ray.throughput * radiance * radiance_scale(job.world, ray))


def prefiltered_reflection(environment: EnvironmentMap, surface: Surface, bsdf: Bsdf, light: Vec3) -> Vec3:
    """Glossy reflection of the prefiltered environment, with occlusion estimated from the cached irradiance.

    Cached light beyond what the unoccluded environment gives is added as if it came from all directions.
    """
    alpha, unoccluded = bsdf.ggx.alpha_x, environment_irradiance(environment, surface.shading)
    visibility = minimum(light / maximum(unoccluded, TINY), 1.0)
    direction = mix(reflect(bsdf.wo, surface.shading), surface.shading, alpha)
    return eval_environment(environment, direction, 2.0 * alpha) * visibility + maximum(light - unoccluded, 0.0)
