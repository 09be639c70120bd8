"""Measures moving scenes: the camera orbits one degree a frame while one glass object moves.

examples:
  python -m benchmarks.motion
  python -m benchmarks.motion hall.glb --env 0.25,0.32,0.45 --device cuda --size 1920x1080 --measure orbit
"""

import argparse
import math
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Any

import numpy as np

import pellucid
from benchmarks.costs import Figure
from benchmarks.method import psnr
from benchmarks.rows import print_rows, row_parser
from benchmarks.scenes import ring, scattered

MEASURES = ("orbit", "instances", "refit", "memory", "viewer")
SWING = 20  # Degrees to each side. The camera goes to and fro, so that it stays before the mirrors.
BOB_FRAMES = 90
WARM_UP = 8  # Frames. They compile the kernels, and let what moves get a tree of its own.
REPEATS = 50
INSTANCES, DEFORMED_TRIANGLES = 1000, 100_000
MEMORY_SIZE = (160, 90)
VIEWER_SIZE = (960, 540)
VIEWER_SECONDS = 4.0
LIVE: dict[str, Any] = {"quality": "realtime", "history": True}


class Orbit:
    """A scene in motion, about the middle of its glass."""

    def __init__(self, scene: pellucid.Scene, settings: dict[str, Any]) -> None:
        glass = [each for each in scene.objects if each.material.transmits]
        if not glass:
            raise pellucid.SceneError("the scene has no glass to move")
        self.renderer = pellucid.Renderer(scene, **settings)
        self._camera = self.renderer.camera()
        self._pivot = pellucid.Scene(glass).bounds.mean(axis=0)
        self._mover, self._rest = glass[-1], glass[-1].transform
        self._lift = np.ptp(pellucid.Scene([self._mover]).bounds[:, 1]) / 4

    def render(self, number: int, **settings: Any) -> pellucid.Frame:
        """The frame of this number."""
        degrees = abs((number - SWING) % (4 * SWING) - 2 * SWING) - SWING
        turn = pellucid.placement(self._pivot, (0, degrees, 0)) @ pellucid.placement(-self._pivot)
        height = self._lift * (1 - math.cos(2 * math.pi * number / BOB_FRAMES))
        self._mover.transform = pellucid.placement((0, height, 0)) @ self._rest
        return self.renderer.render(camera=replace(self._camera, transform=turn @ self._camera.transform), **settings)


def orbit(scene: pellucid.Scene, settings: dict[str, Any], options: argparse.Namespace) -> Iterator[Figure]:
    """Times run from the edit until the pixels are in host memory. The last frame is the one judged."""
    moving, last = Orbit(scene, settings), options.frames - 1
    live = LIVE | {"samples": options.samples}
    times = []
    for number in range(-WARM_UP, options.frames):
        start = perf_counter()
        frame = moving.render(number, **live)
        color = frame.color
        times.append(perf_counter() - start)
    yield "Orbit, frames a second", options.frames / sum(times[WARM_UP:])
    yield "Orbit, slowest frame, ms", max(times[WARM_UP:]) * 1e3
    plain = moving.render(last, **live | {"history": False})
    truth = moving.render(last, quality="reference", samples=options.reference_samples)
    yield "In mid-motion, dB", psnr(color * truth.exposure, truth.color * truth.exposure)
    yield "In mid-motion without history, dB", psnr(plain.color * truth.exposure, truth.color * truth.exposure)
    if options.pictures:
        for name, each in ("moving", frame), ("plain", plain), ("converged", truth):
            each.save(options.pictures / f"{name}.png")


def instances(settings: dict[str, Any]) -> Iterator[Figure]:
    """A frame of one pixel after every instance has moved, less such a frame after none has."""
    mesh, glass = ring(500), pellucid.Material.glass()
    places = np.tile(np.eye(4), (INSTANCES, 1, 1))
    places[:, :3, 3] = scattered(INSTANCES)
    scene = pellucid.Scene([pellucid.Object(mesh, glass, place) for place in places])
    renderer, assigning, frames = _one_pixel(scene, settings), [], []
    for number in range(REPEATS):
        places[:, 1, 3] += 0.05 * np.sin(np.arange(INSTANCES) + number / 10)
        start = perf_counter()
        for each, place in zip(scene.objects, places, strict=True):
            each.transform = place
        assigning.append(perf_counter() - start)
        frames.append(_seconds(renderer))
    yield f"Moving {INSTANCES:,} instances, update, ms", (median(frames) - _idle(renderer)) * 1e3
    yield f"Moving {INSTANCES:,} instances, assigning the transforms, ms", median(assigning) * 1e3


def refit(settings: dict[str, Any]) -> Iterator[Figure]:
    """The same, after every vertex of a glass ring has moved."""
    rest = ring(DEFORMED_TRIANGLES)
    bent = pellucid.Object(rest, pellucid.Material.glass())
    renderer, frames = _one_pixel(pellucid.Scene([bent]), settings), []
    for number in range(REPEATS):
        positions = rest.positions.copy()
        positions[:, 1] += 0.2 * np.sin(3 * positions[:, 0] + number / 10)
        bent.mesh = replace(rest, positions=positions)
        frames.append(_seconds(renderer))
    yield f"Deforming {DEFORMED_TRIANGLES:,} triangles, refit, ms", (median(frames) - _idle(renderer)) * 1e3


def memory(scene: pellucid.Scene, settings: dict[str, Any], frames: int) -> Iterator[Figure]:
    """Growth from the end of the first tenth of a long orbit to its end. Linux only."""
    moving, marks = Orbit(scene, settings | {"size": MEMORY_SIZE}), []
    for number in range(frames):
        moving.render(number, **LIVE)
        if number in (frames // 10, frames - 1):
            marks.append(_megabytes(moving.renderer.device))
    for place in marks[0]:
        yield f"Memory growth over {frames:,} frames, {place}, MB", marks[-1][place] - marks[0][place]


def viewer(scene: pellucid.Scene, settings: dict[str, Any]) -> Iterator[Figure]:
    """The viewer's own loop, up to its encoded pictures, while a drag goes on and after it stops."""
    from pellucid.viewer import Viewer

    with Viewer(scene, **settings | {"size": VIEWER_SIZE}) as live:
        client = live.connect()

        def next_frame() -> dict[str, Any]:
            while (message := client.receive()) and message.header["type"] != "frame":
                pass
            assert message and message.image()
            client.send({"type": "shown"})
            return message.header

        def drag(seconds: float) -> list[int]:
            widths, end = [], perf_counter() + seconds
            while perf_counter() < end:
                client.send({"type": "orbit", "x": (-1) ** (len(widths) // SWING) / 180, "y": 0})
                widths.append(next_frame()["size"][0])
            return widths

        next_frame()
        drag(VIEWER_SECONDS / 4)
        widths = drag(VIEWER_SECONDS)
        stopped = perf_counter()
        while next_frame()["size"][0] < VIEWER_SIZE[0]:
            pass
        yield "Viewer while moving, frames a second", len(widths) / VIEWER_SECONDS
        yield f"Viewer while moving, pixels across of {VIEWER_SIZE[0]}", median(widths)
        yield "Viewer after stopping, seconds to full size", perf_counter() - stopped


def _one_pixel(scene: pellucid.Scene, settings: dict[str, Any]) -> pellucid.Renderer:
    return pellucid.Renderer(scene, **settings | {"size": (1, 1), "quality": "realtime"})


def _seconds(renderer: pellucid.Renderer) -> float:
    start = perf_counter()
    renderer.render().color.sum()
    return perf_counter() - start


def _idle(renderer: pellucid.Renderer) -> float:
    return median(_seconds(renderer) for _ in range(REPEATS))


def _megabytes(device: str) -> dict[str, float]:
    used = {"host": int(re.findall(r"VmRSS:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1024 / 1e6}
    if device == "cuda":
        from pellucid.backends.cuda.driver import open_driver

        free, total = open_driver(0)("cuMemGetInfo")
        used["GPU"] = (total - free) / 1e6
    return used


def parser() -> argparse.ArgumentParser:
    result = row_parser("benchmarks.motion", __doc__, MEASURES)
    add = result.add_argument
    add("scene", nargs="?", type=Path, help="a file with glass in it; by default, the demo")
    add("--size", default="640x360", metavar="WxH", help="of the orbit (%(default)s)")
    add("--env", metavar="R,G,B", help="the sky's radiance; by default, the scene's own")
    add("--samples", type=int, metavar="N", help="for each frame of the orbit; by default, the preset's")
    add("--frames", type=int, default=90, metavar="N", help="of the orbit (%(default)s)")
    add("--reference-samples", type=int, default=1024, metavar="N", help="for the converged frame (%(default)s)")
    add("--memory-frames", type=int, default=10_000, metavar="N", help="(%(default)s)")
    add("--pictures", type=Path, metavar="FOLDER", help="save the judged frame and its converged picture here")
    return result


def main(arguments: list[str] | None = None) -> None:
    options = parser().parse_args(arguments)
    settings = {name: value for name in ("size", "env", "device", "threads") if (value := getattr(options, name))}

    def scene() -> pellucid.Scene:
        return pellucid.load(options.scene) if options.scene else pellucid.demo_scene()

    measures = {
        "orbit": lambda: orbit(scene(), settings, options),
        "instances": lambda: instances(settings),
        "refit": lambda: refit(settings),
        "memory": lambda: memory(scene(), settings, options.memory_frames),
        "viewer": lambda: viewer(scene(), settings),
    }
    title = f"{options.scene.stem if options.scene else 'demo'}, {options.size}, {options.device}"
    print_rows(title, (figure for name in options.measure for figure in measures[name]()), options.json)


if __name__ == "__main__":
    main()
