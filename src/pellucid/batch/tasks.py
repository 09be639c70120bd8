"""What a worker does: renders a run of frames, and writes each while it renders the next."""

import threading
import time
import warnings
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from uuid import UUID

from pellucid import Frame, Job, Notice, OutputError, PellucidError
from pellucid.batch.frames import FrameRenderer
from pellucid.batch.manifest import MANIFEST, Record, recorded_since

KEPT_SCENES = 2  # Tasks come scene by scene, so a worker seldom goes back further.
SIDES = ".left", ".right"

_working = threading.Lock()  # One task has all of a worker's cores.
_renderers: dict[tuple[UUID, int], FrameRenderer] = {}


@dataclass(frozen=True)
class Task:
    """Some frames of one scene.

    Attributes:
        run: Tells runs apart. A cluster's worker outlives them, and a scene's files may change in between.
        job: Cut down to that scene, since it travels with every task.
        scene: Its place in the whole job.
        source: The digest of the whole job, its environments and the scene's own file.
        manifest_length: When the task was handed out.
    """

    run: UUID
    job: Job
    scene: int
    source: str
    frames: list[int]
    device: str
    manifest_length: int


@dataclass
class TaskResult:
    """The frames that were finished, and why the others were not.

    Attributes:
        device: Where they were rendered.
        seconds: Spent on frames, without building the scene.
        is_fatal: Whether the failure would strike other scenes too.
    """

    records: list[Record] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    device: str = ""
    seconds: float = 0.0
    failure: str | None = None
    is_fatal: bool = False


def work(task: Task, threads: int) -> TaskResult:
    """Runs a task on so many cores. A failure is part of the result, so that it loses no finished frame."""
    result = TaskResult()
    with _working, warnings.catch_warnings(record=True, action="always", category=Notice) as notices:
        try:
            _render(task, threads, result)
        except Exception as error:
            result.failure, result.is_fatal = error_line(error), isinstance(error, OutputError)
    result.notices = [str(each.message) for each in notices]
    return result


def error_line(error: BaseException) -> str:
    """One line about any error."""
    return str(error) if isinstance(error, PellucidError) else " ".join(f"{type(error).__name__}: {error}".split())


def _render(task: Task, threads: int, result: TaskResult) -> None:
    if not (task.job.output / MANIFEST).is_file():
        raise OutputError(f"a worker cannot see {str(task.job.output)!r}: all machines must share it, at that path")
    # Dask runs a finished task again if its worker dies, and the tasks of a killed job may outlive it.
    recorded = recorded_since(task.job.output, task.manifest_length)
    missing = [number for number in task.frames if (task.job.scenes[0].name, number) not in recorded]
    frame_renderer = _renderer_for(task, threads)
    started, result.device = time.perf_counter(), frame_renderer.renderer.device
    writers = 1 if result.device == "cpu" else threads  # A GPU leaves the cores free, and outruns a single writer.
    writing: deque[Future[None]] = deque()
    with ThreadPoolExecutor(writers) as pool:
        for number in missing:
            frames, record = frame_renderer.render(number)
            if len(writing) == writers:
                writing.popleft().result()
            writing.append(
                pool.submit(_write, task, number, frames, record | {"inputs": frame_renderer.inputs}, result)
            )
        for each in writing:
            each.result()
    result.seconds = time.perf_counter() - started


def _renderer_for(task: Task, threads: int) -> FrameRenderer:
    key = task.run, task.scene
    if key not in _renderers:
        if len(_renderers) == KEPT_SCENES:
            del _renderers[next(iter(_renderers))]
        _renderers[key] = FrameRenderer(task.job, task.scene, task.device, threads)
    return _renderers[key]


def _write(task: Task, number: int, frames: list[Frame], record: Record, result: TaskResult) -> None:
    job, name = task.job, task.job.scenes[0].name
    folder = job.output / name
    with OutputError.naming(folder):
        folder.mkdir(exist_ok=True)
    for frame, view, side in zip(frames, record["views"], SIDES if job.stereo else [""], strict=True):
        files = frame.save(folder / f"{number:06}{side}.{job.format}", previews=job.previews)
        view["files"] = {each.name: each.stat().st_size for each in files}
    result.records.append({"scene": name, "frame": number, "source": task.source} | record)
