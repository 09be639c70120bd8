"""The matte surfaces at the leaves of the tree, where probes and photons leave light and samples pick it up."""

from math import sqrt

from pellucid.dsl.intrinsics import maximum, minimum, uses
from pellucid.dsl.language import Vec3
from pellucid.kernel.cache.hash_grid import FLAT, MISSING, Patch, level_of, main_axis, patch_at, wanted_size
from pellucid.kernel.cache.irradiance_cache import BOUNCED, CAUSTIC, DIRECT, add_sample, cached_light, open_cell
from pellucid.kernel.cache.photon_map import deposit, photon_light
from pellucid.kernel.features import DETERMINISTIC, LAYERS
from pellucid.kernel.integrator.ray import ACROSS_GAP, BLURRED, INDIRECT, REFLECTED, TURNED, Ray
from pellucid.kernel.integrator.shade import radiance_scale
from pellucid.kernel.integrator.state import PathState, TraceJob
from pellucid.kernel.integrator.surface import Surface
from pellucid.kernel.light.environment import environment_irradiance, eval_environment
from pellucid.kernel.material.bsdf import Bsdf, diffuse_albedo, make_white
from pellucid.kernel.material.optics import reflect
from pellucid.kernel.math.functions import TINY, average, clamp, dot, is_finite, max_component, mix
from pellucid.kernel.math.sampler import choose

WIDEST_CELL = 32.0  # Times the width for the direct view. Curved glass shrinks what is seen in it.
LEAST_SUPPORT = 96.0  # Samples. A surface with fewer traces its own light.
FLAT_COSINE, FLAT_TURN = 0.9995, 0.003  # Shading normals stay this near the plane's, and turn this little over a cell.
SHARPEST_UNTRACED, ROUGHEST_TRACED = 0.15, 0.35  # Between these roughnesses, a fixed tree fades its reflected ray.


def traced_share(alpha: float) -> float:
    """How much of an opaque lobe a fixed tree follows as a mirror ray. The rest sees the blurred sky."""
    return clamp((ROUGHEST_TRACED - sqrt(alpha)) / (ROUGHEST_TRACED - SHARPEST_UNTRACED), 0.0, 1.0)


def untraced(lobes: Bsdf) -> Vec3:
    rest = lobes.glossy * (1.0 - traced_share(lobes.facets.along) if lobes.glass == 0.0 else 0.0)
    return rest + lobes.coat_total * (1.0 - traced_share(lobes.coat_facets.along)) if uses(LAYERS) else rest


def place_in_cache(job: TraceJob, ray: Ray, surface: Surface) -> tuple[Patch, int]:
    cache = job.cache
    direct = wanted_size(cache.grid, surface.point)
    slant = sqrt(max(-dot(ray.direction, surface.normal), 0.02))
    size = clamp(
        abs(ray.width + ray.spread * surface.distance) * cache.cell_pixels / slant, direct, WIDEST_CELL * direct
    )
    is_flat = dot(surface.shading, surface.normal) > FLAT_COSINE and abs(surface.curvature) * size < FLAT_TURN
    return patch_at(
        surface.point, surface.normal, main_axis(surface.normal), is_flat and not uses(DETERMINISTIC)
    ), level_of(size)


def open_sky(job: TraceJob, surface: Surface) -> Vec3:
    """What a fixed tree's cache divides light by, so that normals which share a cell still differ in shade."""
    sky = job.world.sky
    return (environment_irradiance(sky, surface.shading) + 0.1 * average(sky.mean)) * job.cache.grid.exposure + 0.05


def light_leaf(job: TraceJob, walk: PathState, ray: Ray, surface: Surface, lobes: Bsdf) -> bool:
    """Collects stored light. Returns whether that was all but the sharp lights' direct light, so no ray is needed."""
    color, fixed = diffuse_albedo(lobes), uses(DETERMINISTIC)
    glossy = untraced(lobes) if fixed else Vec3(0.0)
    if max_component(color + glossy) == 0.0:
        return True
    light, is_whole = Vec3(0.0), fixed
    if job.cache.cell_pixels > 0.0:
        patch, level = place_in_cache(job, ray, surface)
        if fixed or patch.kind & FLAT != 0 or job.cache.has_caustics:
            gathered, light, support = cached_light(job.cache, patch, level)
            if fixed:
                light = (
                    gathered * open_sky(job, surface)
                    if support > 0.0
                    else environment_irradiance(job.world.sky, surface.shading)
                )
            elif support >= LEAST_SUPPORT and not (uses(LAYERS) and max_component(lobes.sheen) > 0.0):
                light, is_whole = light + gathered, True
    elif job.photons.count > 0:
        light, _ = photon_light(job.photons, surface.point, surface.normal)
    found = color * light
    if max_component(glossy) > 0.0:
        found += glossy * blurred_reflection(job, surface, lobes, light)
    walk.radiance += ray.weight * found * radiance_scale(job.world, ray)
    return is_whole


def blurred_reflection(job: TraceJob, surface: Surface, lobes: Bsdf, light: Vec3) -> Vec3:
    """The blurred sky, as far as the cached light says that it is open, and that light for the rest."""
    sky, alpha = job.world.sky, lobes.facets.along
    unshaded = environment_irradiance(sky, surface.shading)
    openness = minimum(light / maximum(unshaded, TINY), 1.0)
    direction = mix(reflect(lobes.view, surface.shading), surface.shading, alpha)
    return eval_environment(sky, direction, 2.0 * alpha) * openness + maximum(light - unshaded, 0.0)


def land_probe(job: TraceJob, walk: PathState, ray: Ray, surface: Surface, lobes: Bsdf) -> bool:
    """Decides whether a probe stops here. If so, it goes on as the first ray of a white surface, or not at all."""
    matte = average(diffuse_albedo(lobes) + (untraced(lobes) if uses(DETERMINISTIC) else Vec3(0.0)))
    share = matte / (matte + min(average(lobes.glossy), matte) + lobes.glass + TINY)
    stops, ray.choice = choose(ray.choice, share)
    if not stops:
        return False
    patch, level = place_in_cache(job, ray, surface)
    gathers = uses(DETERMINISTIC) or patch.kind & FLAT != 0
    slot = open_cell(job.cache, patch, level) if gathers or job.cache.has_caustics else MISSING
    if slot != MISSING and job.cache.has_caustics:
        light, variance = photon_light(job.photons, surface.point, surface.normal)
        add_sample(job.cache, slot, CAUSTIC, light, variance * job.photons.readers)
    make_white(lobes)
    walk.cell, walk.radiance, walk.bounced = slot if gathers else MISSING, Vec3(0.0), Vec3(0.0)
    walk.index_squared = 1.0 / radiance_scale(job.world, ray)
    walk.flux = open_sky(job, surface) if uses(DETERMINISTIC) else Vec3(1.0)
    ray.weight = Vec3(float(walk.cell != MISSING))
    ray.flags = ray.flags & ACROSS_GAP | INDIRECT | TURNED | REFLECTED | BLURRED
    return True


def finish_probe(job: TraceJob, walk: PathState) -> None:
    if walk.cell >= 0 and is_finite(walk.radiance + walk.bounced):
        for layer in range(DIRECT, BOUNCED + 1):
            light = walk.radiance if layer == DIRECT else walk.bounced
            add_sample(job.cache, walk.cell, layer, light * walk.index_squared / walk.flux, 0.0)


def land_photon(job: TraceJob, walk: PathState, ray: Ray, surface: Surface, lobes: Bsdf) -> None:
    if max_component(diffuse_albedo(lobes)) > 0.0:
        # The surface is lit as its shading normal says, within reason.
        tilt = min(dot(lobes.view, surface.shading) / max(dot(lobes.view, surface.normal), TINY), 3.0)
        flux = walk.flux * ray.weight * tilt
        if is_finite(flux):
            deposit(job.photons, surface.point, surface.normal, flux)
