"""Renders the frames of one of a job's scenes, which is built once and re-posed for each."""

from dataclasses import fields, replace
from typing import Any

import numpy as np

import pellucid
from pellucid import Camera, Frame, Job, NextFrame, Object, Settings, placement
from pellucid.batch.inputs import load_with_inputs
from pellucid.batch.manifest import Record
from pellucid.batch.randomization import Randomizer

# This module applies the camera and the pose itself, so the renderer must not apply them again.
APPLIED_SETTINGS = {"eye": None, "target": None, "fov": None, "time": None}
# A frame must not depend on those before it, and is written from the host.
FORCED_SETTINGS = {"history": False, "on_device": False}


class FrameRenderer:
    """Renders any frame of a job that has one scene. A frame is the same whichever came before it."""

    def __init__(self, job: Job, index: int, device: str, threads: int) -> None:
        machine: dict[str, Any] = FORCED_SETTINGS | {"device": device, "threads": threads}
        self._job = job
        self._scene, self.inputs = load_with_inputs(job)
        self._settings = Settings.of(self._scene.settings | job.settings)
        self.renderer = pellucid.Renderer(self._scene, **job.settings | machine)
        self._camera, cameras = self.renderer.camera(), self._scene.cameras
        self._camera_index = cameras.index(self._camera) if self._camera in cameras else None
        self._randomizer = Randomizer(job, index, self._scene, self._camera)
        self._originals: list[tuple[Object, Any, Any]] = []
        self._metered: dict[str, Any] | None = None
        self._sync()
        varied = [each for each, change in self._randomizer.changes(0) if (change.transform != np.eye(4)).any()]
        present = set(self._scene.objects)
        animated = [each for rig in self._scene.rigs for each in rig.objects if job.fps and each in present]
        # An object gets its own BVH when it first moves, which changes rounding. So all move before the first frame.
        for each in varied + animated:
            self._change(each, placement(1.0), each.materials)
        self._sync()

    def render(self, number: int) -> tuple[list[Frame], Record]:
        """The frame, or its left and its right view, and what the manifest keeps about how it was made."""
        job, settings = self._job, self._randomizer.settings(number)
        time = self._settings.time if job.fps is None else (self._settings.time or 0) + number / job.fps
        self._meter({"env": settings["env"]} if "env" in settings else {})
        next_frames: list[NextFrame | None] = [None, None]
        if "motion" in self._settings.passes:
            step = 1 / job.fps if job.fps else self._settings.motion_step
            self._arrange(number, None if time is None else time + step)
            cameras = self._cameras(number if self._randomizer.is_random else number + 1)
            next_frames = [NextFrame.of(self._scene.objects, each) for each in cameras]
        varied = self._arrange(number, time)
        cameras = self._cameras(number)
        frames = [
            self.renderer.render(camera=camera, next_frame=after, **APPLIED_SETTINGS, **settings)
            for camera, after in zip(cameras, next_frames, strict=False)
        ]
        shown = {
            name: value for name, value in job.settings.items() if name not in {*APPLIED_SETTINGS, "camera", "threads"}
        }
        shown |= settings | {"size": self._settings.size, "time": time, "device": self.renderer.device}
        return frames, {"settings": shown, "objects": varied, "views": [{"camera": _fields(x)} for x in cameras]}

    def _cameras(self, number: int) -> tuple[Camera, ...]:
        own = self._camera if self._camera_index is None else self._scene.cameras[self._camera_index]
        camera = self._randomizer.camera(number) or replace(own)  # A copy, so that the renderer refocuses.
        return camera.stereo(self._job.stereo) if self._job.stereo else (camera,)

    def _arrange(self, number: int, time: float | None) -> list[Record]:
        """Poses the scene, and varies it as for this frame. Returns what was varied."""
        self._reset(time)
        records: dict[Object, Record] = {}
        for each, change in self._randomizer.changes(number):
            self._change(each, change.transform, change.materials(each.materials))
            record = records.setdefault(each, {"material": {}})
            record["transform"] = each.transform.tolist()
            if change.preset:
                record["material"] = {"preset": change.preset.name}
            record["material"] |= change.values
        return [
            {"id": place, "name": each.name} | records[each]
            for place, each in enumerate(self._scene.objects, 1)
            if each in records
        ]

    def _change(self, placed: Object, transform: Any, materials: Any) -> None:
        self._originals.append((placed, placed.transform, placed.materials))
        placed.transform, placed.materials = transform @ placed.transform, materials

    def _reset(self, time: float | None) -> None:
        while self._originals:
            placed, transform, materials = self._originals.pop()
            placed.transform, placed.materials = transform, materials
        self._scene.pose(time)

    def _meter(self, lighting: dict[str, Any]) -> None:
        """The renderer meters at its first use of an environment. That has the scene at rest, and frame 0's camera."""
        if lighting != self._metered:
            self._reset(self._settings.time)
            self.renderer.exposure(camera=self._cameras(0)[0], **APPLIED_SETTINGS, **lighting)
            self._metered = lighting

    def _sync(self) -> None:
        """Traces one ray, which makes the renderer upload and meter the scene as it now is."""
        self.renderer.trace_rays((0, 0, 0), (0, 1, 0), color=False, passes="id", time=None)


def _fields(camera: Camera) -> Record:
    return {each.name: getattr(camera, each.name) for each in fields(camera)} | {"transform": camera.transform.tolist()}
