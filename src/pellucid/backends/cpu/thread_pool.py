"""Threads that share a launch on the CPU.

They are not a `ThreadPoolExecutor`, whose locks a Ctrl-C can leave held. It may come between any two lines here.
"""

import ctypes
import os
import weakref
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue
from threading import Lock, Thread

from pellucid.backends.cache import INTERRUPT_CHECK
from pellucid.backends.device import LaunchProgress

Tasks = SimpleQueue[Callable[[], None] | None]


class ThreadPool:
    """Its threads start when they are first needed, and end with it."""

    _tasks: Tasks

    def __init__(self) -> None:
        self._process, self._size = 0, 0

    def run(
        self,
        work: Callable[[], None],
        threads: int,
        counter: ctypes.c_int32,
        count: int,
        on_progress: LaunchProgress | None,
    ) -> None:
        """Calls `work` on this many threads, until the counter reaches `count`.

        Each wakes two more while items are left, so a short launch does not wait for them all.
        """
        threads = self._start_threads(threads)
        if not threads:
            work()
            return
        launch = _Launch(work, lambda: counter.value < count, self._tasks, threads)
        try:
            launch.wake(0)
            while launch.times_out():
                if on_progress:
                    on_progress(min(counter.value / count, 1.0))
            launch.join()
        finally:
            counter.value = count
            launch.join()  # The workers use the job's memory, which an exception would free.

    def _start_threads(self, threads: int) -> int:
        """Returns how many there are to use, which is fewer if the system refuses more."""
        if self._process != os.getpid():  # Threads do not survive a fork.
            self._tasks, self._size = SimpleQueue(), 0
            weakref.finalize(self, self._tasks.put, None).atexit = False
            self._process = os.getpid()
        with suppress(RuntimeError):
            while self._size < threads:
                Thread(target=_serve, args=[self._tasks], name="pellucid", daemon=True).start()
                self._size += 1
        return min(self._size, threads)


def _serve(tasks: Tasks) -> None:
    while task := tasks.get():
        task()
        del task  # It holds the job's memory.
    tasks.put(None)


class _Launch:
    def __init__(self, work: Callable[[], None], has_items: Callable[[], bool], tasks: Tasks, threads: int) -> None:
        self._work, self._has_items, self._tasks = work, has_items, tasks
        self._busy, self._finished = [Lock() for _ in range(threads)], SimpleQueue[None]()

    def wake(self, number: int) -> None:
        if number < len(self._busy):
            self._tasks.put(partial(self._run_worker, number))

    def times_out(self) -> bool:
        """Waits a while for the first thread to find no more items."""
        try:
            self._finished.get(timeout=INTERRUPT_CHECK)
        except Empty:
            return True
        return False

    def join(self) -> None:
        for lock in self._busy:
            with lock:
                pass

    def _run_worker(self, number: int) -> None:
        with self._busy[number]:
            if self._has_items():
                self.wake(2 * number + 1)
                self.wake(2 * number + 2)
                self._work()
        self._finished.put(None)
