"""Cast: the first ray of a walk leaves the viewpoint or, for a photon, a light."""

from math import sqrt

from pellucid.dsl.intrinsics import float_from, uses
from pellucid.dsl.language import Buffer, Vec3, u32
from pellucid.kernel.features import DETERMINISTIC
from pellucid.kernel.geometry.traversal import NO_HIT
from pellucid.kernel.integrator.ray import AIMED, BOUNCE_SHIFT, FOLLOW_SHIFT, INDIRECT, LOCATING, Ray
from pellucid.kernel.integrator.state import (
    CHOICE,
    LENS,
    PIXEL,
    SEEKING,
    WHOLE,
    Guide,
    PathState,
    TraceJob,
    View,
    film_width,
    is_traced,
    push,
)
from pellucid.kernel.integrator.surface import triangle_at
from pellucid.kernel.light.sampling import pick_light, sample_light, uniform_barycentrics
from pellucid.kernel.material.media import AIR, distance_inside
from pellucid.kernel.math.functions import FAR, TINY, average, cos_sin, dot, normalized
from pellucid.kernel.math.sampler import Sequence, hash32, sample_2d, search

AIM_ERROR = 2e-6  # Of a photon's flight: how far beside its target rounding may put it.
NAN_BITS = 0x7FC00000
TILE_SIDE = 16  # Probes. `even_bits` counts this far.
PROBE_SEED, PHOTON_SEED = 0x51ED270B, 0x2C1B3C6D


def cast_sample(job: TraceJob, walk: PathState, stack: Buffer[Ray]) -> None:
    """Starts one sample of a pixel. The views' pictures lie one under another."""
    task = job.tasks[walk.item]
    pixel, width = int(task), film_width(job.width, job.chessboard)
    row, column = pixel // width, pixel % width
    column = column if job.chessboard == WHOLE else 2 * column + int(not is_traced(0, row, job.chessboard))
    # A view draws the numbers that it would draw alone, unless it is a single ray.
    place = pixel if job.width * job.height == 1 else row % job.height * job.width + column
    walk.sequence = Sequence(hash32(job.seed + u32(place)), u32(task >> 32) + job.first_sample)
    x, y = sample_2d(walk.sequence, PIXEL) if job.jitter else (0.5 + job.offset_x, 0.5 + job.offset_y)
    if job.has_guides:
        job.guides[walk.item] = Guide()
    cast_view_ray(job, walk, stack, job.views[row // job.height], column + x, row % job.height + y)


def cast_probe(job: TraceJob, walk: PathState, stack: Buffer[Ray]) -> None:
    """Starts a probe. Each tile is swept along the Z curve, so near probes take near members of one sequence."""
    tile, index = walk.item // (TILE_SIDE * TILE_SIDE), job.first_index + u32(walk.item)
    walk.sequence, walk.cell = Sequence(job.seed ^ PROBE_SEED, index), SEEKING
    x, y = sample_2d(walk.sequence, PIXEL)
    x = (tile % job.tiles_across + (even_bits(walk.item) + x) / TILE_SIDE) * (job.width / job.tiles_across)
    y = (tile // job.tiles_across + (even_bits(walk.item >> 1) + y) / TILE_SIDE) * (job.view_count / job.tiles_down)
    view = min(int(y), job.view_count - 1)
    cast_view_ray(job, walk, stack, job.views[view], x, (y - view) * job.height)


def even_bits(x: int) -> int:
    """Bits 0, 2, 4 and 6, side by side."""
    return x & 1 | x >> 1 & 2 | x >> 2 & 4 | x >> 3 & 8


def through_pixel(view: View, x: float, y: float) -> tuple[Vec3, Vec3]:
    """Where the ray of a point in the picture starts, from the eye, and its step to one unit ahead."""
    sideways = view.corner + view.right * x + view.down * y
    return (sideways, view.forward) if view.spread == 0.0 else (Vec3(0.0), view.forward + sideways)


def pixel_of(view: View, point: Vec3, direction: Vec3, is_near: bool) -> Vec3:
    """Where a point, or else the sky in a direction, lies in a view's picture. It is NaN if it has no place there."""
    offset = point - view.eye if is_near else direction
    depth, is_orthographic = dot(offset, view.forward), view.spread == 0.0
    if not (is_near if is_orthographic else depth > 0.0):
        return Vec3(float_from(NAN_BITS))
    sideways = (offset if is_orthographic else offset / depth) - view.corner
    x = dot(sideways, view.right) / dot(view.right, view.right)
    return Vec3(x, dot(sideways, view.down) / dot(view.down, view.down), 0.0)


def cast_view_ray(job: TraceJob, walk: PathState, stack: Buffer[Ray], view: View, x: float, y: float) -> None:
    origin, ahead = through_pixel(view, x, y)
    if view.aperture > 0.0:
        turn, area = sample_2d(walk.sequence, LENS)
        across, down = cos_sin(turn)
        on_lens = (normalized(view.right) * across + normalized(view.down) * down) * (view.aperture * sqrt(area))
        origin, ahead = origin + on_lens, ahead - on_lens / view.focus
    walk.heading = normalized(ahead)
    ray = Ray(view.eye + (origin + ahead * view.near), FAR, walk.heading, weight=Vec3(1.0))
    ray.width, ray.spread, ray.flags = (
        view.width + view.spread * view.near,
        view.spread,
        job.policy.follow << FOLLOW_SHIFT,
    )
    start(job, walk, stack, ray, view.enclosed)


def cast_photon(job: TraceJob, walk: PathState, stack: Buffer[Ray]) -> None:
    """Picks a point on glass or a mirror, picks a light that may reach it, and sends a photon from there."""
    world, lights = job.world, job.world.lights
    walk.sequence = Sequence(job.seed ^ PHOTON_SEED, job.first_index + u32(walk.item))
    first, second = sample_2d(walk.sequence, PIXEL)
    which, caster_odds, first = search(lights.caster_shares, lights.caster_count, first)
    caster = lights.casters[which]
    which, triangle_odds, first = search(caster.areas, caster.count, first)
    triangle = triangle_at(world, caster.slots[which], caster.instance, 0.0)
    b, c = uniform_barycentrics(first, second)
    point = triangle.a + triangle.edge_b * b + triangle.edge_c * c

    first, second = sample_2d(walk.sequence, LENS)
    which, light_odds, first = pick_light(lights.focused, point, first)
    if which == NO_HIT:
        return
    light = lights.all[which]
    arrival = sample_light(world, light, point, first, second, False)
    cosine, solid = dot(arrival.direction, triangle.normal), world.parts[triangle.part].solid
    area = 0.5 * triangle.twice_area / (caster_odds * triangle_odds * job.photons.count)
    walk.flux = arrival.weight * (abs(cosine) * area / light_odds)
    is_hidden = cosine < 0.0 and solid != AIR and world.media[solid].closed and not light.enclosed
    if is_hidden or not average(walk.flux) > 0.0:
        return
    distance = min(arrival.distance, distance_inside(world.low, world.high, point, arrival.direction))
    walk.target = 2 * triangle.part + int(cosine > 0.0)
    walk.leeway = min((AIM_ERROR * distance + 4.0 * triangle.error) / max(abs(cosine), TINY), 0.01 * distance)
    ray = Ray(point + arrival.direction * distance, distance + walk.leeway, -arrival.direction, weight=Vec3(1.0))
    ray.flags = AIMED | INDIRECT | 2 << BOUNCE_SHIFT
    start(job, walk, stack, ray, light.enclosed)


def start(job: TraceJob, walk: PathState, stack: Buffer[Ray], ray: Ray, enclosed: bool) -> None:
    """Stacks the first ray. If it may start inside a solid, another goes first to find out which."""
    ray.choice = 0.5
    if not uses(DETERMINISTIC) or walk.cell == SEEKING:
        ray.choice, walk.hue = sample_2d(walk.sequence, CHOICE)
    push(walk, stack, ray)
    if enclosed:
        solids = job.world.media[AIR]
        behind = distance_inside(solids.low, solids.high, ray.origin, -ray.direction)
        push(
            walk,
            stack,
            Ray(ray.origin - ray.direction * behind, behind, ray.direction, weight=Vec3(1.0), flags=LOCATING),
        )
