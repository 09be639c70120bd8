"""Domain randomization. A draw depends only on the seed, the scene and the frame, so frames come in any order."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from pellucid import Camera, Job, Material, Object, Scene, Settings, focus_distance, placement

T = TypeVar("T")
Floats = NDArray[np.float64]

SAMPLES, VIEW, ENVIRONMENT, OBJECTS = range(4)  # Independent random streams: changing one leaves the others.


class Change(NamedTuple):
    """What a variation does to an object: a transform that follows its own, and new values for its materials."""

    transform: Floats
    preset: Material | None
    values: dict[str, Any]

    def materials(self, materials: Sequence[Material]) -> Sequence[Material]:
        if self.preset:  # The priority says how the solid was modelled to overlap others.
            materials = [replace(self.preset, priority=each.priority) for each in materials]
        return [replace(each, **self.values) for each in materials] if self.values else materials


class Randomizer:
    """The choices for a job's one scene, which is at rest and is seen by `camera`. `index` tells scenes apart."""

    def __init__(self, job: Job, index: int, scene: Scene, camera: Camera) -> None:
        self._job, self._index, self._views, self._camera = job, index, job.scenes[0].views, camera
        self.is_random = self._views is not None and self._views.type == "random"
        is_sequence = not self.is_random and (self._views is not None or job.fps is not None)
        self._hold = job.hold or (job.frames if is_sequence else 1)
        self._distance = focus_distance(scene, camera, Settings())
        self._groups = [
            (variation, group, _pivot(group))
            for variation in job.scenes[0].variations
            for selected in [variation.select(scene.objects)]
            for group in ([selected] if variation.together else [[each] for each in selected])
            if group
        ]

    def settings(self, frame: int) -> dict[str, Any]:
        """The render settings that differ from frame to frame."""
        job, random = self._job, self._random(ENVIRONMENT, frame // self._hold)
        settings: dict[str, Any] = {"seed": int(self._random(SAMPLES, frame).random() * 2**32)}
        if job.environments:
            settings["env"] = _pick(job.environments, random.random())
        if job.env_rotation:
            settings["env_rotation"] = _lerp(job.env_rotation, random.random())
        return settings

    def camera(self, frame: int) -> Camera | None:
        """None where the job keeps to the scene's own."""
        views: Any = self._views
        if views is None:
            return None
        eye, target, fraction = self._on_path(views, frame) if views.type == "path" else self._around(views, frame)
        lens = {"fov": _lerp(views.fov, fraction), "ortho_height": 0.0} if views.fov else {}
        return replace(self._camera, transform=Camera.look_at(eye, target).transform, **lens)

    def changes(self, frame: int) -> list[tuple[Object, Change]]:
        """To be applied in this order."""
        random, changes = self._random(OBJECTS, frame // self._hold), []
        for variation, group, pivot in self._groups:
            position, rotation = (_lerp(each, random.random(3)) for each in (variation.position, variation.rotation))
            turned = placement(position, rotation, _lerp(variation.scale, random.random()))
            turned[:3, 3] += pivot - turned[:3, :3] @ pivot
            preset = _pick(variation.presets, random.random()) if variation.presets else None
            values = {
                name: _lerp(ends, random.random(3) if isinstance(ends[0], tuple) else random.random())
                for name, ends in sorted(variation.material.items())
            }
            changes += [(each, Change(turned, preset, values)) for each in group]
        return changes

    def _on_path(self, views: Any, frame: int) -> tuple[Floats, Floats, float]:
        """The eye, the target, and how far through its range the field of view is."""
        fraction = min(frame / max(self._job.frames - 1, 1), 1)
        return _on_polyline(views.eyes, fraction), _on_polyline(views.targets, fraction), fraction

    def _around(self, views: Any, frame: int) -> tuple[Floats, Floats, float]:
        """The same for a random view or an orbit. An orbit stops one step short of its end, so that it loops."""
        fractions = self._random(VIEW, frame).random(7) if self.is_random else np.full(7, frame / self._job.frames)
        azimuth, elevation = _lerp(views.azimuth, fractions[1]), _lerp(views.elevation, fractions[2])
        distance = _lerp(views.distance, fractions[3]) if views.distance else self._distance
        ahead = self._camera.eye + self._camera.forward * self._distance
        target = _lerp(views.target, fractions[4:]) if views.target else ahead
        return target + placement(rotation=(-elevation, azimuth, 0))[:3, 2] * distance, target, fractions[0]

    def _random(self, purpose: int, number: int) -> np.random.Generator:
        job = self._job
        return np.random.default_rng([job.seed, int(job.settings.get("seed", 0)), self._index, purpose, number])


def _pivot(objects: list[Object]) -> Floats:
    """The bottom centre of their bounds. Turning about Y or scaling about it leaves them standing where they were."""
    low, high = Scene(objects).bounds
    return np.array([(low[0] + high[0]) / 2, low[1], (low[2] + high[2]) / 2])


def _lerp(ends: tuple[Any, Any], fraction: Any) -> Any:
    first, last = np.array(ends, float)
    return ends[0] if ends[0] == ends[1] else (first + (last - first) * fraction).tolist()


def _on_polyline(points: Floats, fraction: float) -> Floats:
    return np.array([np.interp(fraction, np.linspace(0, 1, len(points)), axis) for axis in points.T])


def _pick(choices: Sequence[T], fraction: float) -> T:
    return choices[int(fraction * len(choices))]
