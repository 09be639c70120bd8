"""Dispersion: a white ray becomes a red, a green and a blue one, where that can be seen."""

from pellucid.dsl.intrinsics import lane
from pellucid.dsl.language import Buffer
from pellucid.kernel.integrator.interface import disperses
from pellucid.kernel.integrator.ray import CHANNEL_SHIFT, Ray, channel_of, depth_of
from pellucid.kernel.integrator.state import SPLIT_LIMIT, PathState, TraceJob, push
from pellucid.kernel.integrator.surface import Surface
from pellucid.kernel.material.optics import index_at
from pellucid.kernel.math.functions import FAR
from pellucid.kernel.math.sampler import BELOW_ONE

RED, BLUE = 612.0, 458.0  # Nanometres.


def shows_dispersion(job: TraceJob, ray: Ray, surface: Surface) -> bool:
    """Whether dispersion at this face is visible: whether the colours spread wider than the ray cone.

    It is decided where the ray enters the solid, since dispersing only on the way out would give false fringes.
    """
    world, least = job.world, job.policy.least_fringe
    if channel_of(ray) >= 0 or least >= FAR or not disperses(world, surface):
        return False
    near, far = world.media[surface.before.top], world.media[surface.beyond.top]
    medium = world.media[surface.beyond.top if far.dispersion > near.dispersion else surface.before.top]
    if least == 0.0 or not (far.dispersion > near.dispersion or depth_of(ray) == 0):
        return least == 0.0
    angle = index_at(medium.ior, medium.dispersion, BLUE) - index_at(medium.ior, medium.dispersion, RED)
    width = abs(ray.width + ray.spread * surface.distance)
    if medium.pane_thickness > 0.0:  # The colours leave a pane side by side.
        return angle * medium.pane_thickness > least * width
    return angle > least * (abs(ray.spread) + abs(surface.curvature) * width)


def disperse(job: TraceJob, state: PathState, stack: Buffer[Ray], ray: Ray) -> None:
    """Pushes a white ray again as all three colours or, if the stack is nearly full, as one of them."""
    first, end = 0, 3
    if state.top < SPLIT_LIMIT:
        ray.throughput /= 3.0
    else:
        first = min(int(3.0 * ray.choice), 2)
        end, ray.choice = first + 1, min(3.0 * ray.choice - first, BELOW_ONE)
    for channel in range(first, end):
        if lane(ray.throughput, channel) > 0.0:
            push(state, stack, ray)
            stack[state.top - 1].flags |= (channel + 1) << CHANNEL_SHIFT
