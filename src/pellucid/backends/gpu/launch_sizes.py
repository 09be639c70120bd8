"""Chooses how many items one GPU launch takes, since a desktop's watchdog resets a GPU that is busy for 2 s.

A launch's load is its items for each thread that the GPU runs at once. A load takes about as long on a small card as
on a large one. Launches are timed at the waits that the host makes anyway, so timing adds no driver calls. That can
only overstate a time, which errs towards shorter launches.
"""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from time import perf_counter

from pellucid.backends.device import LaunchProgress

TARGET_SECONDS = 0.125  # Leaves room for items that suddenly cost ten times as much.
FIRST_LOAD = 8.0  # For a kernel that has not been timed.
MAX_LOAD = 256.0  # However cheap the items have been. A 4K frame is within it on a large card.
GROWTH = 4.0  # The most by which a load may exceed one that has been timed.


class LaunchSizes:
    """The load that each kernel may have in one launch."""

    def __init__(self) -> None:
        self._loads: dict[Hashable, float] = {}
        self._queued: list[tuple[Hashable, float, float]] = []

    def launch(
        self,
        kernel: Hashable,
        count: int,
        threads: int,
        enqueue: Callable[[int, int], None],
        wait: Callable[[], None],
        on_progress: LaunchProgress | None,
    ) -> None:
        """Calls `enqueue(first, end)` for one range of the items after another, and waits between them."""
        first = 0
        while first < count:
            items = min(count - first, self.max_items(kernel, threads))
            enqueue(first, first + items)
            self.started(kernel, items, threads)
            first += items
            if first < count:
                wait()
                if on_progress:
                    on_progress(first / count)

    def max_items(self, kernel: Hashable, threads: int) -> int:
        """How many items the next launch may take, on a GPU that runs this many of the kernel's threads."""
        return int(self._loads.get(kernel, FIRST_LOAD) * threads)

    def started(self, kernel: Hashable, items: int, threads: int) -> None:
        """Starts the clock on a launch. Idle threads do not make it any shorter."""
        self._queued.append((kernel, max(items / threads, 1.0), perf_counter()))

    @contextmanager
    def waiting(self) -> Iterator[None]:
        """Wraps a call that returns only when all launches so far have finished."""
        queued, self._queued = self._queued, []
        yield
        now = perf_counter()
        for kernel, load, start in queued:
            allowed = self._loads.get(kernel, FIRST_LOAD)
            fitting = load * TARGET_SECONDS / max(now - start, TARGET_SECONDS / GROWTH)
            allowed = min(allowed, fitting) if fitting < load else max(allowed, fitting)
            self._loads[kernel] = min(max(allowed, 1.0), MAX_LOAD)
