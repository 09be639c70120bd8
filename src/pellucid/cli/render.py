"""The commands that make a picture or a clip."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Group, Parameter

import pellucid
from pellucid.cli.flags import LoadFlags, SettingFlags, given
from pellucid.cli.terminal import Reporter, progress_display, say

SLOW_FRACTION, SLOW_SECONDS = 0.05, 20.0  # A clip that has not got so far by then is slow.

Output = Annotated[
    Path,
    Parameter(
        alias="-o",
        help="What to write: .png or .jpg for display, .exr or .npy for linear colour, .npz for passes, "
        ".mp4 for video, or a name such as f-####.png for numbered pictures.",
    ),
]


@dataclass(frozen=True, kw_only=True)
class ClipOptions:
    """
    Attributes:
        turntable: Turn the scene once round before the camera.
        fps: Frames a second. Default: 30.
        duration: In seconds. By default the animation's, or about 6 for a turntable.
    """

    turntable: Annotated[bool | None, Parameter(negative=())] = None
    fps: float | None = None
    duration: float | None = None


ClipFlags = Annotated[ClipOptions | None, Parameter(name="*", group=Group("Video and numbered pictures", sort_key=3))]


def render(
    scene: Path, /, *, output: Output, settings: SettingFlags = None, options: LoadFlags = None, clip: ClipFlags = None
) -> None:
    """Render a model or a scene to a picture or a video.

    Args:
        scene: The file to read.
    """
    _make(lambda: pellucid.load(scene, **given(options)), output, given(settings), given(clip))


def demo(*, output: Output = Path("demo.png"), settings: SettingFlags = None, clip: ClipFlags = None) -> None:
    """Render wine in a glass, a gem and a glass ball before mirrors. It needs no file."""
    _make(pellucid.demo_scene, output, given(settings), given(clip))


def _make(
    build_scene: Callable[[], pellucid.Scene], output: Path, settings: dict[str, Any], clip: dict[str, Any]
) -> None:
    if pellucid.is_clip(output):
        pellucid.Settings.of(settings)
        with progress_display() as progress:
            progress = progress if "quality" in settings else _advising(progress)
            stats = pellucid.render_clip(build_scene(), output, progress=progress, **clip, **settings)
        kept = f" ({stats.kept} kept from before)" if stats.kept else ""
        say(f"Wrote {output}: {stats.frames} frames{kept}, {stats.seconds:.1f} s on {stats.device}")
    elif clip:
        raise pellucid.SettingsError(f"--{next(iter(clip))} is for a clip: write an .mp4, or pictures like f-####.png")
    else:
        _make_picture(build_scene, output, settings)


def _advising(progress: Reporter) -> Reporter:
    """Says once how to make a clip sooner, if it is going to take long."""
    started, is_due = time.monotonic(), True

    def report(activity: str, fraction: float | None) -> None:
        nonlocal is_due
        if fraction is not None and fraction >= SLOW_FRACTION:
            is_due = False  # Encoding starts again from 0.
        if is_due and fraction is not None and time.monotonic() - started >= SLOW_SECONDS:
            is_due = False
            say("This will take a while. For a quicker clip with no caustics, add --quality realtime --samples 4")
        progress(activity, fraction)

    return report


def _make_picture(build_scene: Callable[[], pellucid.Scene], output: Path, settings: dict[str, Any]) -> None:
    pellucid.check_output(output, **settings)  # Loading may be slow, so most mistakes are caught before it.
    scene = build_scene()
    pellucid.check_output(output, scene, **settings)
    with progress_display() as progress:
        frame = pellucid.render(scene, progress=progress, **settings)
    _, *beside = frame.save(output)
    (height, width), stats = frame.color.shape[:2], frame.stats
    cost = f"{stats.samples:.0f} samples a pixel, {stats.seconds:.2f} s on {stats.device}"
    say(f"Wrote {output}: {width}x{height}, {cost}")
    if beside:
        say(f"Beside it: {', '.join(each.name for each in beside)}")
