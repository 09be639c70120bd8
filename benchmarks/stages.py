"""Times each stage from a model's file to a saved picture, and the same picture through each way in.

examples:
  python -m benchmarks.stages
  python -m benchmarks.stages vase.glb --size 1920x1080
"""

import subprocess
import sys
import warnings
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pellucid
from benchmarks.costs import Figure
from benchmarks.method import seconds
from benchmarks.rows import print_rows, row_parser
from benchmarks.scenes import glassware, write_glb
from pellucid.formats.write.video import write_video

MEASURES = ("stages", "ways")
CLIP_FRAMES = 30


def stages(path: Path, settings: dict[str, Any], folder: Path, repeats: int) -> Iterator[Figure]:
    """Those of a picture with default settings, on the mirror stage."""
    scene = pellucid.load(path)
    renderer = pellucid.Renderer(scene, **settings)
    frame = renderer.render()
    tasks = {
        "Loading, with the textures": partial(pellucid.load, path),
        "The BVH, mip maps and lights": lambda: _first_hit(pellucid.Renderer(scene, **settings)),
        "Stored light and samples": partial(renderer.render, denoise=False),
        "The same, denoised": renderer.render,
        "Tone mapping": frame.to_srgb,
    }
    tasks |= {f"Saving .{kind}": partial(frame.save, folder / f"a.{kind}") for kind in ("png", "jpg", "exr", "npz")}
    for name, task in tasks.items():
        yield f"{name}, ms", seconds(task, repeats=repeats)[0] * 1e3
    if find_spec("av"):
        frames = [renderer.render(quality="realtime", env_rotation=turn) for turn in (0, 10)]
        (time,) = seconds(partial(_encode, frames, folder / "a.mp4"), repeats=repeats)
        yield "Encoding video, ms a frame", time / CLIP_FRAMES * 1e3


def ways(path: Path, settings: dict[str, Any], folder: Path, repeats: int) -> Iterator[Figure]:
    """A `realtime` picture, as far as a PNG file."""
    settings, output = settings | {"quality": "realtime"}, folder / "a.png"
    renderer = pellucid.Renderer(pellucid.load(path), **settings)
    flags = [f"--{name}={value}" for name, value in settings.items()]
    command = [sys.executable, "-m", "pellucid", "render", path, "-o", output, *flags]
    tasks = {
        "A live Renderer": lambda: renderer.render().save(output),
        "load and render": lambda: pellucid.render(pellucid.load(path), **settings).save(output),
        "The command": partial(subprocess.run, command, check=True, capture_output=True),
    }
    for name, time in zip(tasks, seconds(*tasks.values(), repeats=repeats), strict=True):
        yield f"{name}, ms", time * 1e3


def _first_hit(renderer: pellucid.Renderer) -> None:
    """Makes a renderer pack all that it leaves until its first call."""
    renderer.trace_rays((0, 0, 0), (0, 1, 0), color=False, passes="id")


def _encode(frames: list[pellucid.Frame], output: Path) -> None:
    write_video((frames[number % len(frames)].to_srgb() for number in range(CLIP_FRAMES)), output, 30)


def main(arguments: list[str] | None = None) -> None:
    parser = row_parser("benchmarks.stages", __doc__, MEASURES)
    parser.add_argument("scene", nargs="?", type=Path, help="by default, glassware that is built in code")
    parser.add_argument("--size", default="960x540", metavar="WxH", help="(%(default)s)")
    parser.add_argument("--repeats", type=int, default=1, metavar="N", help="after one to warm up (%(default)s)")
    options = parser.parse_args(arguments)
    settings = {name: getattr(options, name) for name in ("size", "device", "threads")} | {"stage": "mirrors"}
    with TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore", category=pellucid.Notice):
        path = options.scene or write_glb(glassware(128), Path(scratch, "glassware.glb"))
        measures = {"stages": stages, "ways": ways}
        figures = (
            x for name in options.measure for x in measures[name](path, settings, Path(scratch), options.repeats)
        )
        print_rows(f"{path.stem}, {options.size}, {options.device}", figures, options.json)


if __name__ == "__main__":
    main()
