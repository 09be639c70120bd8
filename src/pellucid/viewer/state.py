"""What the viewer is looking at, and how each command changes that."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from time import perf_counter
from typing import Any, TypeVar, get_args

import numpy as np

from pellucid import Camera, Renderer, Settings, SettingsError, focus_distance
from pellucid.viewer import commands
from pellucid.viewer.command_line import Source
from pellucid.viewer.navigation import Pose
from pellucid.viewer.picking import Picked, patch_view

T = TypeVar("T")

MOST_PIXELS = 2560 * 1440  # A larger page gets a picture that is scaled up.
ENVIRONMENTS = {"Studio": "studio", "Blue sky": (0.25, 0.32, 0.45), "White": 1.0, "Grey": 0.18, "Black": 0.0}
NO_VIEW = dict.fromkeys(("camera", "eye", "target", "fov"))


class ViewState:
    """
    Attributes:
        chosen: The settings that the user has given or changed, apart from the camera's moves and the time.
        time: Of the animation, or None for a still scene.
    """

    def __init__(self, renderer: Renderer, source: Source, settings: dict[str, Any]) -> None:
        scene = self.scene = renderer.scene
        self._renderer, self._source = renderer, source
        self.time = (Settings.of(scene.settings | settings).time or 0.0) if scene.duration else None
        self.chosen: dict[str, Any] = {}
        self._choose(**{"quality": "realtime"} | settings)
        self._follows_page = "size" not in settings
        self._first_view = {name: getattr(self.settings, name) for name in NO_VIEW}
        env = self.settings.env
        self._environments = {env.name if isinstance(env, Path) else "As loaded": env} | ENVIRONMENTS
        self._environment, self._animation = 0, -1
        self.is_playing, self._clock = False, 0.0
        self.picked: Picked | None = None
        self._pose: Pose | None = None

    @property
    def camera(self) -> Camera:
        """Until the user moves, one of the scene's own cameras follows its animation."""
        if self._pose:
            return self._pose.camera
        cameras = self.scene.cameras
        return (
            self._home
            if self._camera_index is None or self._camera_index >= len(cameras)
            else cameras[self._camera_index]
        )

    def render_settings(self) -> dict[str, Any]:
        """Those of the present view, at full size."""
        view = self._pose.settings() if self._pose else NO_VIEW | {"camera": self.camera}
        return self.chosen | view | {"size": self.settings.size, "time": self.time}

    def command_line(self) -> str:
        """The command that renders this view. It leaves the preset to the command's default unless it is a slow one."""
        settings = self.chosen | (self._pose.settings() if self._pose else {})
        settings |= {"size": self.settings.size, "time": self.time and round(self.time, 4)}
        if settings["quality"] == "realtime":
            del settings["quality"]
        return self._source.command(settings, self.scene.settings, self._animation if self._animation >= 0 else None)

    def describe(self) -> dict[str, Any]:
        """What the page's controls show."""
        scene = self.scene
        return {name: getattr(self.settings, name) for name in get_args(commands.SettingName)} | {
            "title": self._source.title,
            "environments": list(self._environments),
            "environment": self._environment,
            "cameras": [each.name or f"Camera {index}" for index, each in enumerate(scene.cameras)],
            "animations": [each.name or f"Animation {index}" for index, each in enumerate(scene.animations)],
            "animation": self._animation,
            "duration": scene.duration,
            "playing": self.is_playing,
            "picked": self.picked and self.picked.describe(),
        }

    def advance(self) -> None:
        """Lets the animation catch up with the clock."""
        earlier, self._clock = self._clock, perf_counter()
        self._seek(((self.time or 0.0) + self._clock - earlier) % self.scene.duration)

    def apply(self, command: commands.Command) -> bool:
        """Returns whether the picture has changed. Raises `PellucidError` for a value that does not fit."""
        match command:
            case commands.Orbit() | commands.Look() | commands.Pan() | commands.Zoom() | commands.Fly():
                self._pose = self._free_pose().moved(command)
            case commands.Centre():
                if self.picked and self.picked.tree and (hit := self.picked.tree.rays[0].hit):
                    self._pose = replace(self._free_pose(), target=np.array(hit.point))
            case commands.Home(camera):
                self._choose(**self._first_view if camera is None else NO_VIEW | {"camera": camera})
                self._pose = None
            case commands.Resize(width, height):
                shrink = min(math.sqrt(MOST_PIXELS / (width * height)), 1)
                size = math.ceil(width * shrink), math.ceil(height * shrink)
                if not self._follows_page or size == self.settings.size:
                    return False
                self._choose(size=size)
            case commands.Set(name, value):
                self._choose(**{name: value})
                self.note_edit()
            case commands.Environment(index):
                self._choose(env=_item("environment", list(self._environments.values()), index))
                self._environment = index
                self.note_edit()
            case commands.Play(playing):
                self.is_playing, self._clock = playing and self.scene.duration > 0, perf_counter()
            case commands.Seek(fraction):
                self._seek(fraction * self.scene.duration)
            case commands.Animate(index):
                self.scene.play(index)
                self._animation, self.is_playing = index, self.is_playing and self.scene.duration > 0
                self._seek(0.0)
            case commands.Edit() if self.picked:
                self.picked.edit(command)
                self.note_edit()
            case _:
                self._point(command)
                return False
        return True

    def note_edit(self) -> None:
        """The picked rays may now go elsewhere."""
        if self.picked:
            self.picked.is_stale = True

    def _point(self, command: commands.Command) -> None:
        match command:
            case commands.Pick(x, y):
                width, height = size = self.settings.size
                pixel = min(int(x * width), width - 1), min(int(y * height), height - 1)
                focus = focus_distance(
                    self.scene, self.camera, Settings.of(self.scene.settings | self.render_settings())
                )
                self.picked = Picked(pixel, NO_VIEW | patch_view(self.camera, size, pixel) | {"focus": focus})
            case commands.Select(None):
                self.picked = None
            case commands.Select(int(index)) if self.picked:
                _item("surface", self.picked.surfaces, index)
                self.picked.selected = index

    def _seek(self, time: float) -> None:
        if self.scene.animations:
            self.time = time
            self.scene.pose(time)
            self.note_edit()

    def _choose(self, **changes: Any) -> None:
        """Nothing changes unless all of it is valid."""
        settings = Settings.of(self.scene.settings | self.chosen | changes)
        chosen = self.chosen | {name: getattr(settings, name) for name in changes}
        if not self.chosen or changes.keys() & {"size", "stage", *NO_VIEW}:
            self._home = self._renderer.camera(**chosen | {"time": self.time})
            self._camera_index = self.scene.cameras.index(self._home) if self._home in self.scene.cameras else None
        self.settings, self.chosen = settings, chosen

    def _free_pose(self) -> Pose:
        return self._pose or Pose.of(self.camera, focus_distance(self.scene, self.camera, self.settings))


def _item(what: str, items: Sequence[T], index: int) -> T:
    if index >= len(items):
        raise SettingsError(f"there is no {what} {index}")
    return items[index]
