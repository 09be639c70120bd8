"""The photons' integrator: a path from a light, aimed at glass or a mirror, leaves its flux in the photon map."""

from pellucid.dsl.intrinsics import atomic_add, local_for_batch
from pellucid.dsl.language import Buffer, Record, Vec3, Work, u32, u64
from pellucid.kernel.cache.photon_map import deposit
from pellucid.kernel.geometry.traversal import NO_HIT, Hit
from pellucid.kernel.integrator.branch import branch
from pellucid.kernel.integrator.cast import cast
from pellucid.kernel.integrator.loop import run_paths
from pellucid.kernel.integrator.ray import AIMED, BOUNCE_SHIFT, INDIRECT, Ray, has
from pellucid.kernel.integrator.shadow import shadow_transmittance
from pellucid.kernel.integrator.state import LENS, PIXEL, STACK_SIZE, PathState, TraceJob
from pellucid.kernel.integrator.surface import Surface, triangle_at
from pellucid.kernel.integrator.trace import pass_through, stops_here, trace
from pellucid.kernel.light.sampling import sample_light, uniform_barycentrics
from pellucid.kernel.light.tree import pick_light
from pellucid.kernel.material.bsdf import Bsdf, diffuse_albedo, passes_straight
from pellucid.kernel.material.media import AIR, distance_inside
from pellucid.kernel.math.functions import TINY, average, dot, is_finite, max_component
from pellucid.kernel.math.sampler import Sampler, sample_2d, sample_cdf

AIM_ERROR = 2e-6  # Of a photon's flight: how far beside its target rounding may put it.
PHOTON_SEED = 0x2C1B3C6D


class PhotonJob(Record):
    trace: TraceJob
    first_index: u32


class PhotonPath(Record):
    state: PathState
    flux: Vec3
    target: int  # Twice the part that it is aimed at, and 1 for its front.
    leeway: float  # How near its target it must hit.


def trace_photons(job: PhotonJob, work: Work) -> None:
    paths, stacks = local_for_batch(PhotonPath, 1), local_for_batch(Ray, STACK_SIZE)
    rays = run_paths(job, job.trace.world.bvh, work, paths, stacks, STACK_SIZE, start, hit, finish)
    atomic_add(job.trace.rays, 0, u64(rays))


def start(job: PhotonJob, path: PhotonPath, stack: Buffer[Ray]) -> None:
    """Samples a point on a caster and a light for that point, and sends a photon from the light."""
    world, lights, state = job.trace.world, job.trace.world.lights, path.state
    state.sampler = Sampler(job.trace.seed ^ PHOTON_SEED, job.first_index + u32(state.item))
    u1, u2 = sample_2d(state.sampler, PIXEL)
    which, caster_pmf, u1 = sample_cdf(lights.caster_cdf, lights.caster_count, u1)
    caster = lights.casters[which]
    which, triangle_pmf, u1 = sample_cdf(caster.areas, caster.count, u1)
    triangle = triangle_at(world, caster.slots[which], caster.instance, 0.0)
    b, c = uniform_barycentrics(u1, u2)
    point = triangle.a + triangle.edge_b * b + triangle.edge_c * c

    u1, u2 = sample_2d(state.sampler, LENS)
    which, light_pmf, u1 = pick_light(lights.caustic, point, u1)
    if which == NO_HIT:
        return
    light = lights.all[which]
    sample = sample_light(lights, light, point, u1, u2, False)
    cosine, solid = dot(sample.direction, triangle.normal), world.parts[triangle.part].solid
    area = 0.5 * triangle.twice_area / (caster_pmf * triangle_pmf * job.trace.photons.count)
    path.flux = sample.weight * (abs(cosine) * area / light_pmf)
    is_hidden = cosine < 0.0 and solid != AIR and world.media[solid].closed and not light.enclosed
    if is_hidden or not average(path.flux) > 0.0:
        return
    distance = min(sample.distance, distance_inside(world.low, world.high, point, sample.direction))
    path.target = 2 * triangle.part + int(cosine > 0.0)
    path.leeway = min((AIM_ERROR * distance + 4.0 * triangle.error) / max(abs(cosine), TINY), 0.01 * distance)
    ray = Ray(point + sample.direction * distance, distance + path.leeway, -sample.direction, throughput=Vec3(1.0))
    ray.flags = AIMED | INDIRECT | 2 << BOUNCE_SHIFT
    cast(job.trace, state, stack, ray, light.enclosed)


def hit(job: PhotonJob, path: PhotonPath, stack: Buffer[Ray], ray: Ray, found: Hit) -> None:
    trace(job, path, stack, ray, found, shade_miss, shade_hit)


def finish(job: PhotonJob, path: PhotonPath) -> None:
    """A photon has left its flux on the way."""


def shade_miss(job: PhotonJob, path: PhotonPath, ray: Ray) -> None:
    """It has left the scene."""


def shade_hit(
    job: PhotonJob, path: PhotonPath, stack: Buffer[Ray], ray: Ray, surface: Surface, bsdf: Bsdf, opacity: float
) -> None:
    shared, state, is_aimed = job.trace, path.state, has(ray, AIMED)
    if is_aimed and not is_target(path, ray, surface):
        pass_through(state, stack, ray, surface, shadow_transmittance(ray, bsdf, opacity))
        return
    if is_aimed:
        ray.throughput *= opacity
        if passes_straight(bsdf):
            bsdf.tint = Vec3(0.0)  # Shadow rays carry what goes straight on.
    elif not stops_here(shared, state, stack, ray, surface, bsdf, opacity):
        return
    if surface.params.unlit:
        return
    if not is_aimed:  # Shadow rays carry the direct light.
        land(shared, path, ray, surface, bsdf)
    branch(shared, state, stack, ray, surface, bsdf, not is_aimed, 0)


def is_target(path: PhotonPath, ray: Ray, surface: Surface) -> bool:
    """Whether a photon has reached the point that it was aimed at."""
    return path.target == 2 * surface.part + int(surface.front) and ray.t_max - surface.distance < 2.0 * path.leeway


def land(job: TraceJob, path: PhotonPath, ray: Ray, surface: Surface, bsdf: Bsdf) -> None:
    if max_component(diffuse_albedo(bsdf)) > 0.0:
        # The adjoint correction for shading normals (Veach 1997), within reason.
        correction = min(dot(bsdf.wo, surface.shading) / max(dot(bsdf.wo, surface.normal), TINY), 3.0)
        flux = path.flux * ray.throughput * correction
        if is_finite(flux):
            deposit(job.photons, surface.point, surface.normal, flux)
