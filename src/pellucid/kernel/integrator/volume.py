"""What happens to a ray between faces: absorption, and the change of radiance from one medium to the next."""

from pellucid.kernel.integrator.interface import ior_around
from pellucid.kernel.integrator.ray import Ray
from pellucid.kernel.integrator.surface import Surface
from pellucid.kernel.material.media import AIR, distance_inside, leave
from pellucid.kernel.material.optics import transmittance
from pellucid.kernel.world import World


def radiance_scale(world: World, ray: Ray) -> float:
    """1 / n². Basic radiance, which is radiance times this, is the same all along a ray, so paths carry that."""
    ior = ior_around(world, ray)
    return 1.0 / (ior * ior)


def attenuate(world: World, ray: Ray, distance: float) -> None:
    """Applies Beer-Lambert. A ray outside a solid's box has left it by a hole, so the box ends the medium."""
    while ray.media.top != AIR:
        medium = world.media[ray.media.top]
        inside = distance_inside(medium.low, medium.high, ray.origin, ray.direction)
        if world.has_absorption:
            ray.throughput *= transmittance(medium.absorption, min(inside, distance))
        if distance <= inside:
            return
        leave(ray.media, ray.media.top)


def attenuate_since_hole(world: World, ray: Ray, surface: Surface) -> None:
    """Absorption for a ray that leaves a solid which it entered by a hole. It is taken to enter at the solid's box."""
    medium = world.media[surface.before.top]
    inside = distance_inside(medium.low, medium.high, surface.point, -ray.direction)
    ray.throughput *= transmittance(medium.absorption, min(inside, surface.distance))
