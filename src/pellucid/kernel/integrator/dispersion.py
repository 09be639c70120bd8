"""Dispersion: a white ray becomes a red, a green and a blue one."""

from pellucid.dsl.intrinsics import copy
from pellucid.dsl.language import Buffer
from pellucid.kernel.integrator.ray import CHANNEL_SHIFT, Ray
from pellucid.kernel.integrator.roulette import can_split
from pellucid.kernel.integrator.state import PathState, TraceJob, push
from pellucid.kernel.material.optics import channel_mask
from pellucid.kernel.math.functions import max_component
from pellucid.kernel.math.sampler import choose


def disperse(job: TraceJob, state: PathState, stack: Buffer[Ray], ray: Ray) -> None:
    """Pushes a white ray again as all three colours, or as one of them."""
    first, end = 0, 3
    if not can_split(job, state, ray):
        is_red, ray.choice = choose(ray.choice, 1 / 3)
        is_green, ray.choice = (False, ray.choice) if is_red else choose(ray.choice, 0.5)
        first = 0 if is_red else 1 if is_green else 2
        end, ray.throughput = first + 1, ray.throughput * 3.0
    for channel in range(first, end):
        colored = copy(ray)
        colored.throughput = ray.throughput * channel_mask(channel)
        colored.flags |= (channel + 1) << CHANNEL_SHIFT
        if max_component(colored.throughput) > 0.0:
            push(state, stack, colored)
