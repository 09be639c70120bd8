"""Labels: what lies along one ray, both straight through the glass and where the glass and the mirrors send it."""

from pellucid.dsl.intrinsics import advance, any_lane, assign, batch_size, claim_together, copy, local_for_batch
from pellucid.dsl.language import Buffer, Vec3, Work
from pellucid.kernel.geometry.bvh import FINISHED, part_of
from pellucid.kernel.geometry.traversal import NO_HIT, Hit, TraversalState, has_twin, intersect_batch, traversal_scratch
from pellucid.kernel.integrator.branch import REFLECTED_RAY, REFRACTED, child_ray
from pellucid.kernel.integrator.cast import cast_view_ray, start
from pellucid.kernel.integrator.interface import (
    MIRROR_METALLIC,
    MIRROR_ROUGHNESS,
    bounds_solid,
    bsdf_at,
    presence,
    relative_ior,
)
from pellucid.kernel.integrator.passes import GLASS, MATTER, MIRROR, NOTHING, LabelJob, LabelState, meet, put_distance
from pellucid.kernel.integrator.ray import DEPTH_SHIFT, LOCATING, TURNED, Ray, depth_of, has
from pellucid.kernel.integrator.state import PathState, TraceJob, push
from pellucid.kernel.integrator.surface import Surface, surface_at
from pellucid.kernel.integrator.trace import DEEPEST_PASS, NO_MORE, is_idle, pass_through, seek_top, travel
from pellucid.kernel.material.bsdf import BsdfSample, sample_base
from pellucid.kernel.material.media import AIR, distance_inside
from pellucid.kernel.material.optics import fresnel_dielectric, mirrored
from pellucid.kernel.material.textures import OPAQUE, MaterialParams
from pellucid.kernel.math.functions import FAR, dot, normalized
from pellucid.kernel.math.transform import Affine, transform_point
from pellucid.kernel.world import World

STACK_SIZE = 2  # The straight ray lies on the turned one, or a locating ray on the first.
LEAST_COVERAGE = 0.5  # A label cannot be blended, so a surface with less alpha is not there.
DEEPEST_SEEN = 64  # Hits. Mirrors and total reflection can hold a ray for ever, and a GPU waits for the last one.
MOST_BOXES = 32  # With more solids, only the box around them all is tested.


def label(job: LabelJob, work: Work) -> None:
    """Follows one item's rays after another, with as many in flight as `trace` has."""
    walks, gazes, stacks = (
        local_for_batch(PathState, 1),
        local_for_batch(LabelState, 1),
        local_for_batch(Ray, STACK_SIZE),
    )
    traversals, space = local_for_batch(TraversalState, 1), traversal_scratch()
    for index in range(batch_size()):
        walks[index], gazes[index], traversals[index] = PathState(), LabelState(), TraversalState(link=FINISHED)
    while True:
        busy = False
        for index in range(batch_size()):
            walk, gaze, stack, traversal = (
                walks[index],
                gazes[index],
                advance(stacks, index * STACK_SIZE),
                traversals[index],
            )
            item = claim_together(work, is_idle(walk))
            if is_idle(walk):
                walk.item = gaze.item = item
                if item != NO_MORE:
                    cast_gaze(job, walk, stack, gaze)
            busy |= seek_top(walk, stack, traversal)
        if not any_lane(busy):
            break
        intersect_batch(job.trace.world.bvh, traversals, space)
        for index in range(batch_size()):
            walk, stack, traversal = walks[index], advance(stacks, index * STACK_SIZE), traversals[index]
            if walk.top > 0 and traversal.link == FINISHED:
                walk.top -= 1
                arrive(job, walk, stack, gazes[index], copy(stack[walk.top]), traversal.hit)


def cast_gaze(job: LabelJob, walk: PathState, stack: Buffer[Ray], gaze: LabelState) -> None:
    trace, item = job.trace, gaze.item
    gaze.layer, gaze.cosine, gaze.is_refracted = 0, 1.0, False
    gaze.unfolding = Affine(x=Vec3(1.0, 0.0, 0.0), y=Vec3(0.0, 1.0, 0.0), z=Vec3(0.0, 0.0, 1.0))
    if job.has_rays:
        ray = Ray(job.origins[item], FAR, normalized(job.directions[item]), weight=Vec3(1.0))
        start(trace, walk, stack, ray, may_be_enclosed(job, ray))
        return
    row = item // trace.width
    gaze.view, gaze.x, gaze.y = row // trace.height, item % trace.width + 0.5, row % trace.height + 0.5
    view = trace.views[gaze.view]
    cast_view_ray(trace, walk, stack, view, gaze.x, gaze.y)
    gaze.cosine = dot(stack[0].direction, view.forward)
    stack[0].travelled = view.near / gaze.cosine


def may_be_enclosed(job: LabelJob, ray: Ray) -> bool:
    """Whether a ray starts in the box of a solid."""
    if not starts_in_box(job.trace.world, AIR, ray):
        return False
    for solid in range(1, min(job.solid_count, MOST_BOXES) + 1):
        if starts_in_box(job.trace.world, solid, ray):
            return True
    return job.solid_count > MOST_BOXES


def starts_in_box(world: World, solid: int, ray: Ray) -> bool:
    return distance_inside(world.media[solid].low, world.media[solid].high, ray.origin, ray.direction) > 0.0


def arrive(job: LabelJob, walk: PathState, stack: Buffer[Ray], gaze: LabelState, ray: Ray, hit: Hit) -> None:
    """Labels a face, and stacks the rays that go on. A TURNED one seeks what is seen, and the other goes straight."""
    world = job.trace.world
    if hit.slot == NO_HIT or depth_of(ray) >= (DEEPEST_SEEN if has(ray, TURNED) else DEEPEST_PASS):
        travel(world, ray, ray.reach)
        if has(ray, LOCATING):
            stack[0].media = ray.media
        else:
            ray.weight *= float(hit.slot == NO_HIT)
            meet(job, gaze, ray, Surface(), NOTHING)
        return
    if not job.needs_surface and is_plain(world, ray, hit):
        owner = world.parts[part_of(world.bvh.instances[hit.instance], hit.slot)].owner
        put_distance(job.passes, gaze, ray.travelled + hit.distance, owner + 1)
        return
    travel(world, ray, hit.distance)
    surface = surface_at(world, ray, hit, 0.0)
    ray.flags += 1 << DEPTH_SHIFT
    is_there = not has(ray, LOCATING) and presence(world, surface, True) >= LEAST_COVERAGE
    kind = kind_of(surface.paint) if is_there else NOTHING
    if kind != NOTHING:
        is_seen_ray = has(ray, TURNED) or gaze.layer == 0
        meet(job, gaze, ray, surface, kind)
        if job.goes_on and is_seen_ray and kind != MATTER:
            push(walk, stack, turned_ray(job.trace, gaze, ray, surface, kind))
    if kind == NOTHING or (kind == GLASS and job.goes_straight and not has(ray, TURNED)):
        pass_through(walk, stack, ray, surface, Vec3(1.0))


def is_plain(world: World, ray: Ray, hit: Hit) -> bool:
    """Whether a hit is a surface wherever on its face it lies, and from whichever side."""
    part = world.parts[part_of(world.bvh.instances[hit.instance], hit.slot)]
    paint = world.materials[part.material]
    is_alone = not has_twin(world.bvh, hit) and ray.media.top == AIR and not has(ray, LOCATING)
    return is_alone and paint.alpha_mode == OPAQUE and (paint.double_sided or part.solid != AIR)


def kind_of(paint: MaterialParams) -> int:
    if paint.unlit:
        return MATTER
    if paint.transmission * (1.0 - paint.metallic) > 0.0:
        return GLASS
    return MIRROR if paint.metallic >= MIRROR_METALLIC and paint.roughness <= MIRROR_ROUGHNESS else MATTER


def turned_ray(trace: TraceJob, gaze: LabelState, ray: Ray, surface: Surface, kind: int) -> Ray:
    """The ray that glass refracts, or that a mirror or a total reflection sends back. Rough faces count as smooth."""
    eta = relative_ior(trace.world, surface)
    lobes = bsdf_at(trace.world, ray, surface, eta)
    reflected, bounce, way = BsdfSample(), BsdfSample(), REFRACTED
    sample_base(lobes, 0.5, 0.5, True, reflected, bounce)
    if kind == MIRROR or fresnel_dielectric(dot(lobes.view, surface.shading), eta) >= 1.0:
        assign(bounce, reflected)
        way = REFLECTED_RAY
    if kind == MIRROR:
        unfold(gaze.unfolding, surface.point, surface.shading)
    else:
        bounce.weight *= trace.policy.falloff
        gaze.is_refracted |= bounds_solid(trace.world, surface)
    child = child_ray(trace, ray, surface, lobes, bounce, way)
    child.flags, child.travelled = child.flags | TURNED, ray.travelled + surface.distance
    return child


def unfold(unfolding: Affine, point: Vec3, normal: Vec3) -> None:
    """Makes a transform begin with the reflection in one more plane."""
    shift = transform_point(unfolding, normal * (2.0 * dot(point, normal)))
    unfolding.dx, unfolding.dy, unfolding.dz = shift.x, shift.y, shift.z
    unfolding.x, unfolding.y = mirrored(unfolding.x, normal), mirrored(unfolding.y, normal)
    unfolding.z = mirrored(unfolding.z, normal)
