"""Records a pixel's ray tree on the device, and names what its rays met."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pellucid.kernel.geometry.traversal import NO_HIT
from pellucid.kernel.integrator.camera import CameraJob
from pellucid.kernel.integrator.inspector import InspectJob, Outcome, Step, record_tree
from pellucid.kernel.integrator.ray import INDIRECT, LOCATING, SHADOW, Ray, bounces_of, channel_in_flags, depth_of, has
from pellucid.kernel.material.media import AIR
from pellucid.rendering.inspector.ray_tree import Ending, Interface, RayHit, RayKind, RayTree, TracedRay
from pellucid.rendering.shot import Shot
from pellucid.scene.checks import Triple
from pellucid.scene.object import Object

USUAL_STEPS = 2048  # A larger tree is recorded again.

Noted = Any  # One item of an array of `Step`.


def inspect(shot: Shot, job: CameraJob, objects: Sequence[Object], pixel: tuple[int, int]) -> RayTree:
    """The tree of the pixel's first sample. `job` has the stored light."""
    steps, outcome = _record(shot, job, pixel)
    # These only find the media in which the camera's ray starts.
    steps = steps[steps["ray"]["flags"] & LOCATING == 0]
    lights = np.diff(steps["radiance"].astype(float), axis=0, prepend=0) * float(outcome["ior_squared"])
    cuts = np.diff(steps["cut"].astype(float), axis=0, prepend=0)
    rays: list[TracedRay] = []
    waiting: list[int | None] = [None]  # The parent of each ray on the kernel's stack.
    for index, (step, light, cut) in enumerate(zip(steps, lights, cuts, strict=True)):
        parent, ray = waiting.pop(), step["ray"]
        waiting += [index] * step["pushed"]
        traced = TracedRay(
            parent=parent,
            kind="camera" if parent is None else _kind(shot, step, steps[parent]),
            origin=_triple(ray["origin"] + shot.packed.geometry.origin),
            direction=_triple(ray["direction"]),
            weight=_triple(ray["throughput"]),
            contribution=_triple(light),
            cut=_triple(cut),
            hit=None if step["part"] == NO_HIT else _hit(shot, objects, step),
            ending=None if step["pushed"] else _ending(step, light, cut, shot.preset.max_depth),
        )
        rays.append(traced)
    closing = (outcome["color"] - lights.sum(axis=0)) * cuts.any()
    return RayTree(pixel, _triple(outcome["color"]), _triple(closing), tuple(rays))


def _record(shot: Shot, job: CameraJob, pixel: tuple[int, int]) -> tuple[NDArray[Any], Any]:
    device, room = shot.device, USUAL_STEPS
    job = job.changed(
        tasks=device.upload(np.array([pixel[1] * job.trace.width + pixel[0]], np.uint64)), has_guides=False
    )
    while True:
        steps, outcomes = device.empty(Step, room), device.empty(Outcome, 1)
        device.launch(record_tree, InspectJob(job, steps, outcomes, room), 1, shot.features)
        outcome = outcomes.read()[0]
        if outcome["steps"] <= room:
            return steps.read()[: outcome["steps"]], outcome
        room = int(outcome["steps"])


def _flags(step: Noted) -> Ray:
    return Ray(flags=int(step["ray"]["flags"]))


def _kind(shot: Shot, step: Noted, parent: Noted) -> RayKind:
    ray, earlier, direction = _flags(step), _flags(parent), step["ray"]["direction"]
    if has(ray, SHADOW):
        return "shadow"
    if channel_in_flags(ray) != channel_in_flags(earlier):
        return "dispersed"
    if (direction == parent["ray"]["direction"]).all() and _interface(shot, parent) in ("none", "opaque"):
        return "straight"
    if has(ray, INDIRECT) and bounces_of(ray) > bounces_of(earlier):
        return "scattered"
    return "reflected" if direction @ parent["normal"] > 0 else "refracted"


def _interface(shot: Shot, step: Noted) -> Interface:
    if not step["opacity"]:
        return "none"
    return (
        "opaque" if not step["glass"] else "thin" if shot.packed.parts.table["solid"][step["part"]] == AIR else "solid"
    )


def _ending(step: Noted, light: NDArray[Any], cut: NDArray[Any], max_depth: int) -> Ending:
    ray, has_hit = _flags(step), step["part"] != NO_HIT
    if has(ray, SHADOW):
        return "blocked" if has_hit else "light"
    if not has_hit:
        return "environment" if step["ray"]["t_max"] > 0 else "not followed"
    if depth_of(ray) + 1 >= max_depth:
        return "too deep"
    if cut.any():
        return "too light"
    return "surface" if light.any() else "absorbed"


def _hit(shot: Shot, objects: Sequence[Object], step: Noted) -> RayHit:
    parts = shot.packed.parts

    def source(part: int) -> tuple[int, int]:
        return int(parts.table["owner"][part]), int(parts.slots[part])

    def name(owner: int) -> str:
        return objects[owner].name or f"object {owner}"

    def medium(solid: int) -> str:
        if solid == AIR:
            return "air"
        owner, slot = source(int(np.argmax(parts.table["solid"] == solid)))
        return objects[owner].materials[slot].name or name(owner)

    owner, slot = source(step["part"])
    return RayHit(
        object=name(owner),
        object_index=owner,
        material=objects[owner].materials[slot].name,
        slot=slot,
        point=_triple(step["point"] + shot.packed.geometry.origin),
        normal=_triple(step["normal"]),
        distance=float(np.linalg.norm(step["point"] - step["ray"]["origin"])),
        media=(medium(step["before"]), medium(step["beyond"])),
        eta=float(step["eta"]),
        interface=_interface(shot, step),
        reflectance=float(step["reflected"].mean()),
        transmittance=float(step["refracted"].mean()),
    )


def _triple(values: NDArray[Any]) -> Triple:
    x, y, z = values.tolist()
    return x, y, z
