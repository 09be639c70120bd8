"""Where tasks run: in processes on this machine, or on a Dask cluster."""

import multiprocessing
import os
import signal
import socket
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any, Protocol

from pellucid import DeviceError, MissingExtraError, SettingsError, device_count, devices
from pellucid.batch.tasks import Task, TaskResult, error_line, work

CONNECT_SECONDS = 10
RECOUNT_SECONDS = 2.0  # How long workers that join a cluster may go unnoticed.
TASKS_PER_DASK_WORKER = 2  # So that the next is there when one ends.


class Workers(Protocol):
    """Runs tasks."""

    def capacity(self) -> int:
        """How many tasks to keep in flight."""

    def submit(self, task: Task) -> Future[TaskResult]: ...

    def close(self) -> None:
        """Cancels the tasks that are still running."""


class LocalWorkers:
    """By default a process for each GPU, or else for each core. Each starts with its first task, and crashes alone."""

    def __init__(self, count: int | None, device: str, threads: int | None) -> None:
        cores, gpus = device_count("cpu"), device_count("cuda") if device in ("auto", "cuda") else 0
        if device == "auto" and not gpus:  # An adapter's first check runs here, and not in each worker at once.
            device = next(each.name for each in devices() if each.is_default)
        if count is None:
            count = 1 if device.startswith(("cuda:", "wgpu")) else gpus or max(cores // (threads or 1), 1)
        self._threads = threads or max(cores // count, 1)
        self._gpus = [index % gpus if gpus else None for index in range(count)]
        self._waiters = ThreadPoolExecutor(count)
        self._workers: dict[int, _LocalWorker] = {}
        self._running: dict[int, Future[TaskResult]] = {}

    def capacity(self) -> int:
        return len(self._gpus)

    def submit(self, task: Task) -> Future[TaskResult]:
        index = next(i for i in range(self.capacity()) if i not in self._running or self._running[i].done())
        if index not in self._workers or not self._workers[index].process.is_alive():
            self._workers[index] = _LocalWorker(self._gpus[index], self._threads)
        self._running[index] = self._waiters.submit(self._workers[index].run, task)
        return self._running[index]

    def close(self) -> None:
        for each in self._workers.values():
            each.process.kill()
        self._waiters.shutdown()
        for each in self._workers.values():
            each.process.join()


class _LocalWorker:
    """A process and a pipe to it. `ProcessPoolExecutor` would wait for ever on one that died as it sent a result."""

    def __init__(self, gpu: int | None, threads: int) -> None:
        context = multiprocessing.get_context("spawn")  # Neither CUDA nor threads survive a fork.
        self._gpu = gpu
        self._pipe, far_end = context.Pipe()
        self.process = context.Process(target=_serve, args=(far_end, gpu, threads), daemon=True)
        with far_end:
            self.process.start()

    def run(self, task: Task) -> TaskResult:
        try:
            self._pipe.send(task)
            result: TaskResult = self._pipe.recv()
        except (EOFError, OSError):
            self.process.join()
            raise DeviceError(f"it ended with status {self.process.exitcode}") from None
        if self._gpu is not None and result.device == "cuda":
            result.device = f"cuda:{self._gpu}"  # The worker sees only its own GPU, so it cannot know the number.
        return result


def _serve(pipe: Connection, gpu: int | None, threads: int) -> None:
    """A local worker's main loop. It exits with the job's process, even in the middle of a task."""

    def end_with(parent: Any) -> None:
        parent.join()
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if gpu is not None:  # Unlike device="cuda:N", this lets "auto" fall back to the CPU.
        visible = os.environ.get("CUDA_VISIBLE_DEVICES")
        os.environ["CUDA_VISIBLE_DEVICES"] = visible.split(",")[gpu] if visible else str(gpu)
    threading.Thread(target=end_with, args=(multiprocessing.parent_process(),), daemon=True).start()
    with suppress(EOFError, OSError):
        while True:
            pipe.send(work(pipe.recv(), threads))


class DaskWorkers:
    """The workers of a Dask scheduler, which gives the tasks of one that dies to the others."""

    def __init__(self, address: str, threads: int | None) -> None:
        try:
            from distributed import Client
        except ImportError as error:
            raise MissingExtraError.for_extra("cluster", "A scheduler") from error
        try:
            self._client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except OSError as error:
            raise DeviceError(f"cannot reach the scheduler {address!r}: {error}") from None
        except ValueError as error:
            raise SettingsError(f"scheduler must be an address such as tcp://HOST:8786: {error}") from None
        self._executor, self._threads = self._client.get_executor(pure=False), threads
        self._count, self._counted_at = 0, -RECOUNT_SECONDS

    def capacity(self) -> int:
        if time.monotonic() >= self._counted_at + RECOUNT_SECONDS * bool(self._count):
            self._count, self._counted_at = len(self._ask(self._client.nthreads)), time.monotonic()
        return TASKS_PER_DASK_WORKER * self._count

    def submit(self, task: Task) -> Future[TaskResult]:
        return self._ask(self._executor.submit, work_on_dask, task, self._threads)

    def close(self) -> None:
        self._client.close()

    def _ask(self, request: Any, *arguments: Any) -> Any:
        try:
            return request(*arguments)
        except Exception as error:  # Dask tells of a lost connection by several kinds, the plain one among them.
            raise DeviceError(f"the scheduler was lost ({error_line(error)})") from None


def work_on_dask(task: Task, threads: int | None) -> TaskResult:
    """A task takes as many cores as its worker was given threads."""
    from distributed import get_worker

    result = work(task, threads or get_worker().state.nthreads)
    result.device += f" of {socket.gethostname()}"
    return result
