"""Next event estimation through flat glass and off flat mirrors, and the tests that keep it from double counting.

Shadow rays refract at flat, smooth faces. A light sample is valid if its ray ends on course: in the direction and the
medium that the sample predicted at the light. Parallel panes keep a ray's direction, so a straight sample passes any
number of them. Other paths are solved by `light.manifold` through one plane, the deflector: a mirror, a face of the
solid that holds the point or the light, or a slab that is thick enough to shift a near light.

BSDF samples and photons track the same `Course`, which tells them whether light sampling covers their path.
"""

from pellucid.dsl.intrinsics import assign, uses
from pellucid.dsl.language import Vec3
from pellucid.kernel.features import INDIRECT_RAYS
from pellucid.kernel.integrator.ray import (
    DEFLECTED,
    FROM_LIGHT,
    NO_DEFLECTOR,
    OFF_COURSE,
    SHUNS_DEFLECTOR,
    UNBENT,
    Ray,
    channel_of,
    in_state,
)
from pellucid.kernel.integrator.surface import Surface
from pellucid.kernel.light.manifold import Connection, connect, height_over
from pellucid.kernel.light.records import CAUSTIC, SKY, SUN, Deflector, Light, Lights
from pellucid.kernel.material.bsdf import Bsdf, fresnel_split, passes_straight, straight_transmittance
from pellucid.kernel.material.media import AIR
from pellucid.kernel.material.microfacets import is_rough
from pellucid.kernel.material.optics import index_at, reflect, refract, wavelength_of
from pellucid.kernel.math.functions import FAR, cross, dot, length, renormalized
from pellucid.kernel.math.sampler import choose
from pellucid.kernel.world import World

PARALLEL = 3e-3  # Radians. Directions this near are equal. It allows for the error in a few nearly flat faces' normals.
ALIGNED = 1.0 - 0.5 * PARALLEL * PARALLEL  # The cosine of that.
SAME_IOR = 1e-4
THICK = 5e-3  # As a share of the distance to the light. Thinner slabs are not solved: `aim_at_light` corrects for them.


def is_flat_specular(surface: Surface, bsdf: Bsdf) -> bool:
    return surface.is_flat and not is_rough(bsdf.ggx)


def check_course(ray: Ray, direction: Vec3, ior: float) -> None:
    """Sets or clears OFF_COURSE for a ray that goes on in this direction and medium."""
    course, error = ray.course, direction - ray.course.exit_direction
    is_off = dot(error, error) > PARALLEL * PARALLEL or abs(ior - course.exit_ior) > SAME_IOR
    course.state = course.state & ~OFF_COURSE | (OFF_COURSE if is_off else 0)


def lies_on(deflector: Deflector, surface: Surface) -> bool:
    """Whether a hit is on a mirror, or on either side of a slab."""
    height, cosine = height_over(deflector, surface.point), dot(surface.normal, deflector.normal)
    if deflector.thickness == 0.0:
        return surface.part == deflector.part and cosine > ALIGNED and abs(height) <= deflector.tolerance
    return abs(cosine) > ALIGNED and min(abs(height), abs(height + deflector.thickness)) <= deflector.tolerance


def seeks_mirror(world: World, ray: Ray, part: int) -> bool:
    """Whether a shadow ray may be about to reflect off this part."""
    if not uses(INDIRECT_RAYS) or in_state(ray, DEFLECTED) or not 0 <= ray.course.deflector < world.lights.mirror_count:
        return False
    return world.lights.deflectors[ray.course.deflector].part == part


def pick_deflector(
    world: World, ray: Ray, light: Light, point: Vec3, target: Vec3, reflects: bool, connection: Connection
) -> tuple[int, int]:
    """Picks uniformly among the deflectors that connect the point to the target, by reservoir sampling.

    Returns the pick and the number of candidates, and fills in `connection`. Of slabs, only the thickest is a
    candidate.
    """
    lights, is_distant = world.lights, light.kind == SUN or light.kind == SKY
    solid = ray.media.top if ray.media.top != AIR else light.solid
    first, end, is_slab = 0, lights.mirror_count, not reflects and solid == AIR
    if is_slab:
        first, end = end, end + (0 if is_distant else lights.slab_count)
    elif not reflects:
        first, end = world.media[solid].first_face, world.media[solid].end_face
    picked, count = NO_DEFLECTOR, 0
    for index in range(first, end if is_slab or light.flags & CAUSTIC != 0 else first):
        deflector = lights.deflectors[index]
        if is_slab and (count > 0 or deflector.thickness < THICK * length(target - point)):
            break
        found = connect(deflector, point, target, is_distant, light.radius)
        if found.is_valid and (found.exit_ior == 0.0 or (found.exit_ior == 1.0) == (ray.media.top != AIR)):
            count += 1
            is_picked, ray.choice = choose(ray.choice, 1.0 / count)
            if is_picked:
                picked = index
                assign(connection, found)
    return picked, count


def cross_with_shadow(world: World, ray: Ray, surface: Surface, bsdf: Bsdf, opacity: float) -> Vec3:
    """Refracts or reflects a shadow ray at a face, and returns the share of it that goes on."""
    course, straight = ray.course, straight_transmittance(bsdf)
    if not uses(INDIRECT_RAYS) or in_state(ray, UNBENT):
        return 1.0 - opacity + straight * opacity
    is_flat = is_flat_specular(surface, bsdf)
    is_deflector = is_flat and course.deflector != NO_DEFLECTOR and not in_state(ray, DEFLECTED)
    is_deflector = is_deflector and lies_on(world.lights.deflectors[course.deflector], surface)
    reflects = is_deflector and course.deflector < world.lights.mirror_count
    if not reflects and (bsdf.glass == 0.0 or passes_straight(bsdf)):
        return 1.0 - opacity + straight * opacity
    meets, ray.choice = choose(ray.choice, opacity)
    if not meets:
        return Vec3(1.0)
    if not is_flat:
        ray.direction, course.state = course.exit_direction, course.state & ~OFF_COURSE | UNBENT
        return straight * course.straight_share
    if is_deflector:
        course.state |= DEFLECTED
    reflected, refracted = fresnel_split(bsdf, dot(bsdf.wo, surface.shading), bsdf.eta)
    ray.direction = renormalized(
        reflect(bsdf.wo, surface.shading) if reflects else refract(bsdf.wo, surface.shading, bsdf.eta)
    )
    check_course(ray, ray.direction, world.media[surface.before.top if reflects else surface.beyond.top].ior)
    if is_deflector and in_state(ray, SHUNS_DEFLECTOR):
        return Vec3(0.0)
    return reflected if reflects else refracted


def aim_at_light(ray: Ray) -> None:
    """Aims a shadow ray at its point on the light again, after a pane has shifted it sideways, and sets `t_max`."""
    course = ray.course
    if course.is_distant or in_state(ray, OFF_COURSE):
        ray.t_max = FAR
        return
    offset = course.light_point - ray.origin
    ray.t_max = length(offset)
    if dot(offset, ray.direction) > 0.0:
        ray.direction = course.exit_direction = offset / ray.t_max
    else:
        ray.t_max = 0.0  # It started within rounding of the light.


def has_arrived(world: World, ray: Ray) -> bool:
    """Whether an unoccluded shadow ray took the path that its light sample predicted."""
    if not uses(INDIRECT_RAYS):
        return True
    lights, deflector = world.lights, ray.course.deflector
    awaits_deflector = 0 <= deflector < lights.mirror_count + lights.slab_count
    return not in_state(ray, OFF_COURSE) and (in_state(ray, DEFLECTED | SHUNS_DEFLECTOR) or not awaits_deflector)


def is_listed_mirror(lights: Lights, surface: Surface) -> bool:
    for index in range(lights.mirror_count):  # noqa: SIM110  (The dialect has no generators.)
        if lies_on(lights.deflectors[index], surface):
            return True
    return False


def is_light_sampled(world: World, ray: Ray, light_solid: int, hue: float) -> bool:
    """Whether light sampling covers a photon's path, which is then not stored. `light_solid` is `Light.solid`."""
    if not in_state(ray, FROM_LIGHT) or not in_state(ray, OFF_COURSE):
        return in_state(ray, FROM_LIGHT)
    course, is_inside = ray.course, ray.media.top != AIR
    medium = world.media[ray.media.top if is_inside else light_solid]
    if in_state(ray, DEFLECTED) or abs(course.exit_ior - (1.0 if is_inside else medium.ior)) > SAME_IOR:
        return False
    ior = (
        medium.ior
        if channel_of(ray) < 0
        else index_at(medium.ior, medium.dispersion, wavelength_of(channel_of(ray), hue))
    )
    # By Snell's law, this lies along the outward normal of the one face that would have refracted the photon so.
    change = course.exit_direction - ray.direction * ior if is_inside else course.exit_direction * ior - ray.direction
    for index in range(medium.first_face, medium.end_face):
        normal = world.lights.deflectors[index].normal
        error = cross(change, normal)
        if dot(error, error) <= PARALLEL * PARALLEL and dot(change, normal) > 0.0:
            return True
    return False
