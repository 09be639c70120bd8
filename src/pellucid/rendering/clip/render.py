"""Renders an animation or a turntable to video or to numbered pictures."""

import math
import os
import time
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pellucid.backends.device import COMPILING, Progress
from pellucid.errors import OutputError, SceneError, SettingsError
from pellucid.formats.write.clips import ClipWriter, is_video
from pellucid.rendering.clip.fingerprint import fingerprint
from pellucid.rendering.clip.scene import ClipScene
from pellucid.rendering.next_frame import NextFrame
from pellucid.rendering.outputs import input_files
from pellucid.rendering.renderer import Renderer
from pellucid.rendering.settings import Settings
from pellucid.scene.checks import number
from pellucid.scene.scene import Scene, check_scene

FPS = 30.0
TURN_SECONDS = 6.0
MOST_FRAMES = 1_000_000
RENDERING_FRAMES = "Rendering frames"
WRITERS = 3  # Threads that save frames while the next is rendered. A GPU outruns a single one.


@dataclass(frozen=True)
class ClipStats:
    """A clip's frame count, wall time and device. `kept` counts the frames that an interrupted run had finished."""

    frames: int
    seconds: float
    device: str
    kept: int = 0


def render_clip(
    scene: Scene,
    output: str | os.PathLike[str],
    *,
    turntable: bool = False,
    fps: float = FPS,
    duration: float | None = None,
    progress: Progress | None = None,
    **settings: Any,
) -> ClipStats:
    """Writes the scene's animation to an `.mp4`, or to numbered pictures such as `frame-####.png`.

    Other keywords are those of `Settings`, and `time` is the first frame's. The scene is left in its last pose.
    Finished frames wait in the folder `OUTPUT.partial`, and after an interruption the same call carries on from them.

    Args:
        turntable: Also turns the objects and lights once round, before a camera, stage and environment that stay.
        duration: In seconds. The animation repeats to fill it. By default it plays once, and a turntable takes 6 s
            or the next whole number of repeats.
    """
    check_scene(scene)
    started, checked = time.perf_counter(), Settings.of(scene.settings | settings)
    fps, times = _timeline(scene, checked.time or 0.0, turntable, fps, duration)
    count = len(times) - 1  # The end is left out, so that a loop does not stutter.
    turn = 360 / count if turntable else 0
    if is_video(output) and (checked.transparent or checked.passes):
        raise OutputError("video has no alpha and no passes: write numbered pictures, such as f-####.png")
    moving = ClipScene(scene, checked, times[:count], turntable)
    key = fingerprint(scene, checked, (fps, times, turn))
    clip = ClipWriter(Path(output), count, fps, checked.passes, len(moving.shown.objects), key)
    clip.check(input_files(scene, checked))
    with clip.open():
        missing = clip.missing()
        renderer = Renderer(moving.shown, progress=progress, **settings | moving.settings())
        # Frame 0 sets the exposure, even if it is already on the disk.
        renderer.exposure(progress=_clip_progress(progress, count - len(missing), count))
        writing: deque[Future[None]] = deque()
        with ThreadPoolExecutor(WRITERS) as writers:
            for done, index in enumerate(missing, count - len(missing)):
                next_frame = None
                if "motion" in checked.passes:
                    moving.move(times[index + 1], turn * (index + 1))
                    next_frame = NextFrame.of(moving.shown.objects, moving.settings()["camera"])
                moving.move(times[index], turn * index)
                frame = renderer.render(
                    progress=_clip_progress(progress, done, count), next_frame=next_frame, **moving.settings()
                )
                while writing and (len(writing) == WRITERS or writing[0].done()):
                    writing.popleft().result()
                writing.append(writers.submit(clip.save, index, frame))
        for each in writing:
            each.result()
        clip.finish(progress or (lambda activity, fraction: None))
    return ClipStats(count, time.perf_counter() - started, renderer.device, count - len(missing))


def _timeline(
    scene: Scene, start: float, turntable: bool, fps: float, duration: float | None
) -> tuple[float, list[float]]:
    """The frame rate, and the animation's time in each frame and at the end."""
    loop = scene.duration
    if duration is None and turntable:
        duration = loop * math.ceil(TURN_SECONDS / loop) if loop else TURN_SECONDS
    elif duration is None:
        if not loop:
            raise SettingsError("the scene has no animation: ask for a turntable, or write a single picture")
        duration = loop - start % loop
    try:
        fps = number("fps", fps, 0.01, 1000)
        count = max(round(number("duration", duration, 1e-6, MOST_FRAMES / fps) * fps), 1)
    except SceneError as error:
        raise SettingsError(str(error)) from None
    return fps, [(start + index / fps) % loop if loop else 0.0 for index in range(count + 1)]


def _clip_progress(progress: Progress | None, done: int, count: int) -> Progress | None:
    """Reports one frame's progress as part of the whole clip's."""
    if progress is None:
        return None

    def report(activity: str, fraction: float | None) -> None:
        if activity == COMPILING:
            progress(activity, fraction)
        else:
            progress(RENDERING_FRAMES, (done + (1.0 if fraction is None else fraction)) / count)

    return report
