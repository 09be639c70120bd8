"""Reads the stored light at a diffuse surface."""

from math import sqrt

from pellucid.dsl.intrinsics import maximum, minimum, uses
from pellucid.dsl.language import Vec3
from pellucid.kernel.cache.hash_grid import FLAT, Patch, level_of, main_axis, patch_at, wanted_size
from pellucid.kernel.cache.irradiance_cache import cached_light
from pellucid.kernel.cache.photon_map import photon_light
from pellucid.kernel.features import DETERMINISTIC, LAYERS
from pellucid.kernel.integrator.branch import traced_share
from pellucid.kernel.integrator.ray import Ray
from pellucid.kernel.integrator.state import PathState, TraceJob
from pellucid.kernel.integrator.surface import Surface
from pellucid.kernel.integrator.volume import radiance_scale
from pellucid.kernel.light.environment import EnvironmentMap, environment_irradiance, eval_environment
from pellucid.kernel.material.bsdf import Bsdf, diffuse_albedo
from pellucid.kernel.material.optics import reflect
from pellucid.kernel.math.functions import TINY, average, clamp, dot, max_component, mix

WIDEST_CELL = 32.0  # Times the width for the direct view. Curved glass shrinks what is seen in it.
LEAST_SUPPORT = 96.0  # Samples. A surface with fewer traces its own light.
FLAT_COSINE, FLAT_TURN = 0.9995, 0.003  # Shading normals stay this near the plane's, and turn this little over a cell.


def untraced_gloss(bsdf: Bsdf) -> Vec3:
    """The albedo of the glossy lobes, as far as a deterministic tree does not follow them."""
    rest = bsdf.specular_albedo * (1.0 - traced_share(bsdf.ggx.alpha_x) if bsdf.glass == 0.0 else 0.0)
    return rest + bsdf.coat_albedo * (1.0 - traced_share(bsdf.coat_ggx.alpha_x)) if uses(LAYERS) else rest


def place_in_cache(job: TraceJob, ray: Ray, surface: Surface) -> tuple[Patch, int]:
    """The level follows the ray's footprint."""
    direct = wanted_size(job.cache.grid, surface.point)
    slant = sqrt(max(-dot(ray.direction, surface.normal), 0.02))
    size = abs(ray.width + ray.spread * surface.distance) * job.cache.cell_pixels / slant
    size = clamp(size, direct, WIDEST_CELL * direct)
    is_flat = dot(surface.shading, surface.normal) > FLAT_COSINE and abs(surface.curvature) * size < FLAT_TURN
    patch = patch_at(surface.point, surface.normal, main_axis(surface.normal), is_flat and not uses(DETERMINISTIC))
    return patch, level_of(size)


def demodulator(job: TraceJob, surface: Surface) -> Vec3:
    """What a deterministic tree's cache divides light by, so that normals which share a cell still differ in shade."""
    environment = job.world.lights.environment
    return (
        environment_irradiance(environment, surface.shading) + 0.1 * average(environment.mean)
    ) * job.exposure + 0.05


def shade_from_cache(job: TraceJob, state: PathState, ray: Ray, surface: Surface, bsdf: Bsdf) -> bool:
    """Adds the stored light. Returns whether that was all but the sharp lights' direct light, so no ray is needed."""
    albedo, deterministic, environment = diffuse_albedo(bsdf), uses(DETERMINISTIC), job.world.lights.environment
    gloss = untraced_gloss(bsdf) if deterministic else Vec3(0.0)
    if max_component(albedo + gloss) == 0.0:
        return True
    light, is_whole = Vec3(0.0), deterministic
    if job.cache.cell_pixels > 0.0:
        patch, level = place_in_cache(job, ray, surface)
        if deterministic or patch.kind & FLAT != 0 or job.cache.has_caustics:
            gathered, light, support = cached_light(job.cache, patch, level)
            if deterministic:
                light = (
                    gathered * demodulator(job, surface)
                    if support > 0.0
                    else environment_irradiance(environment, surface.shading)
                )
            elif support >= LEAST_SUPPORT and not (uses(LAYERS) and max_component(bsdf.sheen) > 0.0):
                light, is_whole = light + gathered, True
    elif job.photons.count > 0:
        light, _ = photon_light(job.photons, surface.point, surface.normal)
    found = albedo * light
    if max_component(gloss) > 0.0:
        found += gloss * prefiltered_reflection(environment, surface, bsdf, light)
    state.radiance += ray.throughput * found * radiance_scale(job.world, ray)
    return is_whole


def prefiltered_reflection(environment: EnvironmentMap, surface: Surface, bsdf: Bsdf, light: Vec3) -> Vec3:
    """The prefiltered environment, as far as the cached light shows it unoccluded, and that light for the rest."""
    alpha, unoccluded = bsdf.ggx.alpha_x, environment_irradiance(environment, surface.shading)
    visibility = minimum(light / maximum(unoccluded, TINY), 1.0)
    direction = mix(reflect(bsdf.wo, surface.shading), surface.shading, alpha)
    return eval_environment(environment, direction, 2.0 * alpha) * visibility + maximum(light - unoccluded, 0.0)
