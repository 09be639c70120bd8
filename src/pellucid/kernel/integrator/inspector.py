"""Walks one sample's tree with the tracer's own `step`, and notes what each step found and did."""

from pellucid.dsl.intrinsics import copy, local
from pellucid.dsl.language import Buffer, Record, Vec3, Work
from pellucid.kernel.geometry.traversal import NO_HIT, intersect
from pellucid.kernel.integrator.cast import cast_sample
from pellucid.kernel.integrator.interface import bsdf_at, dispersed_relative_ior, presence
from pellucid.kernel.integrator.ray import Ray
from pellucid.kernel.integrator.state import STACK_SIZE, PathState, TraceJob, closed, new_path
from pellucid.kernel.integrator.surface import surface_at
from pellucid.kernel.integrator.trace import step, travel
from pellucid.kernel.material.bsdf import BsdfSample, sample_base


class Step(Record):
    """One ray, as it came off the stack. The fields from `point` on describe its hit."""

    ray: Ray
    radiance: Vec3  # With `cut`, the walk's totals after the step.
    pushed: int  # How many rays it left on the stack.
    cut: Vec3
    part: int  # Or NO_HIT.
    point: Vec3
    before: int  # With `beyond`, the solids on the two sides.
    normal: Vec3
    beyond: int
    reflected: Vec3  # With `refracted`, the shares of the mean facet.
    eta: float
    refracted: Vec3
    glass: float
    presence: float


class Outcome(Record):
    color: Vec3
    index_squared: float
    steps: int


class InspectJob(Record):
    trace: TraceJob
    steps: Buffer[Step]
    outcome: Buffer[Outcome]
    room: int  # In `steps`. Those beyond it are only counted.


def record(job: InspectJob, work: Work) -> None:
    stack = local(Ray, STACK_SIZE)
    for item in work:
        walk, count = new_path(item), 0
        cast_sample(job.trace, walk, stack)
        while walk.top > 0:
            walk.top -= 1
            noted, top = Step(ray=stack[walk.top], part=NO_HIT), walk.top
            describe_hit(job.trace, walk, copy(noted.ray), noted)
            step(job.trace, walk, stack, copy(noted.ray))
            noted.radiance, noted.cut, noted.pushed = walk.radiance, walk.cut, walk.top - top
            if count < job.room:
                job.steps[count] = noted
            count += 1
        job.outcome[item] = Outcome(closed(job.trace, walk), walk.index_squared, count)


def describe_hit(job: TraceJob, walk: PathState, ray: Ray, noted: Step) -> None:
    """Looks at the surface that the ray is about to meet. Nothing here changes the walk."""
    world = job.world
    if ray.reach <= 0.0:
        return
    hit = intersect(world.bvh, ray.origin, ray.direction, ray.reach, False)
    if hit.slot == NO_HIT:
        return
    travel(world, ray, hit.distance)
    surface = surface_at(world, ray, hit, job.policy.sharpness)
    noted.eta = dispersed_relative_ior(world, surface, ray, walk.hue)
    lobes = bsdf_at(world, ray, surface, noted.eta)
    lobes.tint = Vec3(1.0)  # A tint shows in the next ray's weight, and is no part of the split.
    reflected, refracted = BsdfSample(), BsdfSample()
    sample_base(lobes, 0.5, 0.5, True, reflected, refracted)
    noted.part, noted.before, noted.beyond = surface.part, surface.before.top, surface.beyond.top
    noted.point, noted.normal, noted.presence = surface.point, surface.normal, presence(world, surface, False)
    noted.reflected, noted.refracted, noted.glass = reflected.weight, refracted.weight, lobes.glass
