"""The renderer: a scene on a device, from which frames are made."""

import threading
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache, wraps
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from pellucid.backends.cpu.device import Cpu, thread_count
from pellucid.backends.device import Device, Progress
from pellucid.backends.dlpack import DeviceArray
from pellucid.backends.wgpu.adapters import AdapterError
from pellucid.errors import Notice, SettingsError
from pellucid.formats.passes import PASSES
from pellucid.rendering.devices import open_device
from pellucid.rendering.environment import choose_environment, default_environment
from pellucid.rendering.frame import Frame, Frames, Hits, Stats
from pellucid.rendering.meter import Meter
from pellucid.rendering.next_frame import NextFrame, for_copies
from pellucid.rendering.packing.view import Cameras, CameraTable, pack_views
from pellucid.rendering.packing.world import PackedWorld
from pellucid.rendering.passes import label_rays, label_views
from pellucid.rendering.presets import PRESETS
from pellucid.rendering.rays import Rays, shot_of_rays
from pellucid.rendering.scheduling.schedule import Schedule
from pellucid.rendering.settings import LONGEST_SIDE, Settings, check_pixel
from pellucid.rendering.shot import Shot
from pellucid.rendering.view import choose_camera, focus_distance
from pellucid.scene.camera import Camera
from pellucid.scene.environment import Environment
from pellucid.scene.object import Object
from pellucid.scene.scene import Scene, check_scene
from pellucid.scene.snapshot import Snapshot
from pellucid.scene.staging.stage import stage_objects

if TYPE_CHECKING:
    from pellucid.rendering.inspector.ray_tree import RayTree

FRAMING_SETTINGS = ("size", "stage", "camera", "eye", "target", "fov", "focus")
MAX_PIXELS = LONGEST_SIDE**2

P = ParamSpec("P")
T = TypeVar("T")


def _or_on_cpu(method: Callable[Concatenate["Renderer", P], T]) -> Callable[Concatenate["Renderer", P], T]:
    """If `auto` took an adapter that fails or is too small, moves the renderer to the CPU and starts the call again."""

    @wraps(method)
    def call(self: "Renderer", /, *arguments: P.args, **named: P.kwargs) -> T:
        with self._lock:
            try:
                return method(self, *arguments, **named)
            except AdapterError as error:
                if not self._is_automatic:
                    raise
                warnings.warn(f"the CPU is used from now on: {error}", Notice, stacklevel=2)
            self._device, self._uploaded = self._cpu, None
            return method(self, *arguments, **named)

    return call


class Renderer:
    """Builds a scene once, and renders any number of frames of it. Each frame shows the scene as it is then.

    Keywords are those of `Settings`. They become the defaults for `render`, over the scene's own `settings`.
    `progress(activity, fraction)` is called during long work. The fraction is None where the length is not known.
    Calls from several threads take turns, and edits that are made during a frame show in the next.
    """

    _world: PackedWorld

    def __init__(self, scene: Scene, *, progress: Progress | None = None, **settings: Any) -> None:
        self.scene, self._defaults, self._progress = scene, settings, progress
        self._lock, self._is_rendering = threading.RLock(), False
        self._snapshot = Snapshot()
        self._scene_copy = self._snapshot.scene
        self._reset_staging()
        first = self._take_snapshot({})
        self._cpu = Cpu(first.threads)
        self._device: Device = self._cpu
        self._report_to(progress)
        self._framed_camera(first)  # A camera or an environment that is missing shows before any long work.
        self._environment(first)
        self._uploaded: tuple[int, list[Object]] | None = None
        self._is_automatic = first.device == "auto"
        self._device = open_device(first.device, self._cpu, progress)
        self._report_to(progress)
        _or_on_cpu(Renderer._upload)(self, first)

    @property
    def device(self) -> str:
        """Where it renders: "cpu", "cuda" or "wgpu", with a number as in "cuda:1" for any GPU but the first."""
        return self._device.name

    def camera(self, **settings: Any) -> Camera:
        """The camera that `render` would use with these keywords."""
        with self._lock:
            # Within a frame, as from `progress`, the snapshot must hold still.
            checked = self._settings(settings) if self._is_rendering else self._take_snapshot(settings)
            return self._framed_camera(checked)[0]

    @_or_on_cpu
    def exposure(self, *, progress: Progress | None = None, **settings: Any) -> float:
        """The `Frame.exposure` that `render` would give. If nothing has been metered yet, this view is."""
        with self._call(settings, progress) as checked:
            return self._display_exposure(self._shot(checked, CameraTable.of(self._framed_camera(checked)[0])))

    @_or_on_cpu
    def render(
        self, *, progress: Progress | None = None, next_frame: NextFrame | None = None, **settings: Any
    ) -> Frame:
        """One frame. Keywords are those of `Settings`, but the device stays the one that was chosen at first.

        `next_frame` tells the pass `motion` where things go. With `time`, animations add to it by themselves.
        """
        with self._call(settings, progress) as checked:
            parts, cameras = self._render_views(None, next_frame, checked)
        return Frame(**parts, camera=cameras[0])

    @_or_on_cpu
    def render_views(
        self,
        cameras: Cameras,
        *,
        progress: Progress | None = None,
        next_frame: NextFrame | None = None,
        **settings: Any,
    ) -> Frames:
        """A frame from each of many cameras, traced together. Keywords are those of `render`.

        `cameras` is a list of `Camera`, or an array of their 4×4 transforms with the lens that `render` would use.
        """
        with self._call(settings, progress) as checked:
            parts, table = self._render_views(
                CameraTable.of(cameras, self._framed_camera(checked)[0]), next_frame, checked
            )
        return Frames(**parts, cameras=table)

    @_or_on_cpu
    def trace_rays(
        self,
        origins: ArrayLike,
        directions: ArrayLike,
        *,
        color: bool = True,
        progress: Progress | None = None,
        **settings: Any,
    ) -> Hits:
        """Colour and passes for any rays. The two arrays have shapes (..., 3) that broadcast together.

        Keywords are those of `Settings`. With no `color`, and no passes but `range`, `depth` and `id`, nothing is
        shaded. Directions need not be of length 1, and distances are in metres whatever their length.
        """
        with self._call(settings, progress) as checked:
            return self._hits(origins, directions, color, checked)

    @_or_on_cpu
    def trace(self, pixel: tuple[int, int] | str, *, progress: Progress | None = None, **settings: Any) -> "RayTree":
        """The ray tree of the pixel at (x, y). Keywords are those of `render`, but by default it is a quick frame."""
        from pellucid.rendering.inspector.record import inspect

        quick = {"samples": 1, "quality": self._defaults.get("quality", "realtime")}
        with self._call(quick | settings, progress) as checked:
            pixel = check_pixel(pixel, checked.size)
            shot = self._shot(checked, CameraTable.of(self._framed_camera(checked)[0]))
            return inspect(shot, self._schedule.light(shot), self._objects, pixel)

    def _hits(self, origins: ArrayLike, directions: ArrayLike, color: bool, settings: Settings) -> Hits:
        names = [name for name in settings.passes if PASSES[name].meaning != "flow"]
        if names != list(settings.passes) and settings.passes != tuple(PASSES):
            raise SettingsError("rays have no pixels, so they have neither motion nor refractive_flow")
        if not (names or color):
            raise SettingsError("with color=False, ask for some passes, such as passes=['range', 'id']")
        shot = self._shot(settings, CameraTable.of(Camera()))
        rays = Rays.of(origins, directions, self._world.geometry.origin)
        # Colour is filtered by how far the rays go.
        labels = label_rays(shot, self._objects, rays, [*names, "range"] if color else names)
        colors = None
        if color:
            picture = self._schedule.expose(shot_of_rays(shot, rays, np.asarray(labels["range"])))
            colors = _as_output(DeviceArray(self._device, picture.color, (*rays.shape, 3)), settings)
        return Hits(colors, {name: _as_output(labels[name], settings) for name in names}, self._names())

    def _render_views(
        self, cameras: CameraTable | None, next_frame: NextFrame | None, settings: Settings
    ) -> tuple[dict[str, Any], CameraTable]:
        """The fields that `Frame` and `Frames` share. With no `cameras` there is one picture, from the settings'."""
        started, device = time.perf_counter(), self._device
        shape = settings.size[::-1] if cameras is None else (len(cameras), *settings.size[::-1])
        if np.prod(shape, dtype=float) > MAX_PIXELS:
            raise SettingsError(f"one call renders at most {MAX_PIXELS:,} pixels: pass fewer cameras at a time")
        table = cameras or CameraTable.of(self._framed_camera(settings)[0])
        merged, next_table = self._next_frame(next_frame, settings, table, follows_camera=cameras is None)
        shot = self._shot(settings, table)
        next_views = shot.views if next_table is table else pack_views(self._world, next_table, settings.size, 0, 1)
        labels = label_views(shot, self._objects, shape, merged, next_views) if settings.passes else {}
        exposure, picture = self._display_exposure(shot), self._schedule.expose(shot)
        alpha = picture.alpha and _as_output(DeviceArray(device, picture.alpha, shape), settings)
        return {
            "color": _as_output(DeviceArray(device, picture.color, (*shape, 3)), settings),
            "alpha": alpha,
            "passes": {name: _as_output(values, settings) for name, values in labels.items()},
            "names": self._names() if labels else (),
            "exposure": exposure,
            "tonemap": settings.tonemap,
            "stats": Stats(int(picture.rays.read()[0]), time.perf_counter() - started, picture.samples, self.device),
        }, table

    @contextmanager
    def _call(self, given: dict[str, Any], progress: Progress | None) -> Iterator[Settings]:
        """Checks a call's settings, and applies those that are not about the picture.

        Calls never overlap, since one would free the memory that the other's kernels are using.
        """
        with self._lock:
            if self._is_rendering:
                raise SettingsError("progress must not render with the Renderer that calls it")
            try:
                self._is_rendering = True
                settings = self._take_snapshot(given)
                kind, wanted = self._device.kind, given.get("device", "auto")
                if wanted not in ("auto", kind, f"{kind}:{self._device.index}"):
                    raise SettingsError(f"this Renderer is on the {self.device}: make a new one for device {wanted!r}")
                self._report_to(self._progress if progress is None else progress)
                self._cpu.threads = thread_count(settings.threads)
                yield settings
            finally:
                self._is_rendering = False

    def _report_to(self, progress: Progress | None) -> None:
        if not (progress is None or callable(progress)):
            raise SettingsError(f"progress must be a function of an activity and a fraction, not {progress!r}")
        self._cpu.progress = self._device.progress = progress

    def _take_snapshot(self, given: dict[str, Any]) -> Settings:
        """Poses the scene for these settings, and takes the snapshot that the rest of the call works from."""
        check_scene(self.scene)
        settings = self._settings(given)
        if settings.time is not None:
            self.scene.pose(settings.time)
        self._snapshot.update(self.scene)
        if self._was_empty and self._scene_copy.objects:
            self._reset_staging()
        return settings

    def _reset_staging(self) -> None:
        """The stage, exposure and framing are chosen once there is something to see, and then hold still."""
        scene = self._scene_copy
        self._stage = lru_cache(1)(lambda kind: stage_objects(scene, kind))
        self._meter = Meter(scene)
        self._default_environment = lru_cache(1)(lambda has_lights: default_environment(scene))
        self._framing: tuple[Any, Camera, float] | None = None
        self._was_empty = not scene.objects

    def _upload(self, settings: Settings) -> None:
        """Brings the objects on the device up to date with the snapshot and the stage."""
        revision, stage = self._snapshot.revision, self._stage(settings.stage)
        if (revision, stage) == self._uploaded:
            return
        # An update that was cut short leaves tables that disagree, so the next starts again from nothing.
        is_whole, self._uploaded = self._uploaded is not None, None
        self._objects = [*self._scene_copy.objects, *stage]
        if is_whole:
            self._world.follow(self._objects)
        else:
            self._world, self._schedule = PackedWorld(self._cpu, self._device, self._objects), Schedule(self._device)
        self._uploaded = revision, stage

    def _shot(self, settings: Settings, cameras: CameraTable) -> Shot:
        """Brings the device up to date with the scene, and gathers all that a frame needs."""
        environment = self._environment(settings)
        lighting = self._meter.of_lights(environment)
        self._upload(settings)
        packed, preset = self._world, PRESETS[settings.quality]
        world = packed.record(
            self._scene_copy.lights, environment, settings.env_rotation, lighting.exposure, preset.deterministic
        )
        views = pack_views(packed, cameras, settings.size, settings.aperture, self._focus(settings, cameras))
        return Shot(self._device, packed, world, views, settings, preset, lighting)

    def _environment(self, settings: Settings) -> Environment:
        if settings.env is None:
            return self._default_environment(bool(self._scene_copy.lights))
        return choose_environment(self._scene_copy, settings)

    def _display_exposure(self, shot: Shot) -> float:
        gain = self._meter.gain(shot, self._environment(shot.settings)) if shot.settings.metering == "view" else 1.0
        return shot.exposure * gain * 2**shot.settings.exposure

    def _next_frame(
        self, given: NextFrame | None, settings: Settings, cameras: CameraTable, follows_camera: bool
    ) -> tuple[NextFrame, CameraTable]:
        """The next frame with what the animations add to it, and its cameras."""
        scene, merged = self.scene, NextFrame() if given is None else given
        if not isinstance(merged, NextFrame):
            raise SettingsError(f"next_frame must be a NextFrame, not {type(given).__name__}")
        if "motion" in settings.passes and settings.time is not None and scene.rigs:
            earlier, present = list(scene.cameras), self._snapshot.copies
            scene.pose(settings.time + settings.motion_step)
            later = replace(scene, objects=list(present))
            camera = choose_camera(later, settings) if follows_camera and scene.cameras != earlier else None
            merged = merged.over(NextFrame.of([x for rig in scene.rigs for x in rig.objects if x in present], camera))
            scene.pose(settings.time)
        table = cameras if merged.camera is None else CameraTable.of(merged.camera, cameras.lenses[0])
        if len(table) != len(cameras):
            raise SettingsError(f"the next frame has {len(table)} camera(s), but this one has {len(cameras)}")
        return for_copies(merged, self._snapshot.copies) if "motion" in settings.passes else merged, table

    def _settings(self, given: dict[str, Any]) -> Settings:
        return Settings.of(self.scene.settings | self._defaults | given)

    def _framed_camera(self, settings: Settings) -> tuple[Camera, float]:
        """The camera and its focus. Automatic framing is kept while its settings are, so it does not chase objects."""
        key = [getattr(settings, name) for name in FRAMING_SETTINGS], self._scene_copy.cameras, settings.aperture > 0
        if self._framing is None or self._framing[0] != key:
            camera = choose_camera(self._scene_copy, settings)
            self._framing = (
                key,
                camera,
                focus_distance(self._scene_copy, camera, settings) if settings.aperture else 1.0,
            )
        return self._framing[1:]

    def _focus(self, settings: Settings, cameras: CameraTable) -> ArrayLike:
        if not settings.aperture or settings.focus:
            return settings.focus or 1.0
        framed, focus = self._framed_camera(settings)
        return [focus if each is framed else focus_distance(self._scene_copy, each, settings) for each in cameras]

    def _names(self) -> tuple[str, ...]:
        return ("", *(each.name for each in self._objects))


def render(
    scene: Scene, *, progress: Progress | None = None, next_frame: NextFrame | None = None, **settings: Any
) -> Frame:
    """One picture of a scene. Keywords are those of `Settings`. For many frames, keep a `Renderer`."""
    return Renderer(scene, progress=progress, **settings).render(next_frame=next_frame)


def _as_output(array: DeviceArray, settings: Settings) -> Any:
    return array if settings.on_device else np.asarray(array)
