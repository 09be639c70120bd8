"""A ray of the tree, with all that it carries."""

from pellucid.dsl.intrinsics import uses
from pellucid.dsl.language import Record, Vec3
from pellucid.kernel.features import DETERMINISTIC, INDIRECT_RAYS, LIT
from pellucid.kernel.material.media import Media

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
BOUNCE_SHIFT, MOST_BOUNCES = 13, 63  # Counts the glossy and diffuse bounces.
BLURRED = 1 << 19  # What it finds is too blurred to guide the denoiser.
DEPTH_SHIFT = 20  # Counts all hits, up to 2047.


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
    straight_share: float  # Of a shadow ray's light, the part that passes solids without refracting.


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
