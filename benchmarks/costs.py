"""What Pellucid costs apart from convergence: one frame, loading, the whole command and memory."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from operator import methodcaller
from pathlib import Path
from statistics import median
from time import perf_counter

import pellucid
from benchmarks.method import Image, Job, psnr, seconds
from benchmarks.scenes import glassware, write_glb
from benchmarks.with_pellucid import renderer_for

Figure = tuple[str, float]

FULL_HD = (1920, 1080)
TINY = (64, 64)
REPEATS = 5

# Linux's own mark of a process's peak. A child's `ru_maxrss` starts from its parent's, which would count the peers.
MEASURED_RENDER = """
import json, pathlib, re, sys, pellucid
scene, output, settings = sys.argv[1:]
pellucid.render(pellucid.load(scene), **json.loads(settings)).save(output)
print(re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1])
"""


def realtime(job: Job, reference: Image | None) -> Iterator[Figure]:
    """The median of a few warm `realtime` frames."""
    renderer = renderer_for(job)
    (time,), frame = _frame_seconds(renderer), renderer.render(quality="realtime")
    yield "Realtime frame, ms", time * 1e3
    if reference is not None:
        yield "Realtime frame, dB", psnr(frame.color, reference)
    rate = frame.stats.rays / time / 1e6
    yield "Realtime rays, million a second", rate
    if job.device == "cpu":
        yield "Realtime rays, million a second a core", rate / job.threads


def threads(job: Job) -> Iterator[Figure]:
    """How much sooner all the job's threads finish a `realtime` frame than one does, and what the machine allows."""
    if job.device == "cpu" and job.threads > 1:
        together, *apart = renderer_for(job), *(renderer_for(replace(job, threads=1)) for _ in range(job.threads))
        frame = methodcaller("render", quality="realtime")
        with ThreadPoolExecutor(job.threads) as pool:
            tasks = partial(frame, apart[0]), partial(frame, together), lambda: list(pool.map(frame, apart))
            one, many, side_by_side = seconds(*tasks, repeats=REPEATS)
        yield f"{job.threads} threads over one", one / many
        yield "The same, each with a frame of its own", job.threads * one / side_by_side


def triangles(job: Job, folder: Path) -> Iterator[Figure]:
    """A `realtime` frame of the same glassware, in 20,000, 200,000 and 2,000,000 triangles."""
    files = [write_glb(glassware(segments), folder / f"glassware-{segments}.glb") for segments in (100, 316, 1000)]
    few, some, many = _frame_seconds(*(renderer_for(replace(job, scene=each)) for each in files))
    yield "Frame time, 200,000 triangles over 20,000", some / few
    yield "Frame time, 2,000,000 triangles over 200,000", many / some


def loading(job: Job) -> Iterator[Figure]:
    """From the file to a first pixel, with warm kernels, so that no lazy part of the build is missed."""
    (time,) = seconds(lambda: renderer_for(replace(job, size=(1, 1))).render(quality="realtime"), repeats=REPEATS)
    yield "Load and BVH build, s", time


def command(job: Job, folder: Path, cold: bool) -> Iterator[Figure]:
    """`pellucid render` at a tiny size. With `cold`, the first run has an empty kernel cache."""
    flags = {"size": "{}x{}".format(*TINY), "device": job.device, "threads": job.threads, "output": folder / "tiny.png"}
    arguments = ["-m", "pellucid", "render", job.scene, *(f"--{name}={value}" for name, value in flags.items())]
    variables = {"PELLUCID_CACHE": str(folder / "kernels")} if cold else {}
    times = []
    for _ in range(1 + REPEATS):
        start = perf_counter()
        _python(arguments, variables)
        times.append(perf_counter() - start)
    if cold:
        yield "Whole command for a tiny scene, cold, s", times[0]
    yield "Whole command for a tiny scene, warm, s", median(times[1:])


def memory(job: Job, folder: Path) -> Iterator[Figure]:
    """The peak resident size of a new process that renders and saves at 1920×1080 with default settings. Linux only."""
    renderer_for(replace(job, size=TINY)).render()  # Fills the kernel cache, so that no compiling is measured.
    settings = json.dumps(replace(job, size=FULL_HD).settings)
    kibibytes = _python(["-c", MEASURED_RENDER, job.scene, folder / "full.png", settings], {})
    yield "Peak memory at 1920×1080, MB", int(kibibytes) * 1024 / 1e6


def _frame_seconds(*renderers: pellucid.Renderer) -> list[float]:
    return seconds(*(partial(each.render, quality="realtime") for each in renderers), repeats=REPEATS)


def _python(arguments: list[object], variables: dict[str, str]) -> str:
    done = subprocess.run(
        [sys.executable, *map(str, arguments)], env=os.environ | variables, capture_output=True, text=True
    )
    if done.returncode:
        raise pellucid.DeviceError(f"a measured process ended with status {done.returncode}: {done.stderr.strip()}")
    return done.stdout
