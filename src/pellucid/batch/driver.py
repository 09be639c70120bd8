"""Runs a job: finds the frames that are missing, hands them to workers, and records those that come back."""

import os
import time
import warnings
from collections import Counter, deque
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from uuid import uuid4

from pellucid import DeviceError, Job, Notice, OutputError, SceneError, Settings, SettingsError, load_job
from pellucid.batch.inputs import environment_files, file_digest, root_of
from pellucid.batch.manifest import Manifest
from pellucid.batch.overwrites import check_overwrites
from pellucid.batch.tasks import Task, TaskResult, error_line
from pellucid.batch.workers import DaskWorkers, LocalWorkers, Workers
from pellucid.guards import locked_folder

RENDERING, WAITING = "Rendering frames", "Waiting for workers"
TASK_SECONDS = 2.0  # A task's target length: it hides the dispatch cost, and bounds what a killed worker loses.
LONGEST_TASK = 256  # Frames.
POLL_SECONDS = 0.5

Progress = Callable[[str, float | None], None]


@dataclass
class Summary:
    """How a run went, in frames.

    Attributes:
        kept: Those that an earlier run had finished.
        failures: One line for each thing that failed.
        devices: How many frames each device rendered, by a name such as "cpu" or "cuda:1".
    """

    folder: Path
    total: int
    kept: int
    rendered: int = 0
    seconds: float = 0.0
    failures: list[str] = field(default_factory=list)
    devices: Counter[str] = field(default_factory=Counter)

    @property
    def missing(self) -> int:
        """How many a rerun would render."""
        return self.total - self.kept - self.rendered


def run(
    job: Job | str | os.PathLike[str],
    *,
    output: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    device: str | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Summary:
    """Renders the frames of a job that its folder lacks. What fails on the way is named in the summary.

    Workers are new processes that import the main module, so a script must call this under `if __name__ == "__main__"`.

    Args:
        output, device, threads: In place of the job's. `threads` is for each worker.
        workers: How many processes to start. By default, one for each GPU or, with none, for each core.
        scheduler: The address of a Dask scheduler, whose workers are used in place of local ones.
    """
    started, job_files = time.perf_counter(), [] if isinstance(job, Job) else [Path(job)]
    job = job if isinstance(job, Job) else load_job(job)
    job = job if output is None else replace(job, output=Path(output).absolute())
    given = {name: value for name, value in (("device", device), ("threads", threads)) if value is not None}
    settings = Settings.of(job.settings | given)
    if workers is not None and (scheduler is not None or workers < 1):
        raise SettingsError("workers must be at least 1, and is not for use with a scheduler, which has its own")
    environments = [file_digest(each) for each in environment_files(job)]
    with locked_folder(job.output):
        driver = _Driver(job, environments, settings.device, progress or (lambda activity, fraction: None))
        check_overwrites(job, job_files, driver.manifest)
        if driver.waiting:
            pool: Workers = (
                LocalWorkers(workers, settings.device, settings.threads)
                if scheduler is None
                else DaskWorkers(scheduler, settings.threads)
            )
            with closing(pool), driver.noting_failure():
                driver.drive(pool)
        with driver.noting_failure():
            for scene in job.scenes:
                driver.manifest.finish(scene.name)
    driver.summary.seconds = time.perf_counter() - started
    return driver.summary


class _Driver:
    """The state of a run. `waiting` has, for each scene that has any, the frames that no worker has been given."""

    def __init__(self, job: Job, environments: list[str], device: str, progress: Progress) -> None:
        self._job, self._environments, self._device, self._progress = job, environments, device, progress
        self._run = uuid4()
        self._digest = cache(file_digest)  # Scenes often share their side files.
        self.manifest = Manifest(job)
        kept = sum(len(self.manifest.finished[each.name]) for each in job.scenes)
        self.summary = Summary(job.output, job.frames * len(job.scenes), kept)
        self.waiting: dict[int, deque[int]] = {}
        self._sources: dict[int, str] = {}
        self._frame_seconds: dict[int, float] = {}
        self._failed: set[int] = set()
        self._retried: set[tuple[int, int]] = set()
        self._noticed: set[str] = set()
        for index in range(len(job.scenes)):
            try:
                self._queue(index)
            except SceneError as error:
                self._fail(index, str(error))

    def drive(self, workers: Workers) -> None:
        """Keeps the workers busy until nothing is left that can be done."""
        running: dict[Future[TaskResult], Task] = {}
        while self.waiting or running:
            capacity = workers.capacity()
            while self.waiting and len(running) < capacity:
                task = self._next_task(capacity)
                running[workers.submit(task)] = task
            self._progress(RENDERING if capacity else WAITING, 1 - self.summary.missing / self.summary.total)
            if not running:
                time.sleep(POLL_SECONDS)
            for future in wait(running, POLL_SECONDS, FIRST_COMPLETED).done:
                self._collect(running.pop(future), future)

    @contextmanager
    def noting_failure(self) -> Iterator[None]:
        """A full disk or a lost scheduler ends the work, and the summary still says what was done."""
        try:
            yield
        except (OutputError, DeviceError) as error:
            self.summary.failures.append(str(error))

    def _queue(self, index: int) -> None:
        """Queues a scene's missing frames, after checking that its input files are unchanged."""
        scene, manifest = self._job.scenes[index], self.manifest
        self._sources[index] = manifest.source(index, [self._digest(scene.file), *self._environments])
        root, names = root_of(self._job, index), manifest.inputs.get(scene.name, {})
        manifest.check_inputs(scene.name, {name: self._digest(root / name) for name in names})
        finished = manifest.finished[scene.name]
        if missing := deque(number for number in range(self._job.frames) if number not in finished):
            self.waiting[index] = missing

    def _next_task(self, capacity: int) -> Task:
        """One frame until the scene's speed is known, and fewer towards the end, so that workers finish together."""
        scene, frames = next(iter(self.waiting.items()))
        timely = TASK_SECONDS / self._frame_seconds.get(scene, TASK_SECONDS)
        count = max(int(min(timely, self.summary.missing / (2 * capacity), len(frames), LONGEST_TASK)), 1)
        numbers = [frames.popleft() for _ in range(count)]
        if not frames:
            del self.waiting[scene]
        settings = {"metering": self.manifest.metering, **self._job.settings}
        job = replace(self._job, scenes=(self._job.scenes[scene],), settings=settings)
        return Task(self._run, job, scene, self._sources[scene], numbers, self._device, self.manifest.length)

    def _collect(self, task: Task, future: Future[TaskResult]) -> None:
        try:
            result = future.result()
        except Exception as error:
            self._retry(task, error)
            return
        if result.records:  # A file may change during a run, or one that was missing may appear.
            self.manifest.check_inputs(result.records[0]["scene"], result.records[0]["inputs"])
        self.manifest.append(result.records)
        self.summary.rendered += len(result.records)
        self.summary.devices.update(result.device for _ in result.records)
        for notice in result.notices:
            if notice not in self._noticed:
                self._noticed.add(notice)
                warnings.warn(notice, Notice, stacklevel=2)
        if result.failure is None:
            self._frame_seconds[task.scene] = result.seconds / len(task.frames)
            return
        for scene in [task.scene, *self.waiting] if result.is_fatal else [task.scene]:
            self._fail(scene, result.failure if scene == task.scene else None)

    def _retry(self, task: Task, error: Exception) -> None:
        """Requeues a dead worker's task once. If the same frame kills a second worker, the scene fails."""
        first = task.scene, task.frames[0]
        if first in self._retried:
            self._fail(task.scene, f"its worker was lost twice at frame {task.frames[0]} ({error_line(error)})")
        elif task.scene not in self._failed:
            self._retried.add(first)
            self.waiting.setdefault(task.scene, deque()).extendleft(reversed(task.frames))

    def _fail(self, scene: int, reason: str | None) -> None:
        """Gives up the rest of a scene."""
        self.waiting.pop(scene, None)
        if reason and scene not in self._failed:
            self.summary.failures.append(f"scene {self._job.scenes[scene].name!r}: {reason}")
        self._failed.add(scene)
