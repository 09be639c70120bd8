"""The walk over one ray tree: its job, its stack of waiting rays, and the policy for which branches it follows."""

from pellucid.dsl.intrinsics import maximum, uses
from pellucid.dsl.language import Buffer, Record, Table, Vec3, u32, u64
from pellucid.kernel.cache.irradiance_cache import IrradianceCache
from pellucid.kernel.cache.photon_map import PhotonMap
from pellucid.kernel.features import DETERMINISTIC, PHOTONS, PROBES
from pellucid.kernel.integrator.ray import SHADOW, Ray, bounces_of, depth_of, has, is_indirect
from pellucid.kernel.material.media import AIR
from pellucid.kernel.math.functions import average, max_component
from pellucid.kernel.math.sampler import Sequence, choose, sample_2d
from pellucid.kernel.world import World

STACK_SIZE = 32
MOST_PUSHED = 10  # By one hit: its shadow rays and its branches.
INSIDE_SOLID = 2.0  # Times the least weight. A ray that is reflected inside a solid has a longer way to go.
SPLIT_ROOM = 2.0  # A ray splits only if it has this many times the least weight.
ROULETTE = 1 / 48  # A ray that absorption has made lighter than this plays roulette.
DEEP_ROULETTE = 0.4  # After two bounces, lighter rays than this play roulette.
SEEKING = -2  # The cell of a probe that has not yet reached its surface.
WHOLE = 0  # In place of a chessboard. With 1 or 2, the film has only the pixels of that colour, side by side.

# What each pair of numbers of a path is for. Each bounce has its own from SCATTER on.
PIXEL, CHOICE, LENS, SCATTER, LIGHT, PER_BOUNCE = 0, 1, 2, 3, 4, 3


class Policy(Record):
    """A preset and a follow rule."""

    least_weight: float  # Rays split while both stay this heavy.
    falloff: float
    brightest: float  # No sample of indirect light counts for more.
    sharpness: float  # Of textures: the share of a ray's cone over which they are filtered.
    follow: int
    deepest: int
    transparent: bool


class View(Record):
    """A camera. The point at (x, y), in pixels, lies at corner + x right + y down on the plane one unit ahead."""

    eye: Vec3
    near: float
    forward: Vec3
    aperture: float
    corner: Vec3
    focus: float
    right: Vec3
    width: float  # With `spread`, a pixel's cone.
    down: Vec3
    spread: float  # 0 for an orthographic camera.
    enclosed: bool  # Whether its rays may start inside a solid.


class Sample(Record):
    color: Vec3
    rays: float


class Guide(Record):
    """What is seen through glass and in mirrors, weighted as its light is."""

    albedo: Vec3
    background: float
    normal: Vec3


class TraceJob(Record):
    world: World
    policy: Policy
    cache: IrradianceCache
    photons: PhotonMap
    views: Table[View]
    tasks: Table[u64]  # A pixel in the low half, and which of its samples in the high half.
    samples: Buffer[Sample]
    guides: Buffer[Guide]
    lengths: Buffer[float]  # For each pixel, the walk's length. It is negative if that ended at a solid.
    rays: Buffer[u64]
    width: int
    height: int  # Of one view.
    view_count: int
    chessboard: int
    seed: u32
    first_sample: u32  # Of each pixel's sequence.
    offset_x: float  # Of a sample from its pixel's centre, without `jitter`.
    offset_y: float
    first_index: u32  # Of this launch's probes or photons.
    tiles_across: int  # A launch of probes is a grid of square tiles that covers the picture.
    tiles_down: int
    has_guides: bool
    has_lengths: bool
    jitter: bool


class PathState(Record):
    """The state of one sample, probe or photon."""

    radiance: Vec3  # Over the n² of the medium that it is wanted in.
    top: int
    cut: Vec3  # The weight of the branches that were given up.
    index_squared: float
    sequence: Sequence
    heading: Vec3  # Of the camera's ray.
    item: int
    flux: Vec3  # A photon's. For a probe, what its light is divided by.
    rays: int
    bounced: Vec3  # A probe keeps this apart from the direct light.
    length: float  # Of the main line of the tree, unfolded, as far as the first solid.
    is_bent: bool  # Whether that line has been inside a solid.
    hue: float  # Picks the wavelengths for dispersion.
    cell: int  # A probe's.
    target: int  # A photon's: twice the part, and 1 for its front.
    leeway: float  # How near its target a photon must land.


def new_path(item: int) -> PathState:
    """It starts in air, and takes the middle of each colour's band unless it draws another wavelength."""
    return PathState(index_squared=1.0, item=item, hue=0.5)


def film_width(width: int, chessboard: int) -> int:
    return width if chessboard == WHOLE else (width + 1) >> 1


def is_traced(x: int, y: int, chessboard: int) -> bool:
    return chessboard == WHOLE or (x + y + chessboard) & 1 == 0


def is_deterministic(ray: Ray) -> bool:
    return uses(DETERMINISTIC) and not is_indirect(ray)


def can_split(walk: PathState, ray: Ray) -> bool:
    return not uses(PROBES | PHOTONS) and not is_indirect(ray) and walk.top < STACK_SIZE - 2 * MOST_PUSHED


def numbers(walk: PathState, ray: Ray, purpose: int) -> tuple[float, float]:
    """Rays with as many bounces behind them draw the same numbers, so that each pixel's samples are well spread."""
    bounces = bounces_of(ray)
    return sample_2d(walk.sequence, purpose + PER_BOUNCE * (bounces if bounces < 8 else 8 + depth_of(ray)))


def divide(job: TraceJob, walk: PathState, ray: Ray, first: float, second: float) -> tuple[float, float]:
    """Factors for two branches of these weights, which keep the mean of each and always keep their sum.

    A branch that is too light is either dropped or raised to the least weight, and the other makes up the difference.
    If that would leave the other too light as well, one of them takes all.
    """
    lighter, total, least = min(first, second), first + second, job.policy.least_weight
    least *= INSIDE_SOLID if ray.media.top != AIR else 1.0
    if lighter <= 0.0 or (can_split(walk, ray) and (lighter >= least or uses(DETERMINISTIC))):
        return float(first > 0.0), float(second > 0.0)
    raised = least if can_split(walk, ray) and total >= SPLIT_ROOM * least else total
    is_raised, ray.choice = choose(ray.choice, lighter / raised)
    light = raised if is_raised else 0.0
    return (light / first, (total - light) / second) if first < second else ((total - light) / first, light / second)


def push(walk: PathState, stack: Buffer[Ray], ray: Ray) -> None:
    stack[walk.top] = ray
    walk.top += 1


def follow(job: TraceJob, walk: PathState, stack: Buffer[Ray], ray: Ray) -> None:
    """Stacks a branch, unless it is too light or too deep. Its weight is then cut off, or lost at roulette."""
    weight, least = average(ray.weight), job.policy.least_weight
    if not weight > 0.0:
        return
    if depth_of(ray) >= job.policy.deepest or (
        is_deterministic(ray) and weight < least and ray.reach > 0.0 and not uses(PROBES)
    ):
        walk.cut += ray.weight if not is_indirect(ray) else Vec3(0.0)
        return
    least = DEEP_ROULETTE if bounces_of(ray) > 1 and is_indirect(ray) else ROULETTE
    if weight < least and (uses(PROBES) or not is_deterministic(ray)):
        survives, ray.choice = choose(ray.choice, weight / least)
        if not survives:
            return
        ray.weight *= least / weight
    push(walk, stack, ray)


def collect(job: TraceJob, walk: PathState, ray: Ray, light: Vec3) -> None:
    """Adds light that a ray has found, already multiplied by its weight."""
    is_bounced = bounces_of(ray) + int(has(ray, SHADOW) or ray.density == 0.0) > 1
    if is_bounced:
        light *= min(job.policy.brightest / max(max_component(light), 1e-20), 1.0)
    if uses(PROBES) and is_bounced:
        walk.bounced += light
    else:
        walk.radiance += light


def closed(job: TraceJob, walk: PathState) -> Vec3:
    """The walk's radiance, with the weight that was cut off taken to find what the rest found on average."""
    prior = 1e-3  # Where nearly all was cut, the sky's mean takes over.
    found = (walk.radiance + job.world.sky.mean * prior) / (maximum(1.0 - walk.cut, 0.0) + prior)
    return (walk.radiance + walk.cut * found) * walk.index_squared
