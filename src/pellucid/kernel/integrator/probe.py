"""The probes' integrator: a path from the camera lands on a diffuse surface, and measures its light for the cache."""

from pellucid.dsl.intrinsics import atomic_add, local_for_batch, uses
from pellucid.dsl.language import Buffer, Record, Vec3, Work, u32, u64
from pellucid.kernel.cache.hash_grid import FLAT, MISSING
from pellucid.kernel.cache.irradiance_cache import CAUSTIC_LAYER, DIRECT_LAYER, INDIRECT_LAYER, add_sample, open_cell
from pellucid.kernel.cache.photon_map import photon_light
from pellucid.kernel.features import DETERMINISTIC
from pellucid.kernel.geometry.traversal import Hit
from pellucid.kernel.integrator.branch import branch
from pellucid.kernel.integrator.cache_lookup import demodulator, place_in_cache, untraced_gloss
from pellucid.kernel.integrator.cast import cast_camera_ray
from pellucid.kernel.integrator.loop import run_paths
from pellucid.kernel.integrator.ray import ACROSS_GAP, BLURRED, INDIRECT, REFLECTED, TURNED, Ray
from pellucid.kernel.integrator.shade import background, shade_emitter, shade_lamps
from pellucid.kernel.integrator.shadow import ALL_AND_RAY, SHARP_ONLY, SOFT_AND_RAY, sample_lights
from pellucid.kernel.integrator.state import PIXEL, STACK_SIZE, PathState, TraceJob, add_radiance, is_indirect_light
from pellucid.kernel.integrator.surface import Surface
from pellucid.kernel.integrator.trace import stops_here, trace
from pellucid.kernel.integrator.volume import radiance_scale
from pellucid.kernel.light.records import SHARP
from pellucid.kernel.material.bsdf import Bsdf, diffuse_albedo, make_white
from pellucid.kernel.math.functions import TINY, average, is_finite
from pellucid.kernel.math.sampler import Sampler, choose, sample_2d

TILE_SIDE = 16  # Probes. `even_bits` counts this far.
PROBE_SEED = 0x51ED270B
SEEKING = -2  # The cell of a probe that has not yet landed.


class ProbeJob(Record):
    trace: TraceJob
    first_index: u32
    tiles_across: int  # A launch is a grid of square tiles that covers the picture.
    tiles_down: int


class ProbePath(Record):
    state: PathState
    direct: Vec3
    cell: int
    indirect: Vec3
    demodulator: Vec3  # What its light is divided by.


def trace_probes(job: ProbeJob, work: Work) -> None:
    paths, stacks = local_for_batch(ProbePath, 1), local_for_batch(Ray, STACK_SIZE)
    rays = run_paths(job, job.trace.world.bvh, work, paths, stacks, STACK_SIZE, start, hit, finish)
    atomic_add(job.trace.rays, 0, u64(rays))


def start(job: ProbeJob, path: ProbePath, stack: Buffer[Ray]) -> None:
    """Each tile is swept in Morton order, so near probes take near samples of one sequence."""
    shared, state = job.trace, path.state
    tile = state.item // (TILE_SIDE * TILE_SIDE)
    state.sampler, path.cell = Sampler(shared.seed ^ PROBE_SEED, job.first_index + u32(state.item)), SEEKING
    x, y = sample_2d(state.sampler, PIXEL)
    x = (tile % job.tiles_across + (even_bits(state.item) + x) / TILE_SIDE) * (shared.width / job.tiles_across)
    y = (tile // job.tiles_across + (even_bits(state.item >> 1) + y) / TILE_SIDE) * (shared.view_count / job.tiles_down)
    view = min(int(y), shared.view_count - 1)
    cast_camera_ray(shared, state, stack, shared.views[view], x, (y - view) * shared.height)


def even_bits(x: int) -> int:
    """Bits 0, 2, 4 and 6, side by side."""
    return x & 1 | x >> 1 & 2 | x >> 2 & 4 | x >> 3 & 8


def hit(job: ProbeJob, path: ProbePath, stack: Buffer[Ray], ray: Ray, found: Hit) -> None:
    """Keeps direct and indirect light apart, since they are filtered apart."""
    is_seeking, is_bounced = path.cell == SEEKING, is_indirect_light(ray)
    path.state.radiance = path.indirect if is_bounced else path.direct
    trace(job, path, stack, ray, found, shade_miss, shade_hit)
    if is_seeking:
        path.direct, path.indirect = Vec3(0.0), Vec3(0.0)
    elif is_bounced:
        path.indirect = path.state.radiance
    else:
        path.direct = path.state.radiance


def finish(job: ProbeJob, path: ProbePath) -> None:
    if path.cell >= 0 and is_finite(path.direct + path.indirect):
        for layer in range(DIRECT_LAYER, INDIRECT_LAYER + 1):
            light = path.direct if layer == DIRECT_LAYER else path.indirect
            add_sample(job.trace.cache, path.cell, layer, light * path.state.ior_squared / path.demodulator, 0.0)


def shade_miss(job: ProbeJob, path: ProbePath, ray: Ray) -> None:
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
    lighting = ALL_AND_RAY
    if path.cell == SEEKING:
        lighting = SOFT_AND_RAY if land(shared, path, ray, surface, bsdf) else SHARP_ONLY
    branch(shared, state, stack, ray, surface, bsdf, lighting != SHARP_ONLY, SHARP if lighting == SOFT_AND_RAY else 0)
    if path.cell >= 0:
        sample_lights(shared, state, stack, ray, surface, bsdf, lighting)


def land(job: TraceJob, path: ProbePath, ray: Ray, surface: Surface, bsdf: Bsdf) -> bool:
    """Decides whether a probe stops here. If so, it goes on as the first ray of a white surface, or not at all."""
    diffuse = average(diffuse_albedo(bsdf) + (untraced_gloss(bsdf) if uses(DETERMINISTIC) else Vec3(0.0)))
    stops, ray.choice = choose(
        ray.choice, diffuse / (diffuse + min(average(bsdf.specular_albedo), diffuse) + bsdf.glass + TINY)
    )
    if not stops:
        return False
    patch, level = place_in_cache(job, ray, surface)
    gathers = uses(DETERMINISTIC) or patch.kind & FLAT != 0
    slot = open_cell(job.cache, patch, level) if gathers or job.cache.has_caustics else MISSING
    if slot != MISSING and job.cache.has_caustics:
        light, variance = photon_light(job.photons, surface.point, surface.normal)
        add_sample(job.cache, slot, CAUSTIC_LAYER, light, variance * job.photons.readers)
    make_white(bsdf)
    path.cell, path.state.ior_squared = slot if gathers else MISSING, 1.0 / radiance_scale(job.world, ray)
    path.demodulator = demodulator(job, surface) if uses(DETERMINISTIC) else Vec3(1.0)
    ray.throughput = Vec3(float(path.cell != MISSING))
    ray.flags = ray.flags & ACROSS_GAP | INDIRECT | TURNED | REFLECTED | BLURRED
    return True
