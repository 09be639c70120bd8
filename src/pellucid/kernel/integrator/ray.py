"""A ray with its path state: throughput, media, ray cone, and the flags and counters that are packed in `flags`."""

from pellucid.dsl.intrinsics import uses
from pellucid.dsl.language import Record, Vec3
from pellucid.kernel.features import DETERMINISTIC, DISPERSION, INDIRECT_RAYS, LIT
from pellucid.kernel.material.media import Media
from pellucid.kernel.material.optics import channel_mask

# Bits 0 and 1 of `Ray.flags` are SHARP and CAUSTIC, from `light.records`: the kinds of light that the ray ignores.
SHADOW = 1 << 2  # A shadow ray. Its throughput is the light sample's contribution if it is unoccluded.
LOCATING = 1 << 3  # An inside test: runs from outside all solids to a path's origin, to find the media there.
AIMED = 1 << 4  # A photon that has not yet reached the caustic caster that it was aimed at.
INDIRECT = 1 << 5  # Descends from a diffuse bounce or a light, so it is not part of the camera's tree.
ACROSS_GAP = 1 << 6  # In the zero-width air gap between glass and an opaque face that touches it.
TURNED = 1 << 7  # Has been reflected, refracted or scattered, so it is no longer the primary ray.
REFLECTED = 1 << 8  # Has been reflected or scattered, so it is not background.

FOLLOW_SHIFT = 9  # Two bits: the setting `follow`, as it applies to this ray.
FOLLOW_ALL, FOLLOW_FIRST, FOLLOW_REFRACTED, FOLLOW_NONE = 0, 1, 2, 3
CHANNEL_SHIFT = 11  # 0 for white light. After dispersion, 1 more than its one colour channel.
BOUNCE_SHIFT, MOST_BOUNCES = 13, 31  # Counts the glossy and diffuse bounces.
DISTORTED = 1 << 18  # Seen by way of a curved surface or a faint reflection, which hides the blur of cached light.
BLURRED = 1 << 19  # Has left a rough lobe, so its hits add nothing to the denoiser's albedo and normal.
DEPTH_SHIFT = 20  # Counts all hits, up to 2047.


# The flags of `Course.state`.
OFF_COURSE = 1  # The ray's direction or medium differs from the course's `exit_direction` or `exit_ior`.
DEFLECTED = 2  # It has been reflected or refracted by its `Deflector`.
FROM_LIGHT = 4  # A photon that has met only flat, smooth faces.
UNBENT = 8  # A shadow ray that passes through solids without refracting.
SHUNS_DEFLECTOR = 16  # A straight shadow ray that ends if it hits its slab, since another one is solved through that.
CLOSEST_HIT = 32  # A shadow ray that cannot use an any-hit query, since nearer glass or a mirror may turn it.
PANES_ONLY = 64  # A photon that has met only panes: thin slabs of glass with parallel faces.
NO_DEFLECTOR = -1


class Course(Record):
    """The direction and IOR in which a specular chain must reach the light, for light sampling to cover it.

    Shadow rays, BSDF samples and photons all track this, so that no path is counted twice. See `flat_glass`.
    """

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
    throughput: Vec3  # The docs and the inspector call it the weight.
    choice: float  # A uniform number for picking between branches, remapped to [0, 1) after each pick.
    media: Media
    width: float  # Of its ray cone, at the origin. It turns negative beyond a focus.
    spread: float  # Of its ray cone, in radians.
    travelled: float  # The distance to the origin from the vertex at which its direction was sampled.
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


def channel_in_flags(ray: Ray) -> int:
    """`channel_of` for the host, which has no compile-time features."""
    return (ray.flags >> CHANNEL_SHIFT & 3) - 1


def channel_of(ray: Ray) -> int:
    """-1 for white light."""
    return channel_in_flags(ray) if uses(DISPERSION) else -1


def colored(ray: Ray, light: Vec3) -> Vec3:
    """Masks light to the colour channel of a dispersed ray.

    The three dispersed rays each carry a third of the RGB throughput, so that they make the same random choices.
    """
    return light if channel_of(ray) < 0 else light * channel_mask(channel_of(ray)) * 3.0


def bounces_of(ray: Ray) -> int:
    return ray.flags >> BOUNCE_SHIFT & MOST_BOUNCES


def depth_of(ray: Ray) -> int:
    return ray.flags >> DEPTH_SHIFT
