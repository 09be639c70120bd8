"""Launches kernels on an adapter that wgpu has found."""

import math
from typing import Any

import numpy as np

from pellucid.backends.device import Device, LaunchProgress
from pellucid.backends.gpu.launch_sizes import LaunchSizes
from pellucid.backends.target import Target
from pellucid.backends.wgpu.adapters import adapter_at
from pellucid.backends.wgpu.context import open_context
from pellucid.backends.wgpu.memory import Heap, HeapMemory
from pellucid.backends.wgpu.target import target_for
from pellucid.dsl.language import Kernel, Record

MAX_THREADS = 1 << 17  # About as many as the largest GPUs run at once.
# WebGPU does not tell how many threads run at once. Launches are sized for these many, until they have been timed.
ASSUMED_THREADS = {"discrete": 1 << 16, "integrated": 1 << 13, "virtual": 1 << 13, "software": 1 << 9}
SMALL_KERNEL_GAIN = 4  # A kernel that traces no rays needs few registers, so more of its threads run at once.
LARGE_HEAP = 2**31 - 2**20  # Bytes.


class Wgpu(Device):
    """One of `adapters()`."""

    kind = "wgpu"

    def __init__(self, target: Target | None = None, index: int = 0) -> None:
        self.index = index
        self.adapter = adapter = adapter_at(index)
        self.target = target or target_for(adapter)
        self.scale = 4 if adapter.kind == "discrete" and adapter.heap_limit >= LARGE_HEAP else 1
        self.memory_limit = adapter.heap_limit
        self._context, self._sizes = open_context(adapter), LaunchSizes()
        self._heap = Heap(self._context, self._sizes)

    def allocate(self, dtype: np.dtype[Any], length: int) -> HeapMemory:
        return HeapMemory(self._heap, dtype, length)

    def launch(
        self, kernel: Kernel, job: Record, count: int, features: int = 0, on_progress: LaunchProgress | None = None
    ) -> None:
        """Long work is split into several dispatches, so that Ctrl-C and `on_progress` can run between them."""
        if count == 0:
            return
        pipeline = self._context.pipeline(kernel, self.target, features, self.announce_compiling, self.wait)
        commands, arguments = self._heap.commands, job.packed().tobytes()
        threads = ASSUMED_THREADS[self.adapter.kind] * (1 if on_progress or features else SMALL_KERNEL_GAIN)

        def enqueue(first: int, end: int) -> None:
            blocks = math.ceil(min(end - first, MAX_THREADS) / self.target.workgroup(features))
            commands.dispatch(pipeline, blocks, arguments, first, end)

        self._sizes.launch((kernel, features), count, threads, enqueue, self.wait, on_progress)
        if (
            on_progress
        ):  # It is a long kernel. The GPU starts on it while the next are recorded, and no two share a watchdog.
            commands.submit()

    def wait(self) -> None:
        self._heap.read(0, 4)
