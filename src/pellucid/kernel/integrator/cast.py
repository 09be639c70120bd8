"""Ray generation: the first ray of a path, and the inside test that finds the media at its origin."""

from math import sqrt

from pellucid.dsl.intrinsics import uses
from pellucid.dsl.language import Buffer, Vec3
from pellucid.kernel.features import DETERMINISTIC, INDIRECT_RAYS
from pellucid.kernel.film.view import through_pixel
from pellucid.kernel.integrator.ray import FOLLOW_SHIFT, LOCATING, Ray
from pellucid.kernel.integrator.state import CHOICE, LENS, PathState, TraceJob, push
from pellucid.kernel.material.media import AIR, distance_inside
from pellucid.kernel.math.functions import FAR, cos_sin, normalized
from pellucid.kernel.math.sampler import sample_2d

# A small tilt. A pool has only a top face, so a LOCATING ray must come from above. The tilt keeps it out of the
# planes of vertical faces.
SLANT = 1e-3


def cast_camera_ray(job: TraceJob, state: PathState, stack: Buffer[Ray], x: float, y: float) -> None:
    """Pushes the pinhole or thin-lens ray through the raster position (x, y) of the path's view."""
    view = job.views[state.view]
    origin, ahead = through_pixel(view, x, y)
    if view.aperture > 0.0:
        turn, area = sample_2d(state.sampler, LENS)
        across, down = cos_sin(turn)
        on_lens = (normalized(view.right) * across + normalized(view.down) * down) * (view.aperture * sqrt(area))
        origin, ahead = origin + on_lens, ahead - on_lens / view.focus
    ray = Ray(view.eye + (origin + ahead * view.near), FAR, normalized(ahead), throughput=Vec3(1.0))
    ray.width, ray.spread = view.width + view.spread * view.near, view.spread
    ray.flags = job.policy.follow << FOLLOW_SHIFT
    cast(job, state, stack, ray, view.enclosed)


def cast(job: TraceJob, state: PathState, stack: Buffer[Ray], ray: Ray, enclosed: bool) -> None:
    """Pushes the first ray. If it may start inside a solid, a locating ray goes first to find out which."""
    ray.choice = 0.5
    if uses(INDIRECT_RAYS) or not uses(DETERMINISTIC):
        ray.choice, state.hue = sample_2d(state.sampler, CHOICE)
    push(state, stack, ray)
    if enclosed:
        solids = job.world.media[AIR]
        direction = Vec3(SLANT, -sqrt(1.0 - 5.0 * SLANT * SLANT), 2.0 * SLANT) if job.world.has_pools else ray.direction
        behind = distance_inside(solids.low, solids.high, ray.origin, -direction)
        push(
            state, stack, Ray(ray.origin - direction * behind, behind, direction, throughput=Vec3(1.0), flags=LOCATING)
        )
