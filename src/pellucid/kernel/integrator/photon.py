"""Photon tracing for caustics (Jensen 1996): paths from the lights, aimed at glass and mirrors, fill a photon map."""

from math import pi

from pellucid.dsl.intrinsics import advance, atomic_add, local_for_batch
from pellucid.dsl.language import Buffer, Record, Table, Vec3, Work, u32, u64
from pellucid.kernel.cache.hash_grid import wanted_size
from pellucid.kernel.cache.importance import Importance, points_per_area, proximity
from pellucid.kernel.cache.photon_map import deposit
from pellucid.kernel.geometry.traversal import NO_HIT, Hit
from pellucid.kernel.integrator.branch import branch
from pellucid.kernel.integrator.cast import cast
from pellucid.kernel.integrator.flat_glass import (
    SAME_IOR,
    check_course,
    is_flat_specular,
    is_light_sampled,
    is_listed_mirror,
)
from pellucid.kernel.integrator.interface import ior_around
from pellucid.kernel.integrator.loop import run_paths
from pellucid.kernel.integrator.ray import (
    AIMED,
    BOUNCE_SHIFT,
    DEFLECTED,
    FROM_LIGHT,
    INDIRECT,
    OFF_COURSE,
    PANES_ONLY,
    Course,
    Ray,
    colored,
    has,
    in_state,
)
from pellucid.kernel.integrator.state import LENS, PIXEL, STACK_SIZE, PathState, TraceJob
from pellucid.kernel.integrator.surface import Surface, triangle_at
from pellucid.kernel.integrator.trace import pass_through, stops_here, trace
from pellucid.kernel.light.sampling import sample_light, uniform_barycentrics
from pellucid.kernel.light.tree import pick_light
from pellucid.kernel.material.bsdf import Bsdf, diffuse_albedo, is_glossy, passes_straight, straight_transmittance
from pellucid.kernel.material.media import AIR, distance_inside
from pellucid.kernel.material.optics import mirrored, transmittance
from pellucid.kernel.math.functions import TINY, average, dot, is_finite, max_component, mix, safe_sqrt
from pellucid.kernel.math.sampler import BELOW_ONE, Sampler, hash32, sample_2d, sample_cdf
from pellucid.kernel.world import World

AIM_ERROR = 2e-6  # As a share of a photon's flight: how far rounding may make it miss its target.
FIRST_BOUNCE = 2  # The bounce count that photons start with, so that DEEP_ROULETTE applies to them.
PHOTON_SEED = 0x2C1B3C6D


class Caster(Record):
    """A caustic caster: a part that is glass or mirror."""

    areas: Table[float]  # The CDF of its triangles, which are in an order that keeps neighbours together.
    slots: Table[int]
    instance: int


class Target(Record):
    """Some of a caster's surface, at which photons are aimed: a run of its triangles, or a piece of one of them."""

    caster: int
    first: int
    end: int
    b: float  # With `c`, the barycentrics of the piece's first corner.
    c: float
    scale: float  # Of the piece. It is negative for one that is upside down.


class Score(Record):
    """A pilot photon's contribution, from which `PhotonGuide` learns where to aim."""

    target: int
    prior: float  # Its flux, times how near the view it was aimed.
    variance: float  # The variance that it adds to the picture, in display units.
    nearby_flux: float  # What it leaves, times how near the view that is.
    deposits: int


class PhotonJob(Record):
    """With `is_pilot`, photons are scored and leave no light."""

    trace: TraceJob
    importance: Importance
    casters: Table[Caster]
    targets: Table[Target]
    target_cdf: Table[float]
    scores: Buffer[Score]
    target_count: int
    first_index: u32
    is_pilot: bool


class PhotonPath(Record):
    state: PathState
    flux: Vec3
    part: int  # The target's part times 2, plus 1 if it is aimed at the front face.
    leeway: float  # How near its target it must hit.
    light_solid: int


def trace_photons(job: PhotonJob, work: Work) -> None:
    paths, stacks = local_for_batch(PhotonPath, 1), local_for_batch(Ray, STACK_SIZE)
    rays = run_paths(job, job.trace.world.bvh, work, paths, stacks, STACK_SIZE, start, hit, finish)
    atomic_add(job.trace.rays, 0, u64(rays))


def start(job: PhotonJob, path: PhotonPath, stack: Buffer[Ray]) -> None:
    """Samples a point on a caster and a light for that point, and sends a photon from the light."""
    world, lights, state = job.trace.world, job.trace.world.lights, path.state
    state.sampler = Sampler(job.trace.seed ^ PHOTON_SEED, job.first_index + u32(state.item))
    u1, u2 = sample_2d(state.sampler, PIXEL)
    which, target_pmf, u1 = sample_cdf(job.target_cdf, job.target_count, u1)
    if job.is_pilot:
        job.scores[state.item] = Score(which)
    target = job.targets[which]
    caster = job.casters[target.caster]
    low, high = caster.areas[target.first], caster.areas[target.end]
    if not high > low:
        return
    which, triangle_pmf = target.first, high - low
    if target.end - which > 1:
        which, triangle_pmf, u1 = sample_cdf(
            advance(caster.areas, which), target.end - which, min(mix(low, high, u1), high * BELOW_ONE)
        )
        which += target.first
    triangle = triangle_at(world, caster.slots[which], caster.instance, 0.0)
    b, c = uniform_barycentrics(u1, u2)
    b, c = target.b + b * target.scale, target.c + c * target.scale
    point = triangle.a + triangle.edge_b * b + triangle.edge_c * c

    u1, u2 = sample_2d(state.sampler, LENS)
    which, light_pmf, u1 = pick_light(lights.caustic, point, u1)
    if which == NO_HIT:
        return
    light = lights.all[which]
    sample = sample_light(lights, light, point, u1, u2, False)
    cosine, solid = dot(sample.direction, triangle.normal), world.parts[triangle.part].solid
    area = (
        0.5
        * triangle.twice_area
        * target.scale
        * target.scale
        * (high - low)
        / (target_pmf * triangle_pmf * job.trace.photons.count)
    )
    path.flux = sample.weight * (abs(cosine) * area / light_pmf)
    is_hidden = cosine < 0.0 and solid != AIR and world.media[solid].closed and not light.enclosed
    if is_hidden or not average(path.flux) > 0.0:
        return
    path.light_solid = light.solid
    if job.is_pilot:
        nearness = proximity(job.importance, point, hash32(state.sampler.index))
        job.scores[state.item].prior = average(path.flux) * job.trace.exposure * nearness
    distance = min(sample.distance, distance_inside(world.low, world.high, point, sample.direction))
    path.part = 2 * triangle.part + int(cosine > 0.0)
    path.leeway = min((AIM_ERROR * distance + 4.0 * triangle.error) / max(abs(cosine), TINY), 0.01 * distance)
    ray = Ray(point + sample.direction * distance, distance + path.leeway, -sample.direction, throughput=Vec3(1.0))
    ray.flags = AIMED | INDIRECT | FIRST_BOUNCE << BOUNCE_SHIFT
    ray.width = wanted_size(job.trace.photons.cells, point)  # So that it disperses only where the map would show that.
    cast(job.trace, state, stack, ray, light.enclosed)


def hit(job: PhotonJob, path: PhotonPath, stack: Buffer[Ray], ray: Ray, found: Hit) -> None:
    trace(job, path, stack, ray, found, shade_miss, shade_hit)


def finish(job: PhotonJob, path: PhotonPath) -> None:
    """Nothing to do: photons are deposited at each hit."""


def shade_miss(job: PhotonJob, path: PhotonPath, ray: Ray) -> None:
    """Nothing to do: the photon has left the scene."""


def shade_hit(
    job: PhotonJob, path: PhotonPath, stack: Buffer[Ray], ray: Ray, surface: Surface, bsdf: Bsdf, opacity: float
) -> None:
    shared, world, state = job.trace, job.trace.world, path.state
    is_pane = is_pane_face(world, surface, bsdf)
    if not has(ray, AIMED):
        if in_state(ray, PANES_ONLY) and not in_state(ray, OFF_COURSE):
            return  # Photons that are aimed beyond the panes carry this light.
        if not stops_here(shared, state, stack, ray, surface, bsdf, opacity):
            return
    elif is_target(path, ray, surface):
        ior = ior_around(world, ray)
        if abs(ior * ior - state.ior_squared) > SAME_IOR:
            return  # It has entered a pane and not left it, so it should have been refracted.
        ray.throughput, ray.course = ray.throughput * opacity, Course(ray.direction, ior, FROM_LIGHT | PANES_ONLY)
        if passes_straight(bsdf):
            bsdf.tint = Vec3(0.0)  # Photons that are aimed beyond this face carry what passes it straight.
    else:
        passed = straight_transmittance(bsdf) * (opacity if is_pane or passes_straight(bsdf) else 0.0)
        pass_through(
            state,
            stack,
            ray,
            surface,
            1.0 - opacity + passed * (unslanted(world, surface, bsdf) if is_pane else Vec3(1.0)),
        )
        return
    if not is_pane:
        ray.course.state &= ~PANES_ONLY
    if surface.params.unlit:
        return
    is_sampled = is_light_sampled(world, ray, path.light_solid, state.hue)
    if not is_sampled:
        land(job, path, ray, surface, bsdf)
    elif not world.parts[surface.part].casts_caustics and (
        is_glossy(bsdf) or not in_state(ray, OFF_COURSE | DEFLECTED)
    ):
        return  # Paths from the camera count all that this surface does with the light.
    top = state.top
    branch(shared, state, stack, ray, surface, bsdf, False, 0)  # Paths from the camera carry what bounces diffusely.
    if state.top > top and in_state(ray, FROM_LIGHT) and not in_state(ray, DEFLECTED):
        keep_course_in_mirror(world, ray, surface, bsdf, stack[top])


def is_pane_face(world: World, surface: Surface, bsdf: Bsdf) -> bool:
    """Whether this is a face of a pane, which aimed photons pass without refracting.

    Otherwise a photon for a goblet behind a window would be shifted off its target.
    """
    before, beyond = surface.before.top, surface.beyond.top
    is_smooth = is_flat_specular(surface, bsdf) and not bsdf.thin
    return is_smooth and min(before, beyond) == AIR and world.media[max(before, beyond)].pane_thickness > 0.0


def unslanted(world: World, surface: Surface, bsdf: Bsdf) -> Vec3:
    """Corrects absorption in a pane, from the length of the straight path to that of the shorter, refracted one."""
    medium, cosine = world.media[surface.before.top], dot(bsdf.wo, surface.normal)
    inner_cosine = safe_sqrt(1.0 - (1.0 - cosine * cosine) / (medium.ior * medium.ior))
    return transmittance(medium.absorption, surface.distance * (cosine / max(inner_cosine, TINY) - 1.0))


def keep_course_in_mirror(world: World, ray: Ray, surface: Surface, bsdf: Bsdf, child: Ray) -> None:
    """Mirrors a photon's `Course` at a deflector, since light sampling still covers the reflected path."""
    if child.pdf == 0.0 and is_flat_specular(surface, bsdf) and is_listed_mirror(world.lights, surface):
        child.course = Course(
            mirrored(ray.course.exit_direction, surface.shading), ray.course.exit_ior, FROM_LIGHT | DEFLECTED
        )
        check_course(child, child.direction, ior_around(world, child))


def is_target(path: PhotonPath, ray: Ray, surface: Surface) -> bool:
    """Whether a photon has reached the point that it was aimed at."""
    return path.part == 2 * surface.part + int(surface.front) and ray.t_max - surface.distance < 2.0 * path.leeway


def land(job: PhotonJob, path: PhotonPath, ray: Ray, surface: Surface, bsdf: Bsdf) -> None:
    """Deposits a photon on a diffuse surface or, for a pilot photon, adds to its score."""
    # The adjoint correction for shading normals (Veach 1997), clamped against fireflies.
    correction = min(dot(bsdf.wo, surface.shading) / max(dot(bsdf.wo, surface.normal), TINY), 3.0)
    photons, flux = job.trace.photons, colored(ray, path.flux * ray.throughput * correction)
    if not (max_component(diffuse_albedo(bsdf)) > 0.0 and is_finite(flux)):
        return
    if job.is_pilot:
        score, size = job.scores[path.state.item], wanted_size(photons.cells, surface.point)
        share = points_per_area(job.importance, surface.point) * size * size / job.importance.point_count
        light = flux * (job.trace.exposure / (pi * size * size))
        nearness = proximity(job.importance, surface.point, hash32(path.state.sampler.index))
        score.nearby_flux += average(flux) * job.trace.exposure * nearness
        score.variance, score.deposits = score.variance + average(light * light) * share, score.deposits + 1
    else:
        deposit(photons, surface.point, surface.normal, flux)
