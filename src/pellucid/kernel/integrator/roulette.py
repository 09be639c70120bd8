"""Splitting and Russian roulette: which branches of the tree are followed."""

from pellucid.dsl.intrinsics import maximum, uses
from pellucid.dsl.language import Buffer, Vec3
from pellucid.kernel.features import DETERMINISTIC
from pellucid.kernel.integrator.ray import Ray, bounces_of, colored, depth_of, is_deterministic, is_indirect
from pellucid.kernel.integrator.state import PathState, TraceJob, push
from pellucid.kernel.material.media import AIR
from pellucid.kernel.math.functions import average
from pellucid.kernel.math.sampler import choose

INSIDE_SOLID = 2.0  # Times the threshold. A ray that is reflected inside a solid has a longer way to go.
SPLIT_ROOM = 2.0  # A ray splits only if it has this many times the threshold.
ROULETTE = 1 / 48  # The usual `Policy.roulette`.
DEEP_ROULETTE = 0.4  # The same after two bounces.


def can_split(job: TraceJob, state: PathState, ray: Ray) -> bool:
    return not is_indirect(ray) and state.top < job.policy.split_limit


def split_or_roulette(job: TraceJob, state: PathState, ray: Ray, first: float, second: float) -> tuple[float, float]:
    """Factors for two branches with these contributions, which keep the mean of each and always keep their sum.

    A branch under the threshold is either dropped or raised to it, and the other makes up the difference. If that
    would leave the other under it as well, one of them takes all.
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
    """Pushes a branch, unless it is too light or too deep. It is then cut off, or plays roulette.

    It counts as at least `least_weight` heavy.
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
    """A path's radiance. The branches that were cut off are taken to find what the others found on average."""
    prior = 1e-3  # Where nearly all was cut, the environment's mean takes over.
    found = (state.radiance + job.world.lights.environment.mean * prior) / (maximum(1.0 - state.cut, 0.0) + prior)
    return (state.radiance + state.cut * found) * state.ior_squared
