"""What every integrator shares: its job, and the state of one path, with its stack of waiting rays."""

from pellucid.dsl.intrinsics import uses
from pellucid.dsl.language import Buffer, Record, Table, Vec3, u32, u64
from pellucid.kernel.cache.irradiance_cache import IrradianceCache
from pellucid.kernel.cache.light_pyramid import LightPyramid
from pellucid.kernel.cache.photon_map import PhotonMap
from pellucid.kernel.features import INDIRECT_RAYS
from pellucid.kernel.film.view import View
from pellucid.kernel.integrator.ray import SHADOW, Ray, bounces_of, colored, depth_of, has
from pellucid.kernel.math.functions import max_component
from pellucid.kernel.math.sampler import Sampler, sample_2d
from pellucid.kernel.world import World

STACK_SIZE = 36
SPLIT_LIMIT = 12  # Waiting rays. The rest of the stack is room for shadow rays, and for branches that must go on.

# The sampler's dimensions. Each bounce has its own, from SCATTER on.
PIXEL, CHOICE, LENS, SCATTER, LIGHT, PER_BOUNCE = 0, 1, 2, 3, 4, 3


class Policy(Record):
    """Splitting, termination and approximation parameters, from the preset and the settings."""

    split_threshold: float  # A ray splits while both branches have this much throughput.
    split_limit: int  # No ray splits with so many on the stack. With 0, a tree is a single path.
    cutoff: float  # A deterministic tree prunes branches with less throughput. See `with_cut_branches`.
    roulette: float  # Rays with less throughput play Russian roulette.
    max_depth: int
    guided_rays: int  # Reflections in a light pipe add no depth until the path has traced this many rays.
    guided_bounces: int  # After more bounces they do add depth, or light that scatters in a solid could be trapped.
    follow: int  # With `falloff`, the settings of those names.
    falloff: float
    indirect_clamp: float  # The firefly clamp on a sample of indirect light.
    sharpness: float  # Scales the ray cone for texture filtering. 0 reads the finest mip level.
    least_fringe: float  # Dispersion is left out where its fringes would be narrower than so many ray cones.
    is_undenoised: bool  # If so, directly seen surfaces that are clear of other geometry read the light pyramid too.
    straight_shadows: bool  # Whether CAUSTIC lights shine straight through solids, in place of refracting.


class TraceJob(Record):
    world: World
    policy: Policy
    cache: IrradianceCache
    pyramid: LightPyramid
    photons: PhotonMap
    coarse_photons: PhotonMap  # For indirect rays.
    views: Table[View]  # Their pictures lie one under another.
    rays: Buffer[u64]  # Counts those that are traced.
    width: int
    height: int  # Of one view.
    view_count: int
    seed: u32
    exposure: float  # Takes radiance to display units.


class PathState(Record):
    """One camera sample, probe, photon or label. Each integrator keeps this in a record with its own fields."""

    radiance: Vec3  # Basic radiance: over the n² of the medium that the path starts in.
    top: int  # Of the stack.
    cut: Vec3  # The summed throughput of the pruned branches.
    ior_squared: float  # Of the medium that the path starts in.
    sampler: Sampler
    item: int
    view: int
    rays: int
    hue: float  # Picks the wavelengths for dispersion.


def new_path(item: int) -> PathState:
    """It starts in air, and takes the middle of each colour's band unless it draws another wavelength."""
    return PathState(ior_squared=1.0, item=item, hue=0.5)


def push(state: PathState, stack: Buffer[Ray], ray: Ray) -> None:
    """The course is left out where nothing reads it, since a GPU keeps the stack in slow memory."""
    slot = stack[state.top]
    slot.origin, slot.t_max, slot.direction, slot.pdf = ray.origin, ray.t_max, ray.direction, ray.pdf
    slot.throughput, slot.choice, slot.media = ray.throughput, ray.choice, ray.media
    slot.width, slot.spread, slot.travelled, slot.flags = ray.width, ray.spread, ray.travelled, ray.flags
    if uses(INDIRECT_RAYS):
        slot.course = ray.course
    state.top += 1


def bounce_sample(state: PathState, ray: Ray, dimension: int) -> tuple[float, float]:
    """A 2D sample for a hit. Rays with the same bounce count share a dimension, so a pixel's stay stratified."""
    bounces = bounces_of(ray)
    return sample_2d(state.sampler, dimension + PER_BOUNCE * (bounces if bounces < 8 else 8 + depth_of(ray)))


def is_indirect_light(ray: Ray) -> bool:
    """Whether the light that a ray finds has scattered more than once."""
    return bounces_of(ray) + int(has(ray, SHADOW) or ray.pdf == 0.0) > 1


def add_radiance(job: TraceJob, state: PathState, ray: Ray, radiance: Vec3) -> None:
    """Adds light that a ray has found, already multiplied by its throughput."""
    state.radiance += colored(ray, clamped(job, radiance) if is_indirect_light(ray) else radiance)


def clamped(job: TraceJob, radiance: Vec3) -> Vec3:
    return radiance * min(job.policy.indirect_clamp / max(max_component(radiance), 1e-20), 1.0)
