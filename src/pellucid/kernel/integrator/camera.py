"""The camera's integrator: one sample of a pixel, with the denoiser's guides."""

from pellucid.dsl.intrinsics import atomic_add, local_for_batch, minimum, uses
from pellucid.dsl.language import Buffer, Record, Table, Vec3, Work, u32, u64
from pellucid.kernel.features import LIT
from pellucid.kernel.film.accumulate import Guide, Sample
from pellucid.kernel.film.view import ALL_PIXELS, film_width, is_traced
from pellucid.kernel.geometry.traversal import Hit
from pellucid.kernel.integrator.branch import GUIDING_ALPHA, branch
from pellucid.kernel.integrator.cache_lookup import shade_from_stores
from pellucid.kernel.integrator.cast import cast_camera_ray
from pellucid.kernel.integrator.loop import run_paths
from pellucid.kernel.integrator.ray import BLURRED, INDIRECT, REFLECTED, SHADOW, Ray, colored, has
from pellucid.kernel.integrator.roulette import with_cut_branches
from pellucid.kernel.integrator.shade import background, emission_of, shade_emitter, shade_lamps
from pellucid.kernel.integrator.shadow import DIFFUSE_RAY, sample_lights
from pellucid.kernel.integrator.state import PIXEL, STACK_SIZE, PathState, TraceJob, add_radiance
from pellucid.kernel.integrator.surface import Surface
from pellucid.kernel.integrator.trace import stops_here, trace
from pellucid.kernel.material.bsdf import Bsdf, diffuse_albedo
from pellucid.kernel.material.media import AIR
from pellucid.kernel.math.functions import average, dot, is_finite, max_component, min_component
from pellucid.kernel.math.sampler import Sampler, hash32, sample_2d

MAIN_WEIGHT = 0.2  # A ray with less throughput is a faint reflection, and adds nothing to the reprojection depth.


class CameraJob(Record):
    trace: TraceJob
    tasks: Table[u64]  # A pixel in the low half, and which of its samples in the high half.
    samples: Buffer[Sample]
    guides: Buffer[Guide]
    depths: Buffer[float]  # Each pixel's virtual depth. It is negative if that ended at a solid.
    checkerboard: int
    first_sample: u32  # Of each pixel's sequence.
    offset_x: float  # Of a sample from its pixel's centre, without `jitter`.
    offset_y: float
    has_guides: bool
    has_depths: bool
    jitter: bool
    transparent: bool


class CameraPath(Record):
    state: PathState
    heading: Vec3  # Of the camera's ray.
    depth: float  # For reprojection: the length of the tree's main path, unfolded, as far as the first solid.
    is_refracted: bool  # Whether that path has been inside a solid.


def trace_samples(job: CameraJob, work: Work) -> None:
    paths, stacks = local_for_batch(CameraPath, 1), local_for_batch(Ray, STACK_SIZE)
    rays = run_paths(job, job.trace.world.bvh, work, paths, stacks, STACK_SIZE, start, hit, finish)
    atomic_add(job.trace.rays, 0, u64(rays))


def start(job: CameraJob, path: CameraPath, stack: Buffer[Ray]) -> None:
    shared, state = job.trace, path.state
    task = job.tasks[state.item]
    pixel, width = int(task), film_width(shared.width, job.checkerboard)
    row, column = pixel // width, pixel % width
    column = column if job.checkerboard == ALL_PIXELS else 2 * column + int(not is_traced(0, row, job.checkerboard))
    # A view draws the numbers that it would draw alone, unless it is a single ray.
    place = pixel if shared.width * shared.height == 1 else row % shared.height * shared.width + column
    state.sampler = Sampler(hash32(shared.seed + u32(place)), u32(task >> 32) + job.first_sample)
    x, y = sample_2d(state.sampler, PIXEL) if job.jitter else (0.5 + job.offset_x, 0.5 + job.offset_y)
    if job.has_guides:
        job.guides[state.item] = Guide()
    state.view = row // shared.height
    cast_camera_ray(shared, state, stack, column + x, row % shared.height + y)
    path.heading, path.depth, path.is_refracted = stack[0].direction, 0.0, False


def hit(job: CameraJob, path: CameraPath, stack: Buffer[Ray], ray: Ray, found: Hit) -> None:
    # The refracted ray is always pushed first, so the main path is the one that leaves the stack empty.
    if path.state.top == 0 and average(ray.throughput) > MAIN_WEIGHT and not has(ray, SHADOW | INDIRECT):
        path.is_refracted |= ray.media.top != AIR
        path.depth += 0.0 if path.is_refracted else found.distance
    trace(job, path, stack, ray, found, shade_miss, shade_hit)


def finish(job: CameraJob, path: CameraPath) -> None:
    item, color = path.state.item, with_cut_branches(job.trace, path.state)
    job.samples[item] = Sample(color if is_finite(color) else Vec3(0.0), path.state.rays)
    if job.has_depths and job.tasks[item] >> 32 == 0:
        job.depths[int(job.tasks[item])] = -path.depth if path.is_refracted else path.depth


def shade_miss(job: CameraJob, path: CameraPath, ray: Ray) -> None:
    shade_lamps(job.trace, path.state, ray, ray.t_max)
    radiance = background(job.trace.world.lights, ray)
    if job.transparent and not has(ray, REFLECTED):
        # The more a ray has been bent, the less it can stand for what lies behind the pixel.
        straightness = max(dot(ray.direction, path.heading), 0.0)
        see_through = min_component(ray.throughput) * straightness * straightness * straightness * straightness
        job.guides[path.state.item].background += see_through
        ray.throughput -= see_through
    add_guides(job, path, ray, as_albedo(job, radiance), Vec3(0.0))
    add_radiance(job.trace, path.state, ray, ray.throughput * radiance)


def shade_hit(
    job: CameraJob, path: CameraPath, stack: Buffer[Ray], ray: Ray, surface: Surface, bsdf: Bsdf, opacity: float
) -> None:
    shared, state = job.trace, path.state
    shade_lamps(shared, state, ray, surface.distance)
    if not stops_here(shared, state, stack, ray, surface, bsdf, opacity):
        return
    if max_component(emission_of(surface)) > 0.0:
        add_guides(job, path, ray, as_albedo(job, emission_of(surface)), surface.shading)
        shade_emitter(shared, state, ray, surface)
    if surface.params.unlit:
        return
    lighting = 0
    if uses(LIT):
        lighting = shade_from_stores(shared, state, ray, surface, bsdf)
        add_guides(job, path, ray, blurred_albedo(bsdf), surface.shading)
    branch(shared, state, stack, ray, surface, bsdf, lighting & DIFFUSE_RAY != 0, 0)
    if uses(LIT):
        sample_lights(shared, state, stack, ray, surface, bsdf, lighting)


def add_guides(job: CameraJob, path: CameraPath, ray: Ray, albedo: Vec3, normal: Vec3) -> None:
    if job.has_guides and not has(ray, BLURRED):
        guide = job.guides[path.state.item]
        guide.albedo += colored(ray, ray.throughput * albedo)
        guide.normal += normal * average(ray.throughput * minimum(albedo * 4.0, 1.0))


def as_albedo(job: CameraJob, radiance: Vec3) -> Vec3:
    """Compresses emitted radiance into [0, 1), for the denoiser's albedo guide."""
    shown = radiance * job.trace.exposure
    return shown / (1.0 + shown)


def blurred_albedo(bsdf: Bsdf) -> Vec3:
    """The albedo of the lobes in which nothing sharp is seen."""
    if bsdf.ggx.alpha_x < GUIDING_ALPHA:
        return diffuse_albedo(bsdf)
    return (
        diffuse_albedo(bsdf) + bsdf.specular_albedo + bsdf.tint * (bsdf.glass * (1.0 - average(bsdf.specular_albedo)))
    )
