"""A ray of the tree, with all that it carries."""

from pellucid.dsl.intrinsics import uses
from pellucid.dsl.language import Record, Vec3
from pellucid.kernel.features import DETERMINISTIC, LIT, PROBES
from pellucid.kernel.material.media import Media

# A light has these two bits too. A ray ignores the lights with which it shares one, as they are counted elsewhere.
SHARP = 1  # Its direct light is sampled at every hit, and kept out of the light cache.
FOCUSED = 2  # Its light passes glass and mirrors as photons, or as straight shadows.

SHADOW = 1 << 2  # Carries light that arrives unless something is in the way.
LOCATING = 1 << 3  # Comes from outside all solids, to find the media at the origin of the ray under it on the stack.
AIMED = 1 << 4  # A photon on its way to the glass or mirror that it was aimed at.
INDIRECT = 1 << 5  # Descends from a matte bounce or a light, so it is not part of the camera's tree.
ACROSS_GAP = 1 << 6  # In the air between glass and the opaque face that it rests on, bound for the second of them.
TURNED = 1 << 7  # No longer the camera's own straight ray.
REFLECTED = 1 << 8  # Has been reflected or scattered, so it is not background.

FOLLOW_SHIFT = 9
FOLLOW_ALL, FOLLOW_FIRST, FOLLOW_REFRACTED, FOLLOW_NONE = 0, 1, 2, 3
CHANNEL_SHIFT = 11  # 0 for white light. After dispersion, 1 more than its one colour channel.
BOUNCE_SHIFT, MOST_BOUNCES = 13, 63  # Counts the rough and matte events.
BLURRED = 1 << 19  # What it finds is too blurred to guide the denoiser.
DEPTH_SHIFT = 20  # Counts all hits, up to 2047.


class Ray(Record):
    origin: Vec3
    reach: float
    direction: Vec3
    # Of its direction, for multiple importance sampling, or 0 if no light sample competes with it.
    # A shadow ray keeps here the share of its light that passes solids straight.
    density: float
    weight: Vec3
    choice: float  # A uniform number for picking between branches, made uniform again after each pick.
    media: Media
    width: float  # Of its cone, at the origin. It turns negative beyond a focus.
    spread: float  # Of its cone, in radians.
    travelled: float  # Since its direction was chosen.
    flags: int


def has(ray: Ray, flags: int) -> bool:
    return ray.flags & flags != 0


def is_indirect(ray: Ray) -> bool:
    """Variants that have no such rays leave out the code for them."""
    return uses(LIT) and (uses(PROBES) or not uses(DETERMINISTIC)) and has(ray, INDIRECT)


def is_occlusion_ray(ray: Ray) -> bool:
    """Whether any opaque face ends the ray. One that crosses a gap starts behind the opaque face that it leaves."""
    return ray.flags & (SHADOW | ACROSS_GAP) == SHADOW


def follow_rule(ray: Ray) -> int:
    return ray.flags >> FOLLOW_SHIFT & 3


def set_follow_rule(ray: Ray, rule: int) -> None:
    ray.flags = ray.flags & ~(3 << FOLLOW_SHIFT) | rule << FOLLOW_SHIFT


def channel_of(ray: Ray) -> int:
    """-1 for white light."""
    return (ray.flags >> CHANNEL_SHIFT & 3) - 1


def bounces_of(ray: Ray) -> int:
    return ray.flags >> BOUNCE_SHIFT & MOST_BOUNCES


def depth_of(ray: Ray) -> int:
    return ray.flags >> DEPTH_SHIFT
