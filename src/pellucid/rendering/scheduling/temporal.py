"""Temporal reuse: what a frame with `history=True` takes over from the one before it."""

import math
from dataclasses import fields, replace
from typing import Any, NamedTuple

from pellucid.backends.device import Device, Memory
from pellucid.dsl.language import Vec3
from pellucid.kernel.film import reconstruction
from pellucid.kernel.film import temporal as kernel
from pellucid.kernel.film.view import ALL_PIXELS, View
from pellucid.kernel.integrator.camera import CameraJob
from pellucid.rendering.presets import IN_MOTION, PRESETS
from pellucid.rendering.scheduling.grids import even_shift
from pellucid.rendering.shot import Shot

# Settings that may change without ending the history. They affect only the camera, the pose or the output.
HARMLESS = {
    "size",
    "camera",
    "eye",
    "target",
    "fov",
    "time",
    "exposure",
    "tonemap",
    "metering",
    "passes",
    "on_device",
    "threads",
}
# The share of the pyramid's samples that a frame keeps: if only the camera has moved, and if the scene has changed.
LIGHT_KEPT, LIGHT_KEPT_IN_MOTION = 0.95, 0.7
PRESENT_BIAS = 1.5  # A still view's later frames count for more, since they have the better cache.
MOVING_FRAMES = 3  # When the view comes to rest, the picture so far has the weight of this many still frames.


class Past(NamedTuple):
    """The last frame that was finished. One that is abandoned leaves no trace."""

    shot: Shot
    basis: list[Any]
    colors: Memory
    number: int
    still_frames: int


class History:
    """The past of one renderer's frames. For each, call `continued`, then `aim`, then `blended`.

    Attributes:
        number: Counts the frames since the history began.
        light_kept: The share of the last frame's cached light that still holds.
    """

    def __init__(self, device: Device) -> None:
        self._device = device
        self._past: Past | None = None

    def continued(self, shot: Shot) -> Shot:
        """The shot to expose in place of this one: a cheaper one in motion, and a better one at rest."""
        settings = shot.settings
        basis = [
            shot.packed.look,
            *(getattr(settings, each.name) for each in fields(settings) if each.name not in HARMLESS),
        ]
        past = self._past if self._past and self._past.basis == basis else None
        is_same_world = past is not None and past.shot.world is shot.world
        self._is_same_view = past is not None and _is_same(past.shot, shot)
        is_still = is_same_world and self._is_same_view
        self.number, self._still_frames = (past.number + 1, (past.still_frames + 1) * is_still) if past else (0, 0)
        self.light_kept = 1.0 if is_still else LIGHT_KEPT if is_same_world else LIGHT_KEPT_IN_MOTION if past else 0.0
        self._past, self._basis, self._given = past, basis, shot
        if not shot.preset.deterministic:
            return shot
        if not is_still:
            is_halved = settings.samples is None and not settings.denoise and min(shot.size) > 1
            return replace(shot, preset=IN_MOTION, checkerboard=1 + self.number % 2 if is_halved else ALL_PIXELS)
        preset = replace(PRESETS["standard"], samples=shot.samples, denoises=False, filters_textures=False)
        return replace(shot, preset=preset, world=shot.packed.world(deterministic=False))

    def aim(self, shot: Shot, job: CameraJob) -> CameraJob:
        """Offsets the job's sample indices and subpixel position, so that frames do not repeat samples."""
        if self._still_frames:
            return job.changed(first_sample=self._still_frames * shot.samples % 2**32)
        # A camera that moves shifts the samples by itself.
        across, down = even_shift(self.number * (self._is_same_view and not job.jitter))
        depths = self._device.empty(float, math.prod(shot.film_size))
        first_sample = self.number * shot.samples % 2**32
        return job.changed(
            offset_x=across - 0.5, offset_y=down - 0.5, first_sample=first_sample, depths=depths, has_depths=True
        )

    def blended(self, shot: Shot, job: CameraJob, colors: Memory, stats: Memory) -> Memory:
        """Blends the film's colours with the history, and keeps the result for the next frame."""
        device, count = self._device, math.prod(shot.size)
        blended, kept = device.empty(Vec3, count), device.empty(Vec3, count)
        blend = kernel.TemporalJob(
            _view_of(shot), picture=reconstruction.SampleImage(colors), blended=blended, kept=kept
        )
        if self._past:
            blend.earlier_width, blend.earlier_height = self._past.shot.size
            blend = blend.changed(earlier_view=_view_of(self._past.shot), earlier=self._past.colors)
        if self._still_frames:
            head_start = MOVING_FRAMES if self._given.preset.deterministic else 1
            blend.present = min(PRESENT_BIAS / (self._still_frames + head_start), 1)
        else:
            room = device.empty(reconstruction.WeightedColor, count), device.empty(float, count)
            layout = job.trace.width, job.trace.height, shot.checkerboard, shot.exposure, job.offset_x, job.offset_y
            picture = reconstruction.SampleImage(colors, *room, *layout)
            device.launch(reconstruction.resolve_checkerboard, picture, count)
            blend = blend.changed(picture=picture, stats=stats, depths=job.depths, filters=not job.jitter)
        device.launch(kernel.refine if self._still_frames else kernel.reproject, blend, count)
        self._past = Past(self._given, self._basis, kept, self.number, self._still_frames)
        return blended


def _is_same(one: Shot, other: Shot) -> bool:
    return one.size == other.size and one.views.tobytes() == other.views.tobytes()


def _view_of(shot: Shot) -> View:
    return View(*shot.views[0].tolist())
