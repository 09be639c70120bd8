"""A ray of the tree, with all that it carries."""

from pellucid.dsl.intrinsics import uses
from pellucid.dsl.language import Record, Vec3
from pellucid.kernel.features import DETERMINISTIC, DISPERSION, INDIRECT_RAYS, LIT
from pellucid.kernel.material.media import Media
from pellucid.kernel.material.optics import channel_mask

# Its two lowest flags are SHARP and CAUSTIC, of `light.records`.
SHADOW = 1 << 2  # A shadow ray. Its throughput is the light that it brings if nothing is in the way.
LOCATING = 1 << 3  # Comes from outside all solids, to find the media at the origin of the ray under it on the stack.
AIMED = 1 << 4  # A photon on its way to the caster that it was aimed at.
INDIRECT = 1 << 5  # Descends from a diffuse bounce or a light, so it is not part of the camera's tree.
ACROSS_GAP = 1 << 6  # In the air between glass and the opaque face that it rests on, bound for the second of them.
TURNED = 1 << 7  # No longer the camera's own straight ray.
REFLECTED = 1 << 8  # Has been reflected or scattered, so it is not background.

FOLLOW_SHIFT = 9
FOLLOW_ALL, FOLLOW_FIRST, FOLLOW_REFRACTED, FOLLOW_NONE = 0, 1, 2, 3
CHANNEL_SHIFT = 11  # 0 for white light. After dispersion, 1 more than its one colour channel.
BOUNCE_SHIFT, MOST_BOUNCES = 13, 31  # Counts the glossy and diffuse bounces.
DISTORTED = 1 << 18  # Curved glass, or a faint reflection, hides the finer shading of what it finds.
BLURRED = 1 << 19  # What it finds is too blurred to guide the denoiser.
DEPTH_SHIFT = 20  # Counts all hits, up to 2047.


# The state of a `Course`.
OFF_COURSE = 1  # Refraction has left the ray in another direction or medium than the course ends in.
DEFLECTED = 2  # It has met its deflector.
FROM_LIGHT = 4  # A photon that has met only flat, smooth faces.
UNBENT = 8  # A shadow ray that passes solids straight.
SHUNS_DEFLECTOR = 16  # A shadow ray whose deflector another one is sent through.
CLOSEST_HIT = 32  # A shadow ray that glass or a mirror may turn aside before what blocks its line.
PANES_ONLY = 64  # A photon that has met nothing but panes.
NO_DEFLECTOR = -1


class Course(Record):
    """How the path since the last vertex must end, to be one that light samples count. See `flat_glass`."""

    exit_direction: Vec3
    exit_ior: float
    state: int
    # The rest is for shadow rays.
    deflector: int
    straight_share: float  # The part of its light that may pass curved solids straight.
    is_distant: bool
    light_point: Vec3


class Ray(Record):
    origin: Vec3
    t_max: float
    direction: Vec3
    pdf: float  # Of the BSDF sample that gave its direction, for MIS. It is 0 after a delta lobe.
    throughput: Vec3  # The method's "weight".
    choice: float  # A uniform number for picking between branches, remapped to [0, 1) after each pick.
    media: Media
    width: float  # Of its ray cone, at the origin. It turns negative beyond a focus.
    spread: float  # Of its ray cone, in radians.
    travelled: float  # Since its direction was sampled.
    flags: int
    course: Course  # Only with INDIRECT_RAYS.


def has(ray: Ray, flags: int) -> bool:
    return ray.flags & flags != 0


def is_indirect(ray: Ray) -> bool:
    return uses(INDIRECT_RAYS) and has(ray, INDIRECT)


def is_deterministic(ray: Ray) -> bool:
    """Whether the ray is part of a tree that makes no random choice."""
    return uses(DETERMINISTIC) and not is_indirect(ray)


def is_occlusion_ray(ray: Ray) -> bool:
    """Whether any opaque face ends the ray. One that crosses a gap starts behind the opaque face that it leaves."""
    return uses(LIT) and ray.flags & (SHADOW | ACROSS_GAP) == SHADOW


def in_state(ray: Ray, states: int) -> bool:
    return uses(INDIRECT_RAYS) and ray.course.state & states != 0


def follow_rule(ray: Ray) -> int:
    return ray.flags >> FOLLOW_SHIFT & 3


def set_follow_rule(ray: Ray, rule: int) -> None:
    ray.flags = ray.flags & ~(3 << FOLLOW_SHIFT) | rule << FOLLOW_SHIFT


def channel_of(ray: Ray) -> int:
    """-1 for white light."""
    return (ray.flags >> CHANNEL_SHIFT & 3) - 1 if uses(DISPERSION) else -1


def colored(ray: Ray, light: Vec3) -> Vec3:
    """What a ray brings of some light. Each of three dispersed rays has a third of the whole throughput, so that they
    make the same choices, and keeps only its own channel here."""
    return light if channel_of(ray) < 0 else light * channel_mask(channel_of(ray)) * 3.0


def bounces_of(ray: Ray) -> int:
    return ray.flags >> BOUNCE_SHIFT & MOST_BOUNCES


def depth_of(ray: Ray) -> int:
    return ray.flags >> DEPTH_SHIFT
