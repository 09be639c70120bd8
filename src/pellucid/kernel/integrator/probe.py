"""Probes: camera paths that stop at a diffuse surface and estimate its irradiance, for the caches and the survey."""

from pellucid.dsl.intrinsics import atomic_add, local_for_batch, uses
from pellucid.dsl.language import Buffer, Record, Vec3, Work, u32, u64
from pellucid.kernel.cache.hash_grid import MISSING, insert, size_of
from pellucid.kernel.cache.irradiance_cache import add_irradiance
from pellucid.kernel.cache.light_pyramid import (
    SHARP_LAYER,
    SMOOTH_LAYER,
    add_near_hit,
    add_photon_noise,
    add_sample,
    open_cell,
)
from pellucid.kernel.cache.photon_map import photon_light
from pellucid.kernel.features import DETERMINISTIC
from pellucid.kernel.geometry.traversal import Hit
from pellucid.kernel.integrator.branch import branch
from pellucid.kernel.integrator.cache_lookup import (
    add_coarse_photons,
    demodulator,
    gathers_in_pyramid,
    place_in_cache,
    place_in_pyramid,
    reads_cache,
    shade_from_cache,
    untraced_gloss,
)
from pellucid.kernel.integrator.cast import cast_camera_ray
from pellucid.kernel.integrator.loop import run_paths
from pellucid.kernel.integrator.ray import ACROSS_GAP, BLURRED, INDIRECT, REFLECTED, SHADOW, TURNED, Ray, has
from pellucid.kernel.integrator.shade import background, shade_emitter, shade_lamps
from pellucid.kernel.integrator.shadow import DIFFUSE_RAY, FULL_LIGHTING, SHARP_SAMPLES, SOFT_SAMPLES, sample_lights
from pellucid.kernel.integrator.state import PIXEL, STACK_SIZE, PathState, TraceJob, add_radiance, is_indirect_light
from pellucid.kernel.integrator.surface import Surface
from pellucid.kernel.integrator.trace import stops_here, trace
from pellucid.kernel.integrator.volume import radiance_scale
from pellucid.kernel.light.records import SHARP
from pellucid.kernel.material.bsdf import Bsdf, diffuse_albedo, make_white
from pellucid.kernel.math.functions import TINY, average, dot, is_finite, mix, normalized
from pellucid.kernel.math.sampler import Sampler, choose, sample_2d

TILE_SIDE = 16  # Probes along a tile's side. `even_bits` decodes only four bits.
NEAR_CELLS = 4.0  # Geometry within so many of the pyramid's cells casts shadows that it would blur.
PROBE_SEED = 0x51ED270B

# What probes are for. They land on the surfaces that the camera's tree sees or, for the cache, one bounce later.
FOR_SURVEY, FOR_PYRAMID, FOR_CACHE = 0, 1, 2


class Reading(Record):
    """What a probe of a survey found."""

    point: Vec3
    level: float  # Irradiance over π.
    has_landed: bool


class ProbeJob(Record):
    trace: TraceJob
    readings: Buffer[Reading]
    purpose: int
    first_index: u32
    tiles_across: int  # A launch is a grid of square tiles that covers the picture.
    tiles_down: int
    margin: float  # How far that grid reaches beyond the picture, as a share of its shorter side.


class ProbePath(Record):
    state: PathState
    direct: Vec3
    slot: int  # Of its cell.
    indirect: Vec3
    near: float  # A hit of its diffuse ray within this distance marks nearby geometry. 0 once that ray is traced.
    demodulator: Vec3  # What its light is divided by.
    crowding: float  # The density of probes in solid angle, relative to the picture's centre.
    has_landed: bool
    has_near_hit: bool


def trace_probes(job: ProbeJob, work: Work) -> None:
    paths, stacks = local_for_batch(ProbePath, 1), local_for_batch(Ray, STACK_SIZE)
    rays = run_paths(job, job.trace.world.bvh, work, paths, stacks, STACK_SIZE, start, hit, finish)
    atomic_add(job.trace.rays, 0, u64(rays))


def start(job: ProbeJob, path: ProbePath, stack: Buffer[Ray]) -> None:
    """Each tile is swept in Morton order, so near probes take near samples of one sequence."""
    shared, state = job.trace, path.state
    tile = state.item // (TILE_SIDE * TILE_SIDE)
    state.sampler = Sampler(shared.seed ^ PROBE_SEED + u32(job.purpose), job.first_index + u32(state.item))
    path.slot, path.near, path.has_landed, path.has_near_hit = MISSING, 0.0, False, False
    x, y = sample_2d(state.sampler, PIXEL)
    x = (tile % job.tiles_across + (even_bits(state.item) + x) / TILE_SIDE) / job.tiles_across
    y = (tile // job.tiles_across + (even_bits(state.item >> 1) + y) / TILE_SIDE) * (shared.view_count / job.tiles_down)
    state.view, margin = min(int(y), shared.view_count - 1), job.margin * min(shared.width, shared.height)
    x, y = mix(-margin, shared.width + margin, x), mix(-margin, shared.height + margin, y - state.view)
    cast_camera_ray(shared, state, stack, x, y)
    cosine = dot(stack[0].direction, normalized(shared.views[state.view].forward))
    path.crowding = 1.0 / (cosine * cosine * cosine)


def even_bits(x: int) -> int:
    """Morton decoding: packs bits 0, 2, 4 and 6 together."""
    return x & 1 | x >> 1 & 2 | x >> 2 & 4 | x >> 3 & 8


def hit(job: ProbeJob, path: ProbePath, stack: Buffer[Ray], ray: Ray, found: Hit) -> None:
    """Keeps direct and indirect light apart, since they are filtered apart."""
    if path.near > 0.0 and not has(ray, SHADOW):
        path.has_near_hit, path.near = found.distance < path.near, 0.0
    had_landed, is_bounced = path.has_landed, is_indirect_light(ray)
    path.state.radiance = path.indirect if is_bounced else path.direct
    trace(job, path, stack, ray, found, shade_miss, shade_hit)
    if not had_landed:
        path.direct, path.indirect = path.state.radiance, Vec3(0.0)
    elif is_bounced:
        path.indirect = path.state.radiance
    else:
        path.direct = path.state.radiance


def finish(job: ProbeJob, path: ProbePath) -> None:
    shared, ior_squared = job.trace, path.state.ior_squared
    if not (path.has_landed and is_finite(path.direct + path.indirect)):
        return
    if job.purpose == FOR_SURVEY:
        job.readings[path.state.item].level = average(path.direct + path.indirect)
    elif path.slot != MISSING and job.purpose == FOR_CACHE:
        add_irradiance(shared.cache, path.slot, (path.direct + path.indirect) * ior_squared, path.has_near_hit)
    elif path.slot != MISSING and not uses(DETERMINISTIC):
        add_sample(shared.pyramid, path.slot, SMOOTH_LAYER, (path.direct + path.indirect) * ior_squared)
        if path.has_near_hit:
            add_near_hit(shared.pyramid, path.slot)
    elif path.slot != MISSING:
        for layer in range(SHARP_LAYER, SMOOTH_LAYER + 1):
            light = path.direct if layer == SHARP_LAYER else path.indirect
            add_sample(shared.pyramid, path.slot, layer, light * ior_squared / path.demodulator)


def shade_miss(job: ProbeJob, path: ProbePath, ray: Ray) -> None:
    if path.has_landed:
        shade_lamps(job.trace, path.state, ray, ray.t_max)
        add_radiance(job.trace, path.state, ray, ray.throughput * background(job.trace.world.lights, ray))


def shade_hit(
    job: ProbeJob, path: ProbePath, stack: Buffer[Ray], ray: Ray, surface: Surface, bsdf: Bsdf, opacity: float
) -> None:
    shared, state = job.trace, path.state
    shade_lamps(shared, state, ray, surface.distance)
    if not stops_here(shared, state, stack, ray, surface, bsdf, opacity):
        return
    shade_emitter(shared, state, ray, surface)
    if surface.params.unlit:
        return
    lighting = FULL_LIGHTING
    if not path.has_landed:
        lighting = land(job, path, ray, surface, bsdf)
    elif job.purpose == FOR_PYRAMID:
        lighting = shade_from_cache(shared, state, ray, surface, bsdf)
    if not uses(DETERMINISTIC) and job.purpose == FOR_CACHE and path.has_landed:
        add_coarse_photons(shared, state, ray, surface, bsdf)
    ignored = SHARP if lighting & SHARP_SAMPLES == 0 else 0
    branch(shared, state, stack, ray, surface, bsdf, lighting & DIFFUSE_RAY != 0, ignored)
    if path.has_landed:
        sample_lights(shared, state, stack, ray, surface, bsdf, lighting)


def land(job: ProbeJob, path: ProbePath, ray: Ray, surface: Surface, bsdf: Bsdf) -> int:
    """Decides whether a probe measures this surface, and returns the `lighting` bits for the hit.

    If it does, the BSDF becomes white Lambertian and the throughput 1, so the rest of the path estimates irradiance
    over π.
    """
    shared, lighting = job.trace, FULL_LIGHTING
    diffuse = average(diffuse_albedo(bsdf) + (untraced_gloss(bsdf) if uses(DETERMINISTIC) else Vec3(0.0)))
    if not uses(DETERMINISTIC) and job.purpose == FOR_CACHE:
        if not reads_cache(shared, ray, bsdf):
            ray.throughput /= max(average(ray.throughput), TINY)  # Keeps roulette from ending a probe on a dark path.
            return DIFFUSE_RAY | SHARP_SAMPLES
        key, path.near = place_in_cache(shared, ray, surface)
        path.slot, _ = insert(shared.cache.grid, key)
    else:
        lands, ray.choice = choose(
            ray.choice, diffuse / (diffuse + min(average(bsdf.specular_albedo), diffuse) + bsdf.glass + TINY)
        )
        if not lands:
            return 0
        if job.purpose == FOR_SURVEY:
            job.readings[path.state.item] = Reading(surface.point, 0.0, True)
        else:
            lighting = land_in_pyramid(shared, path, ray, surface, bsdf)
    make_white(bsdf)
    path.has_landed, path.state.ior_squared = True, 1.0 / radiance_scale(shared.world, ray)
    path.state.radiance = Vec3(0.0)
    ray.throughput, ray.flags = Vec3(1.0), ray.flags & ACROSS_GAP | INDIRECT | TURNED | REFLECTED | BLURRED
    return lighting


def land_in_pyramid(job: TraceJob, path: ProbePath, ray: Ray, surface: Surface, bsdf: Bsdf) -> int:
    """Adds the photon estimate to the probe's cell. Returns the lighting to gather, if camera rays would read it."""
    gathers = gathers_in_pyramid(job, ray, surface, bsdf)
    if not (gathers or job.pyramid.has_photons):
        return 0
    patch, level = place_in_pyramid(job, path.state, ray, surface)
    slot = open_cell(job.pyramid, patch, level)
    if uses(DETERMINISTIC):
        path.demodulator = demodulator(job, surface)
    elif slot != MISSING and job.pyramid.has_photons:
        light, variance = photon_light(job.photons, surface.point, surface.normal)
        add_sample(job.pyramid, slot, SHARP_LAYER, light)
        add_photon_noise(job.pyramid, slot, variance * path.crowding)
    path.slot, path.near = slot if gathers else MISSING, NEAR_CELLS * size_of(level)
    return SOFT_SAMPLES | DIFFUSE_RAY if gathers else 0
