"""Processes a traced ray: medium attenuation, the surface interaction and its BSDF, then the integrator's hooks."""

from typing import Any

from pellucid.dsl.intrinsics import copy, uses
from pellucid.dsl.language import Buffer, Vec3
from pellucid.kernel.features import INDIRECT_RAYS, LIT
from pellucid.kernel.geometry.bvh import part_of
from pellucid.kernel.geometry.traversal import NO_HIT, Hit
from pellucid.kernel.integrator.dispersion import disperse, shows_dispersion
from pellucid.kernel.integrator.flat_glass import aim_at_light, cross_with_shadow, seeks_mirror
from pellucid.kernel.integrator.interface import bsdf_at, dispersed_relative_ior, opacity_of
from pellucid.kernel.integrator.loop import Hook
from pellucid.kernel.integrator.ray import (
    DEPTH_SHIFT,
    LOCATING,
    SHADOW,
    Ray,
    bounces_of,
    depth_of,
    has,
    is_indirect,
    is_occlusion_ray,
)
from pellucid.kernel.integrator.roulette import split_or_roulette
from pellucid.kernel.integrator.shadow import reach_light
from pellucid.kernel.integrator.state import PathState, TraceJob, push
from pellucid.kernel.integrator.surface import Surface, spawn_ray, surface_at
from pellucid.kernel.integrator.volume import attenuate, attenuate_since_hole, radiance_scale
from pellucid.kernel.material.bsdf import Bsdf
from pellucid.kernel.math.functions import average, dot, max_component

DEEPEST_PASS = 2000  # The depth limit for rays that pass straight through faces.


def trace(job: Any, path: Any, stack: Buffer[Ray], ray: Ray, hit: Hit, shade_miss: Hook, shade_hit: Hook) -> None:
    """Ends in `shade_miss(job, path, ray)` or in `shade_hit(job, path, stack, ray, surface, bsdf, opacity)`.

    Neither is called for a shadow ray that is occluded or reaches its light, for a white ray that dispersion replaces
    with one for each colour channel, or for a LOCATING ray at its end.
    """
    world, state = job.trace.world, path.state
    state.rays += int(ray.t_max > 0.0)
    if hit.slot == NO_HIT:
        if has(ray, LOCATING):
            attenuate(world, ray, ray.t_max)
            # It has reached the origin of the path's first ray, which is next on the stack and takes its media.
            stack[state.top - 1].media, state.ior_squared = ray.media, 1.0 / radiance_scale(world, ray)
        elif uses(LIT) and has(ray, SHADOW):
            reach_light(job.trace, state, ray)
        else:
            shade_miss(job, path, ray)
        return
    part = part_of(world.bvh.instances[hit.instance], hit.slot)
    if is_occlusion_ray(ray) and world.bvh.blocks[part] and not seeks_mirror(world, ray, part):
        return
    throughput, media = ray.throughput, copy(ray.media)
    if world.parts[part].solid != ray.media.top or world.has_absorption:
        attenuate(world, ray, hit.distance)
    surface = surface_at(world, ray, hit, job.trace.policy.sharpness)
    if world.has_absorption and surface.before.top > ray.media.top:
        # The ray leaves a solid that it never entered by a face, so the mesh is not closed.
        attenuate_since_hole(world, ray, surface)
    is_query = has(ray, SHADOW | LOCATING)
    opacity = opacity_of(world, surface, not (is_query or is_indirect(ray)) and bounces_of(ray) == 0)
    if opacity > 0.0 and not is_query and shows_dispersion(job.trace, ray, surface):
        # Undo the attenuation, since each channel's ray is traced again from the same origin.
        ray.throughput, ray.media = throughput, media
        disperse(job.trace, state, stack, ray)
        return
    eta = dispersed_relative_ior(world, surface, ray, state.hue)
    ray.media, ray.flags = surface.before, ray.flags + (1 << DEPTH_SHIFT)
    shade_hit(job, path, stack, ray, surface, bsdf_at(world, ray, surface, eta), opacity)


def stops_here(
    job: TraceJob, state: PathState, stack: Buffer[Ray], ray: Ray, surface: Surface, bsdf: Bsdf, opacity: float
) -> bool:
    """Alpha transparency: pushes the share of a ray that passes the face. Returns whether any is left to shade.

    `ray.throughput` is scaled to the share that is left. Shadow rays and LOCATING rays are never shaded.
    """
    passing, staying = Vec3(1.0 - opacity), opacity
    if has(ray, LOCATING):
        passing, staying = Vec3(1.0), 0.0
    elif uses(LIT) and has(ray, SHADOW):
        passing, staying = cross_with_shadow(job.world, ray, surface, bsdf, opacity), 0.0
    elif 0.0 < opacity < 1.0:
        weight = average(ray.throughput)
        passes, stays = split_or_roulette(job, state, ray, weight * (1.0 - opacity), weight * opacity)
        passing, staying = Vec3((1.0 - opacity) * passes), opacity * stays
    pass_through(state, stack, ray, surface, passing)
    ray.throughput *= staying
    return staying > 0.0


def pass_through(state: PathState, stack: Buffer[Ray], ray: Ray, surface: Surface, share: Vec3) -> None:
    """Pushes the ray's continuation beyond a face, with its throughput scaled by `share`."""
    if max_component(share * ray.throughput) > 0.0 and depth_of(ray) < DEEPEST_PASS:
        onward = straight_on(ray, surface)
        onward.throughput *= share
        if uses(INDIRECT_RAYS) and has(ray, SHADOW):
            aim_at_light(onward)
        push(state, stack, onward)


def straight_on(ray: Ray, surface: Surface) -> Ray:
    onward = copy(ray)
    spawn_ray(surface, onward, ray.direction)
    onward.width += ray.spread * surface.distance
    onward.t_max -= dot(onward.origin - ray.origin, ray.direction)
    onward.travelled += surface.distance
    return onward
