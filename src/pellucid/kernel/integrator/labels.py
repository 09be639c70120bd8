"""The integrator for label passes (AOVs). One ray goes straight through glass, and one refracts and reflects."""

from pellucid.dsl.intrinsics import assign, local_for_batch
from pellucid.dsl.language import Buffer, Vec3, Work
from pellucid.kernel.geometry.bvh import part_of
from pellucid.kernel.geometry.traversal import NO_HIT, Hit, has_twin
from pellucid.kernel.integrator.branch import REFLECTION, REFRACTION, child_ray
from pellucid.kernel.integrator.cast import cast, cast_camera_ray
from pellucid.kernel.integrator.interface import (
    MIRROR_METALLIC,
    MIRROR_ROUGHNESS,
    bounds_solid,
    bsdf_at,
    opacity_of,
    relative_ior,
)
from pellucid.kernel.integrator.loop import run_paths
from pellucid.kernel.integrator.passes import (
    GLASS,
    MIRROR,
    NOTHING,
    OPAQUE_SURFACE,
    LabelJob,
    LabelPath,
    put_distance,
    write_labels,
)
from pellucid.kernel.integrator.ray import DEPTH_SHIFT, LOCATING, TURNED, Ray, depth_of, has
from pellucid.kernel.integrator.state import TraceJob, push
from pellucid.kernel.integrator.surface import Surface, surface_at
from pellucid.kernel.integrator.trace import DEEPEST_PASS, straight_on
from pellucid.kernel.integrator.volume import attenuate
from pellucid.kernel.material.bsdf import BsdfSample, sample_base
from pellucid.kernel.material.media import AIR, distance_inside
from pellucid.kernel.material.optics import fresnel_dielectric, mirrored
from pellucid.kernel.material.params import OPAQUE, MaterialParams
from pellucid.kernel.math.functions import FAR, dot, normalized
from pellucid.kernel.math.transform import Affine, transform_point
from pellucid.kernel.world import World

LABEL_STACK_SIZE = 2  # Holds the straight ray and the TURNED one, or the first ray and its LOCATING ray.
LEAST_COVERAGE = 0.5  # A label cannot be blended, so a surface with less alpha is not there.
DEEPEST_SEEN = 64  # Hits. Mirrors and total reflection can hold a ray for ever, and a GPU waits for the last one.
MOST_BOXES = 32  # With more solids, only the box around them all is tested.


def trace_labels(job: LabelJob, work: Work) -> None:
    paths, stacks = local_for_batch(LabelPath, 1), local_for_batch(Ray, LABEL_STACK_SIZE)
    run_paths(job, job.trace.world.bvh, work, paths, stacks, LABEL_STACK_SIZE, start, hit, finish)


def start(job: LabelJob, path: LabelPath, stack: Buffer[Ray]) -> None:
    trace, state, item = job.trace, path.state, path.state.item
    path.layer, path.cosine, path.is_refracted = 0, 1.0, False
    path.unfolding = Affine(x=Vec3(1.0, 0.0, 0.0), y=Vec3(0.0, 1.0, 0.0), z=Vec3(0.0, 0.0, 1.0))
    if job.has_rays:
        ray = Ray(job.origins[item], FAR, normalized(job.directions[item]), throughput=Vec3(1.0))
        cast(trace, state, stack, ray, may_be_enclosed(job, ray))
        return
    row = item // trace.width
    state.view, path.x, path.y = row // trace.height, item % trace.width + 0.5, row % trace.height + 0.5
    view = trace.views[state.view]
    cast_camera_ray(trace, state, stack, path.x, path.y)
    path.cosine = dot(stack[0].direction, view.forward)
    stack[0].travelled = view.near / path.cosine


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


def hit(job: LabelJob, path: LabelPath, stack: Buffer[Ray], ray: Ray, found: Hit) -> None:
    """Labels a face, and pushes the rays that go on. A TURNED one seeks what is seen, and the other goes straight."""
    world, state = job.trace.world, path.state
    if found.slot == NO_HIT or depth_of(ray) >= (DEEPEST_SEEN if has(ray, TURNED) else DEEPEST_PASS):
        attenuate(world, ray, ray.t_max)
        if has(ray, LOCATING):
            stack[0].media = ray.media
        else:
            ray.throughput *= float(found.slot == NO_HIT)
            write_labels(job, path, ray, Surface(), NOTHING)
        return
    if not job.needs_surface and is_plain(world, ray, found):
        owner = world.parts[part_of(world.bvh.instances[found.instance], found.slot)].owner
        put_distance(job.passes, path, ray.travelled + found.distance, owner + 1)
        return
    attenuate(world, ray, found.distance)
    surface = surface_at(world, ray, found, 0.0)
    ray.flags += 1 << DEPTH_SHIFT
    is_there = not has(ray, LOCATING) and opacity_of(world, surface, True) >= LEAST_COVERAGE
    kind = kind_of(surface.params) if is_there else NOTHING
    if kind != NOTHING:
        is_seen_ray = has(ray, TURNED) or path.layer == 0
        write_labels(job, path, ray, surface, kind)
        if job.goes_on and is_seen_ray and kind != OPAQUE_SURFACE:
            push(state, stack, turned_ray(job.trace, path, ray, surface, kind))
    if kind == NOTHING or (kind == GLASS and job.goes_straight and not has(ray, TURNED)):
        push(state, stack, straight_on(ray, surface))


def finish(job: LabelJob, path: LabelPath) -> None:
    """The labels are written as they are found."""


def is_plain(world: World, ray: Ray, hit: Hit) -> bool:
    """Whether a hit counts with no shading: no alpha test, back-face culling or nested medium can remove it."""
    part = world.parts[part_of(world.bvh.instances[hit.instance], hit.slot)]
    params = world.materials[part.material]
    is_alone = not has_twin(world.bvh, hit) and ray.media.top == AIR and not has(ray, LOCATING)
    return is_alone and params.alpha_mode == OPAQUE and (params.double_sided or part.solid != AIR)


def kind_of(params: MaterialParams) -> int:
    if params.unlit:
        return OPAQUE_SURFACE
    if params.transmission * (1.0 - params.metallic) > 0.0:
        return GLASS
    return MIRROR if params.metallic >= MIRROR_METALLIC and params.roughness <= MIRROR_ROUGHNESS else OPAQUE_SURFACE


def turned_ray(trace: TraceJob, path: LabelPath, ray: Ray, surface: Surface, kind: int) -> Ray:
    """The ray that glass refracts, or that a mirror or a total reflection sends back. Rough faces count as smooth."""
    eta = relative_ior(trace.world, surface)
    bsdf = bsdf_at(trace.world, ray, surface, eta)
    reflected, sample, way = BsdfSample(), BsdfSample(), REFRACTION
    sample_base(bsdf, 0.5, 0.5, True, reflected, sample)
    if kind == MIRROR or fresnel_dielectric(dot(bsdf.wo, surface.shading), eta) >= 1.0:
        assign(sample, reflected)
        way = REFLECTION
    if kind == MIRROR:
        unfold(path.unfolding, surface.point, surface.shading)
    else:
        sample.weight *= trace.policy.falloff
        path.is_refracted |= bounds_solid(trace.world, surface)
    child = child_ray(trace.world, ray, surface, bsdf, sample, way)
    child.flags, child.travelled = child.flags | TURNED, ray.travelled + surface.distance
    return child


def unfold(unfolding: Affine, point: Vec3, normal: Vec3) -> None:
    """Composes `unfolding` with the reflection in a mirror's plane, which is applied first."""
    shift = transform_point(unfolding, normal * (2.0 * dot(point, normal)))
    unfolding.dx, unfolding.dy, unfolding.dz = shift.x, shift.y, shift.z
    unfolding.x, unfolding.y = mirrored(unfolding.x, normal), mirrored(unfolding.y, normal)
    unfolding.z = mirrored(unfolding.z, normal)
