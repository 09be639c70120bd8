"""A face's opacity, relative IOR and BSDF, given the nested media on its two sides."""

from pellucid.dsl.intrinsics import uses
from pellucid.kernel.features import DISPERSION
from pellucid.kernel.integrator.ray import SHADOW, Ray, channel_of, has
from pellucid.kernel.integrator.surface import Surface
from pellucid.kernel.material.bsdf import Bsdf, ShadingFrame, make_bsdf
from pellucid.kernel.material.media import AIR
from pellucid.kernel.material.optics import index_at, wavelength_of
from pellucid.kernel.material.params import coverage
from pellucid.kernel.world import World

MIRROR_METALLIC, MIRROR_ROUGHNESS = 0.9, 0.1  # A surface at least this metallic and this smooth is a mirror.


def bounds_solid(world: World, surface: Surface) -> bool:
    return world.parts[surface.part].solid != AIR


def opacity_of(world: World, surface: Surface, culls: bool) -> float:
    """The share of a ray that the face stops. It is 0 for a false interface between media, or a culled back face."""
    if bounds_solid(world, surface):
        is_there = world.media[surface.before.top].substance != world.media[surface.beyond.top].substance
    else:
        is_there = surface.front or surface.params.double_sided or not culls
    return coverage(surface.params) if is_there else 0.0


def ior_around(world: World, ray: Ray) -> float:
    """Of the medium that a ray is in, for white light."""
    return world.media[ray.media.top].ior


def relative_ior(world: World, surface: Surface) -> float:
    """n_far / n_near, for white light."""
    near = world.media[surface.before.top].ior
    return (
        world.media[surface.beyond.top].ior / near
        if bounds_solid(world, surface)
        else max(surface.params.ior / near, 1.0)
    )


def disperses(world: World, surface: Surface) -> bool:
    if not (uses(DISPERSION) and bounds_solid(world, surface)):
        return False
    return world.media[surface.before.top].dispersion + world.media[surface.beyond.top].dispersion > 0.0


def dispersed_relative_ior(world: World, surface: Surface, ray: Ray, hue: float) -> float:
    """`relative_ior` for a ray that may have been dispersed. Light samples are solved for white light."""
    if channel_of(ray) < 0 or has(ray, SHADOW) or not disperses(world, surface):
        return relative_ior(world, surface)
    near, far = world.media[surface.before.top], world.media[surface.beyond.top]
    wavelength = wavelength_of(channel_of(ray), hue)
    return index_at(far.ior, far.dispersion, wavelength) / index_at(near.ior, near.dispersion, wavelength)


def bsdf_at(world: World, ray: Ray, surface: Surface, eta: float) -> Bsdf:
    is_solid = bounds_solid(world, surface)
    bsdf = make_bsdf(
        world.albedo,
        surface.params,
        ShadingFrame(surface.shading, surface.coat_normal, surface.anisotropy_direction),
        -ray.direction,
        eta,
        not is_solid,
    )
    if is_solid and min(surface.before.top, surface.beyond.top) != AIR:
        bsdf.tint = world.media[surface.before.top].tint * world.media[surface.beyond.top].tint  # It bounds both.
    return bsdf
