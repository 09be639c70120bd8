"""Splitting and Russian roulette (Arvo and Kirk 1990): which branches of the ray tree are traced."""

from pellucid.dsl.intrinsics import maximum, uses
from pellucid.dsl.language import Buffer, Vec3
from pellucid.kernel.features import DETERMINISTIC
from pellucid.kernel.integrator.ray import Ray, bounces_of, colored, depth_of, is_deterministic, is_indirect
from pellucid.kernel.integrator.state import PathState, TraceJob, push
from pellucid.kernel.material.media import AIR
from pellucid.kernel.math.functions import average
from pellucid.kernel.math.sampler import choose

INSIDE_SOLID = 2.0  # Scales the split threshold inside a solid, where a reflected branch costs more rays.
SPLIT_ROOM = 2.0  # A ray splits only if its total contribution is this many times the threshold.
ROULETTE = 1 / 48  # The usual `Policy.roulette`.
DEEP_ROULETTE = 0.4  # The roulette threshold for indirect rays, from their second bounce on.


def can_split(job: TraceJob, state: PathState, ray: Ray) -> bool:
    return not is_indirect(ray) and state.top < job.policy.split_limit


def split_or_roulette(job: TraceJob, state: PathState, ray: Ray, first: float, second: float) -> tuple[float, float]:
    """Weight factors for two branches with these contributions. They are unbiased, and keep the sum exactly.

    If both reach the split threshold, both are kept. Otherwise the weaker plays roulette: it is dropped or raised to
    the threshold, and the stronger makes up the difference. If the sum is too small to split, only one survives.
    """
    lighter, total, least = min(first, second), first + second, job.policy.split_threshold
    least *= INSIDE_SOLID if ray.media.top != AIR else 1.0
    splits = can_split(job, state, ray)
    if lighter <= 0.0 or (splits and (lighter >= least or uses(DETERMINISTIC))):
        return float(first > 0.0), float(second > 0.0)
    raised = least if splits and total >= SPLIT_ROOM * least else total
    is_raised, ray.choice = choose(ray.choice, lighter / raised)
    light = raised if is_raised else 0.0
    return (light / first, (total - light) / second) if first < second else ((total - light) / first, light / second)


def follow(job: TraceJob, state: PathState, stack: Buffer[Ray], ray: Ray, least_weight: float) -> None:
    """Pushes a child ray, unless the depth limit, the cutoff or Russian roulette ends it.

    The cutoff and roulette take its throughput to be at least `least_weight`.
    """
    if not average(ray.throughput) > 0.0:
        return
    policy, weight = job.policy, max(average(ray.throughput), least_weight)
    if depth_of(ray) >= policy.max_depth or (is_deterministic(ray) and weight < policy.cutoff and ray.t_max > 0.0):
        state.cut += colored(ray, ray.throughput) if not is_indirect(ray) else Vec3(0.0)
        return
    least = DEEP_ROULETTE if bounces_of(ray) > 1 and is_indirect(ray) else policy.roulette
    if weight < least:
        survives, ray.choice = choose(ray.choice, weight / least)
        if not survives:
            return
        ray.throughput *= least / weight
    push(state, stack, ray)


def with_cut_branches(job: TraceJob, state: PathState) -> Vec3:
    """A path's radiance, with each pruned branch estimated as the mean radiance that the traced ones found."""
    prior = 1e-3  # Where nearly all was cut, the environment's mean takes over.
    found = (state.radiance + job.world.lights.environment.mean * prior) / (maximum(1.0 - state.cut, 0.0) + prior)
    return (state.radiance + state.cut * found) * state.ior_squared
