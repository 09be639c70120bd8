"""Trace: follows the rays of a tree one by one. Samples, probes and photons all run this loop."""

from pellucid.dsl.intrinsics import (
    advance,
    any_lane,
    assign,
    atomic_add,
    batch_size,
    claim_together,
    copy,
    count_in_block,
    count_lanes,
    local_for_batch,
    uses,
)
from pellucid.dsl.language import Buffer, Vec3, Work, u64
from pellucid.kernel.features import LIT, PHOTONS, PROBES
from pellucid.kernel.geometry.bvh import FINISHED, part_of
from pellucid.kernel.geometry.traversal import (
    NO_HIT,
    Hit,
    TraversalState,
    begin_traversal,
    intersect,
    intersect_batch,
    traversal_scratch,
)
from pellucid.kernel.integrator.branch import branch, passes_straight
from pellucid.kernel.integrator.cache_lookup import finish_probe, land_photon, land_probe, light_leaf
from pellucid.kernel.integrator.cast import cast_photon, cast_probe, cast_sample
from pellucid.kernel.integrator.interface import bsdf_at, dispersed_relative_ior, disperses, presence
from pellucid.kernel.integrator.ray import (
    AIMED,
    CHANNEL_SHIFT,
    DEPTH_SHIFT,
    INDIRECT,
    LOCATING,
    SHADOW,
    SHARP,
    TURNED,
    Ray,
    bounces_of,
    channel_of,
    depth_of,
    has,
    is_indirect,
    is_occlusion_ray,
)
from pellucid.kernel.integrator.shade import (
    ALL_AND_RAY,
    SHARP_ALONE,
    SOFT_AND_RAY,
    lamps_passed,
    radiance_scale,
    sample_lights,
    shade_background,
    shade_emitter,
)
from pellucid.kernel.integrator.state import (
    SEEKING,
    STACK_SIZE,
    PathState,
    Sample,
    TraceJob,
    can_split,
    closed,
    collect,
    divide,
    new_path,
    push,
)
from pellucid.kernel.integrator.surface import Surface, spawn_ray, surface_at
from pellucid.kernel.material.bsdf import Bsdf, straight_transmittance
from pellucid.kernel.material.media import AIR, distance_inside, leave
from pellucid.kernel.material.optics import channel_mask, transmittance
from pellucid.kernel.math.functions import FAR, average, dot, is_finite, max_component
from pellucid.kernel.math.sampler import choose
from pellucid.kernel.world import World

NO_MORE, UNSTARTED = -1, -2  # In place of a walk's item.
MAIN_WEIGHT = 0.2  # A lighter ray shows a reflection on what is seen, and not the thing itself.
DEEPEST_PASS = 2000  # Faces that a ray may go straight through.


def trace(job: TraceJob, work: Work) -> None:
    """Walks one tree after another. A thread takes its next as soon as it is done, so a warp's lanes stay busy."""
    walks, stacks = local_for_batch(PathState, 1), local_for_batch(Ray, STACK_SIZE)
    traversals, space, rays = local_for_batch(TraversalState, 1), traversal_scratch(), 0
    for index in range(batch_size()):
        walks[index], traversals[index] = PathState(item=UNSTARTED), TraversalState(link=FINISHED)
    while True:
        busy = False
        for index in range(batch_size()):
            walk, stack, traversal = walks[index], advance(stacks, index * STACK_SIZE), traversals[index]
            while any_lane(is_idle(walk)):
                item = claim_together(work, is_idle(walk))
                if is_idle(walk):
                    rays += walk.rays
                    start_next(job, walk, stack, item)
            busy |= seek_top(walk, stack, traversal)
        intersect_batch(job.world.bvh, traversals, space)
        # Lit shading is more code than a GPU keeps at hand. Warps that run it together fetch it only once.
        if (count_in_block(busy) if uses(LIT) else count_lanes(busy)) == 0:
            break
        for index in range(batch_size()):
            walk, stack, traversal = walks[index], advance(stacks, index * STACK_SIZE), traversals[index]
            if walk.top > 0 and traversal.link == FINISHED:
                walk.top -= 1
                arrive(job, walk, stack, copy(stack[walk.top]), traversal.hit)
    atomic_add(job.rays, 0, u64(rays))


def is_idle(walk: PathState) -> bool:
    return walk.top == 0 and walk.item != NO_MORE


def seek_top(walk: PathState, stack: Buffer[Ray], traversal: TraversalState) -> bool:
    """Sets a search on a walk's topmost ray, or keeps it on that. Returns whether there is one."""
    ray = stack[max(walk.top - 1, 0)]
    traversal.origin, traversal.direction = ray.origin, ray.direction
    traversal.any_hit = uses(LIT) and is_occlusion_ray(ray)
    if walk.top > 0 and traversal.link == FINISHED:
        begin_traversal(traversal, ray.reach)
    return walk.top > 0


def start_next(job: TraceJob, walk: PathState, stack: Buffer[Ray], item: int) -> None:
    """Hands in a walk that has ended, and casts the first ray of the next."""
    if walk.item != UNSTARTED:
        finish(job, walk)
    assign(walk, new_path(item))
    if walk.item == NO_MORE:
        return
    if uses(PHOTONS):
        cast_photon(job, walk, stack)
    elif uses(PROBES):
        cast_probe(job, walk, stack)
    else:
        cast_sample(job, walk, stack)


def finish(job: TraceJob, walk: PathState) -> None:
    if uses(PROBES):
        finish_probe(job, walk)
    elif not uses(PHOTONS):
        color = closed(job, walk)
        job.samples[walk.item] = Sample(color if is_finite(color) else Vec3(0.0), walk.rays)
        if job.has_lengths and job.tasks[walk.item] >> 32 == 0:
            job.lengths[int(job.tasks[walk.item])] = -walk.length if walk.is_bent else walk.length


def step(job: TraceJob, walk: PathState, stack: Buffer[Ray], ray: Ray) -> None:
    """Traces one ray with no pause, for kernels that follow a tree at their own pace."""
    arrive(job, walk, stack, ray, intersect(job.world.bvh, ray.origin, ray.direction, ray.reach, is_occlusion_ray(ray)))


def arrive(job: TraceJob, walk: PathState, stack: Buffer[Ray], ray: Ray, hit: Hit) -> None:
    """Collects the light that a ray has found, and stacks the rays that follow from it."""
    world = job.world
    walk.rays += int(ray.reach > 0.0)
    # The refracted ray is always stacked first, so the main line is the one that leaves the stack empty.
    if walk.top == 0 and average(ray.weight) > MAIN_WEIGHT and not has(ray, SHADOW | INDIRECT):
        walk.is_bent |= ray.media.top != AIR
        walk.length += 0.0 if walk.is_bent else hit.distance
    if hit.slot == NO_HIT:
        end_ray(job, walk, stack, ray)
        return
    part = part_of(world.bvh.instances[hit.instance], hit.slot)
    if uses(LIT) and is_occlusion_ray(ray) and world.bvh.blocks[part]:
        return
    weight, media = ray.weight, copy(ray.media)
    if world.parts[part].solid != ray.media.top or world.has_absorption:
        travel(world, ray, hit.distance)
    surface = surface_at(world, ray, hit, job.policy.sharpness)
    if world.has_absorption and surface.before.top > ray.media.top:
        absorb_since_hole(world, ray, surface)
    is_query = has(ray, SHADOW | LOCATING)
    present = presence(world, surface, not (is_query or is_indirect(ray)) and bounces_of(ray) == 0)
    if disperses(world, surface) and present > 0.0 and not is_query and channel_of(ray) < 0:
        ray.weight, ray.media = weight, media
        disperse(walk, stack, ray)
        return
    eta = dispersed_relative_ior(world, surface, ray, walk.hue)
    ray.media, ray.flags = surface.before, ray.flags + (1 << DEPTH_SHIFT)
    if not uses(PHOTONS) and world.lights.balls.leaves > 0 and has(ray, TURNED) and not is_query:
        collect(job, walk, ray, ray.weight * lamps_passed(world, ray, hit.distance) * radiance_scale(world, ray))

    lobes = bsdf_at(world, ray, surface, eta)
    passing, staying = pass_or_stay(job, walk, ray, surface, lobes, present)
    if max_component(passing * ray.weight) > 0.0 and depth_of(ray) < DEEPEST_PASS:
        pass_through(walk, stack, ray, surface, passing)
    if staying > 0.0:
        ray.weight *= staying
        meet_surface(job, walk, stack, ray, surface, lobes)


def pass_or_stay(
    job: TraceJob, walk: PathState, ray: Ray, surface: Surface, lobes: Bsdf, present: float
) -> tuple[Vec3, float]:
    """The share of a ray that goes on unbent, and the share that meets the surface."""
    if has(ray, LOCATING):
        return Vec3(1.0), 0.0
    is_aimed = uses(PHOTONS) and has(ray, AIMED)
    if is_aimed and is_target(walk, ray, surface):
        return Vec3(0.0), present
    if is_aimed or (uses(LIT) and has(ray, SHADOW)):
        return 1.0 - present + shadow_share(ray, lobes) * present, 0.0
    if present == 1.0 or present == 0.0:
        return Vec3(1.0 - present), present
    passes, stays = divide(job, walk, ray, average(ray.weight) * (1.0 - present), average(ray.weight) * present)
    return Vec3((1.0 - present) * passes), present * stays


def meet_surface(job: TraceJob, walk: PathState, stack: Buffer[Ray], ray: Ray, surface: Surface, lobes: Bsdf) -> None:
    """The light at a real surface, and the rays that leave it."""
    if not uses(PHOTONS):
        shade_emitter(job, walk, ray, surface)
    if surface.paint.unlit:
        return
    matte, samples_lights = ALL_AND_RAY, uses(LIT) and not uses(PHOTONS)
    if uses(PHOTONS):
        if has(ray, AIMED):
            matte = SHARP_ALONE  # Shadow rays have this light.
        else:
            land_photon(job, walk, ray, surface, lobes)
    elif uses(PROBES):
        if walk.cell == SEEKING:
            landed = land_probe(job, walk, ray, surface, lobes)
            matte, samples_lights = SOFT_AND_RAY if landed else SHARP_ALONE, landed and walk.cell >= 0
    elif uses(LIT) and not is_indirect(ray) and light_leaf(job, walk, ray, surface, lobes):
        matte = SHARP_ALONE
    branch(job, walk, stack, ray, surface, lobes, matte != SHARP_ALONE, SHARP if matte == SOFT_AND_RAY else 0)
    if samples_lights:
        sample_lights(job, walk, stack, ray, surface, lobes, matte)


def end_ray(job: TraceJob, walk: PathState, stack: Buffer[Ray], ray: Ray) -> None:
    """A ray that has hit nothing within its reach."""
    world = job.world
    if has(ray, LOCATING):
        travel(world, ray, ray.reach)
        stack[walk.top - 1].media = ray.media
        walk.index_squared = 1.0 / radiance_scale(world, ray)
    elif uses(LIT) and has(ray, SHADOW):
        if ray.reach < 0.5 * FAR:
            travel(world, ray, ray.reach)
        collect(job, walk, ray, ray.weight)
    elif not uses(PHOTONS):
        if world.lights.balls.leaves > 0 and has(ray, TURNED):
            collect(job, walk, ray, ray.weight * lamps_passed(world, ray, ray.reach))
        shade_background(job, walk, ray)


def travel(world: World, ray: Ray, distance: float) -> None:
    """Absorbs along the way. A ray outside a solid's box has left it by a hole, so the box ends the medium."""
    while ray.media.top != AIR:
        medium = world.media[ray.media.top]
        inside = distance_inside(medium.low, medium.high, ray.origin, ray.direction)
        if world.has_absorption:
            ray.weight *= transmittance(medium.absorption, min(inside, distance))
        if distance <= inside:
            return
        leave(ray.media, ray.media.top)


def absorb_since_hole(world: World, ray: Ray, surface: Surface) -> None:
    """For a ray that leaves a solid which it was not known to be in. It has been there since the solid's box."""
    medium = world.media[surface.before.top]
    inside = distance_inside(medium.low, medium.high, surface.point, -ray.direction)
    ray.weight *= transmittance(medium.absorption, min(inside, surface.distance))


def disperse(walk: PathState, stack: Buffer[Ray], ray: Ray) -> None:
    """Stacks a white ray again as a red, a green and a blue one, or as one of them."""
    first, end = 0, 3
    if not can_split(walk, ray):
        is_red, ray.choice = choose(ray.choice, 1 / 3)
        is_green, ray.choice = (False, ray.choice) if is_red else choose(ray.choice, 0.5)
        first = 0 if is_red else 1 if is_green else 2
        end, ray.weight = first + 1, ray.weight * 3.0
    for channel in range(first, end):
        colored = copy(ray)
        colored.weight, colored.flags = ray.weight * channel_mask(channel), ray.flags | (channel + 1) << CHANNEL_SHIFT
        if max_component(colored.weight) > 0.0:
            push(walk, stack, colored)


def is_target(walk: PathState, ray: Ray, surface: Surface) -> bool:
    """Whether a photon has reached the point that it was aimed at."""
    return walk.target == 2 * surface.part + int(surface.front) and ray.reach - surface.distance < 2.0 * walk.leeway


def shadow_share(ray: Ray, lobes: Bsdf) -> Vec3:
    """What a shadow ray, or a photon on its way to other glass, keeps at a face."""
    if passes_straight(lobes):
        return straight_transmittance(lobes)
    share, ray.density = ray.density, float(ray.density > 0.0)
    return straight_transmittance(lobes) * share


def pass_through(walk: PathState, stack: Buffer[Ray], ray: Ray, surface: Surface, share: Vec3) -> None:
    """Stacks the ray as it goes on unbent beyond a face."""
    onward = copy(ray)
    spawn_ray(surface, onward, ray.direction)
    onward.weight, onward.width = ray.weight * share, ray.width + ray.spread * surface.distance
    onward.reach -= dot(onward.origin - ray.origin, ray.direction)
    onward.travelled += surface.distance
    push(walk, stack, onward)
