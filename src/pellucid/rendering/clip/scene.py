"""A scene as a clip shows it: posed, turned, and framed once for all of its motion."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pellucid.rendering.environment import choose_environment
from pellucid.rendering.settings import Settings
from pellucid.rendering.view import choose_camera, focus_distance
from pellucid.scene.mesh import Mesh
from pellucid.scene.object import Object
from pellucid.scene.placement import placement
from pellucid.scene.scene import Scene
from pellucid.scene.staging.stage import stage_objects
from pellucid.scene.staging.subject import hull_points
from pellucid.scene.transforms import moved

SURVEYED_POSES, SURVEYED_TURNS = 24, 36
DIRECTIONS = np.indices((5, 5, 5)).reshape(3, -1).T - 2  # Support points along these approximate a convex hull.


class ClipScene:
    """Follows a scene through the poses at `times`. With `turns`, objects and lights turn before a still camera.

    Attributes:
        shown: The scene to render, with its stage.
    """

    def __init__(self, scene: Scene, settings: Settings, times: Sequence[float], turns: bool) -> None:
        self._scene, self._settings = scene, settings
        points = np.hstack([self._outline(time) for time in _surveyed(times)])
        self._pivot = np.array(settings.target or (points.min(axis=1) + points.max(axis=1)) / 2)
        if turns:
            matrices = map(self._turn, np.linspace(0, 360, SURVEYED_TURNS, endpoint=False))
            points = np.hstack([matrix[:3, :3] @ points + matrix[:3, 3:] for matrix in matrices])
        # Framing and the stage read only vertices, so a mesh of one triangle can stand for the swept volume.
        self._swept = Scene([Object(Mesh(points.T, np.array([[0, 1, 2]])))], cameras=scene.cameras)
        self._copies = [Object(each.mesh, each.materials, each.transform, each.name) for each in scene.objects]
        self.shown = Scene(self._copies + stage_objects(self._swept, settings.stage), settings=scene.settings)
        self.move(times[0], 0)
        self._environment = choose_environment(scene, settings)

    def move(self, time: float, degrees: float) -> None:
        """Brings `shown` to this instant and this turn."""
        self._scene.pose(time)
        turn = self._turn(degrees)
        for copy, original in zip(self._copies, self._scene.objects, strict=True):
            copy.mesh, copy.transform = original.mesh, turn @ original.transform if degrees else original.transform
        self.shown.lights = [moved(light, turn) for light in self._scene.lights] if degrees else self._scene.lights

    def settings(self) -> dict[str, Any]:
        """The settings that render `shown` as it now stands, in place of the user's."""
        camera = choose_camera(self._swept, self._settings)
        return dict.fromkeys(("eye", "target", "fov", "time")) | {
            "camera": camera,
            "focus": focus_distance(self._swept, camera, self._settings),
            "stage": "none",
            "env": self._environment,
        }

    def _outline(self, time: float) -> NDArray[np.float64]:
        self._scene.pose(time)
        points = hull_points(self._scene)
        return points[:, [(direction @ points).argmax() for direction in DIRECTIONS]]

    def _turn(self, degrees: float) -> NDArray[np.float64]:
        return placement(self._pivot, rotation=(0, degrees, 0)) @ placement(-self._pivot)


def _surveyed(times: Sequence[float]) -> list[float]:
    distinct = sorted(set(times))
    return [*distinct[:: math.ceil(len(distinct) / SURVEYED_POSES)], distinct[-1]]
