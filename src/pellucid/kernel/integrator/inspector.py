"""The camera's integrator for one sample, with a record of what each ray found and did."""

from pellucid.dsl.intrinsics import copy, local_for_batch
from pellucid.dsl.language import Buffer, Record, Vec3, Work
from pellucid.kernel.geometry.traversal import NO_HIT, Hit
from pellucid.kernel.integrator.camera import CameraJob, CameraPath
from pellucid.kernel.integrator.camera import hit as sample_hit
from pellucid.kernel.integrator.camera import start as start_sample
from pellucid.kernel.integrator.interface import bsdf_at, dispersed_relative_ior, opacity_of
from pellucid.kernel.integrator.loop import run_paths
from pellucid.kernel.integrator.ray import Ray, colored
from pellucid.kernel.integrator.roulette import with_cut_branches
from pellucid.kernel.integrator.state import STACK_SIZE, PathState, TraceJob
from pellucid.kernel.integrator.surface import surface_at
from pellucid.kernel.integrator.volume import attenuate
from pellucid.kernel.material.bsdf import BsdfSample, sample_base


class Step(Record):
    """One ray, as it came off the stack. The fields from `point` on describe its hit."""

    ray: Ray
    radiance: Vec3  # With `cut`, the path's totals after the step.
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
    opacity: float


class Outcome(Record):
    color: Vec3
    ior_squared: float
    steps: int


class InspectJob(Record):
    camera: CameraJob
    steps: Buffer[Step]
    outcome: Buffer[Outcome]
    room: int  # In `steps`. Those beyond it are only counted.


def record_tree(job: InspectJob, work: Work) -> None:
    """Traces one camera sample and records each of its rays. Launch it with a count of 1."""
    paths, stacks = local_for_batch(CameraPath, 1), local_for_batch(Ray, STACK_SIZE)
    run_paths(job, job.camera.trace.world.bvh, work, paths, stacks, STACK_SIZE, start, hit, finish)


def start(job: InspectJob, path: CameraPath, stack: Buffer[Ray]) -> None:
    job.outcome[0] = Outcome()
    start_sample(job.camera, path, stack)


def hit(job: InspectJob, path: CameraPath, stack: Buffer[Ray], ray: Ray, found: Hit) -> None:
    state, outcome = path.state, job.outcome[0]
    step, top = Step(ray=ray, part=NO_HIT), state.top
    step.ray.throughput = colored(ray, ray.throughput)
    if found.slot != NO_HIT:
        describe(job.camera.trace, state, copy(ray), found, step)
    sample_hit(job.camera, path, stack, ray, found)
    step.radiance, step.cut, step.pushed = state.radiance, state.cut, state.top - top
    if outcome.steps < job.room:
        job.steps[outcome.steps] = step
    outcome.steps += 1


def finish(job: InspectJob, path: CameraPath) -> None:
    outcome = job.outcome[0]
    outcome.color, outcome.ior_squared = with_cut_branches(job.camera.trace, path.state), path.state.ior_squared


def describe(job: TraceJob, state: PathState, ray: Ray, found: Hit, step: Step) -> None:
    """Notes the surface that was hit. The integrator skips it for some rays, such as blocked shadow rays."""
    world = job.world
    attenuate(world, ray, found.distance)
    surface = surface_at(world, ray, found, job.policy.sharpness)
    step.eta = dispersed_relative_ior(world, surface, ray, state.hue)
    bsdf = bsdf_at(world, ray, surface, step.eta)
    bsdf.tint = Vec3(1.0)  # A tint shows in the next ray's throughput, and is no part of the split.
    reflected, refracted = BsdfSample(), BsdfSample()
    sample_base(bsdf, 0.5, 0.5, True, reflected, refracted)
    step.part, step.before, step.beyond = surface.part, surface.before.top, surface.beyond.top
    step.point, step.normal, step.opacity = surface.point, surface.normal, opacity_of(world, surface, False)
    step.reflected, step.refracted, step.glass = reflected.weight, refracted.weight, bsdf.glass
