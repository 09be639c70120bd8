"""Runs the kernel of labels, for the pixels of a shot or for any rays."""

import math
from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

from pellucid.backends.device import Memory
from pellucid.backends.dlpack import DeviceArray
from pellucid.errors import SettingsError
from pellucid.formats.passes import PASSES
from pellucid.kernel.features import DETERMINISTIC, DISPERSION, LAYERS, LIT
from pellucid.kernel.integrator.labels import trace_labels
from pellucid.kernel.integrator.passes import LabelJob, Passes
from pellucid.rendering.next_frame import NextFrame, pack_inverses, pack_moves
from pellucid.rendering.rays import Rays
from pellucid.rendering.shot import Shot
from pellucid.scene.object import Object

DISTANCE_PASSES = {"depth", "range", "id"}
STRAIGHT_PASSES = {"layers", "layer_ids", "opaque_depth"}
SEEN_PASSES = {name for name in PASSES if name.startswith("seen_")} | {"refractive_flow"}
MOST_VALUES = 2**31 - 1  # Kernels count in int32.


def label_views(
    shot: Shot, objects: Sequence[Object], shape: tuple[int, ...], coming: NextFrame, next_views: NDArray[Any]
) -> dict[str, DeviceArray]:
    """The passes of a shot's pixels, as arrays that start with `shape`. They are made with a pinhole."""
    device, views, moves = shot.device, shot.views.copy(), []
    views["aperture"] = 0
    job = LabelJob(shot.trace_job().changed(views=device.upload(views)))
    if "motion" in shot.settings.passes:
        moves = pack_moves(device, shot.packed.geometry, objects, coming)
        job = job.changed(moves=moves[0], next_views=device.upload(next_views))
    return _label(shot, objects, shape, shot.settings.passes, job)


def label_rays(shot: Shot, objects: Sequence[Object], rays: Rays, names: Sequence[str]) -> dict[str, DeviceArray]:
    """These passes of the rays, in the shot's world."""
    upload = shot.device.upload
    job = LabelJob(shot.trace_job(), origins=upload(rays.origins), directions=upload(rays.directions), has_rays=True)
    return _label(shot, objects, rays.shape, names, job)


def _label(
    shot: Shot, objects: Sequence[Object], shape: tuple[int, ...], names: Sequence[str], job: LabelJob
) -> dict[str, DeviceArray]:
    device, packed, wanted = shot.device, shot.packed, set(names)
    shapes = {name: shape + PASSES[name].shape(shot.settings.layer_count) for name in names}
    if max(map(math.prod, shapes.values())) > MOST_VALUES:
        raise SettingsError(f"a pass can hold {MOST_VALUES:,} numbers: ask for fewer pixels or layers at a time")
    memories: dict[str, Memory] = {name: device.allocate(PASSES[name].dtype, math.prod(shapes[name])) for name in names}
    job = job.changed(
        passes=Passes(**{name: Passes.fields[name].annotation(memory, True) for name, memory in memories.items()}),
        to_objects=device.upload(pack_inverses(objects, packed.geometry.origin)) if "object_position" in wanted else 0,
        origin=packed.geometry.origin,
        layer_count=shot.settings.layer_count * any(PASSES[name].layered for name in names),
        solid_count=len(packed.parts.media) - 1,
        needs_surface=not wanted <= DISTANCE_PASSES,
        goes_straight=bool(wanted & STRAIGHT_PASSES),
        goes_on=bool(wanted & SEEN_PASSES),
    )
    # Labels take no light, but the layers of a material, which dim what passes it, come only with LIT.
    features = packed.features if packed.features & LAYERS else packed.features & ~LIT
    device.launch(trace_labels, job, math.prod(shape), features & ~DISPERSION | DETERMINISTIC)
    return {name: DeviceArray(device, memory, shapes[name]) for name, memory in memories.items()}
