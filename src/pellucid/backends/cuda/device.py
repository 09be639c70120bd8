"""The CUDA back end: kernels are compiled to PTX, which the driver finishes for the GPU in hand."""

import ctypes
import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from pellucid.backends.cache import compiled
from pellucid.backends.compiler import build
from pellucid.backends.cuda.driver import Driver, open_driver
from pellucid.backends.cuda.memory import Allocator, GpuMemory
from pellucid.backends.device import Device, LaunchProgress
from pellucid.backends.gpu import traversal
from pellucid.backends.gpu.bindings import BINDINGS
from pellucid.backends.gpu.launch_sizes import LaunchSizes
from pellucid.backends.gpu.layout import LAYOUT
from pellucid.backends.target import Target
from pellucid.dsl.language import Kernel, Record, T

WARP = 32  # Threads.
AMPERE = 8  # Its compute capability.
CHUNKS_PER_WARP, MAX_CHUNK = 4, 32  # Chunks of items are small enough that the warps finish together.
COUNTERS = 1024  # Each launch takes the next, so that they are seldom cleared.
MAX_JOB_SIZE = 4096  # Bytes. A kernel's arguments can take no more.

TARGET = Target("nvptx64-nvidia-cuda", "sm_80", "+ptx77", 4, LAYOUT, BINDINGS, 1, traversal.TRAVERSAL_SCRATCH)
TARGET_BEFORE_AMPERE = replace(TARGET, processor="sm_70")

_allocator = cache(Allocator)
_functions: dict[tuple[Driver, Kernel, Target, int], tuple[Any, int]] = {}


class Cuda(Device):
    """One of the visible NVIDIA GPUs."""

    kind = "cuda"
    scale = 4

    def __init__(self, target: Target | None = None, index: int = 0) -> None:
        self.index, self._driver = index, open_driver(index)
        self.target = target or (TARGET if self._driver.capability >= AMPERE else TARGET_BEFORE_AMPERE)
        self._allocator, self._sizes = _allocator(self._driver), LaunchSizes()
        self._counters, self._launches = self.empty(int, COUNTERS), 0
        self._job, self._counter = ctypes.create_string_buffer(MAX_JOB_SIZE), ctypes.c_uint64()
        self._chunk, self._first, self._end = ctypes.c_int32(), ctypes.c_int32(), ctypes.c_int32()
        arguments = self._job, self._counter, self._chunk, self._first, self._end
        self._arguments = (ctypes.c_void_p * len(arguments))(*map(ctypes.addressof, arguments))

    def allocate(self, dtype: np.dtype[Any], length: int) -> GpuMemory:
        return GpuMemory(self._allocator, self._sizes, dtype, length)

    def launch(
        self, kernel: Kernel, job: Record, count: int, features: int = 0, on_progress: LaunchProgress | None = None
    ) -> None:
        """Long work is split into several launches, so that Ctrl-C and `on_progress` can run between them."""
        function, resident_blocks = self._function(kernel, features)
        block, self._job.raw = build.gpu_block(features), job.packed().tobytes()

        def enqueue(first: int, end: int) -> None:
            self._enqueue(function, min(math.ceil((end - first) / block), resident_blocks), block, first, end)

        self._sizes.launch((kernel, features), count, resident_blocks * block, enqueue, self.wait, on_progress)

    def wait(self) -> None:
        with self._sizes.waiting():
            self._driver("cuStreamSynchronize", 0)

    def in_context(self, task: Callable[[], T]) -> T:
        return self._driver.in_context(task)

    def _enqueue(self, function: Any, blocks: int, block: int, first: int, end: int) -> None:
        """Launches the job on the items from `first` up to `end`."""
        turn = self._launches % COUNTERS
        if turn == 0:
            self._counters.clear()
        self._launches += 1
        self._counter.value, self._first.value, self._end.value = self._counters.address + 4 * turn, first, end
        if first:
            self._driver("cuMemsetD32Async", self._counter.value, first, 1, 0)
        self._chunk.value = min((end - first) // (blocks * block // WARP * CHUNKS_PER_WARP), MAX_CHUNK)
        self._driver("cuLaunchKernel", function, blocks, 1, 1, block, 1, 1, 0, 0, ctypes.addressof(self._arguments), 0)

    def _function(self, kernel: Kernel, features: int) -> tuple[Any, int]:
        """The loaded kernel, and how many of its blocks the GPU runs at once."""
        driver, key = self._driver, (self._driver, kernel, self.target, features)
        if key not in _functions:
            ptx = compiled(kernel, self.target, features, self.announce_compiling)
            function = driver("cuModuleGetFunction", driver("cuModuleLoadData", ptx + b"\0"), build.ENTRY.encode())
            blocks = driver("cuOccupancyMaxActiveBlocksPerMultiprocessor", function, build.gpu_block(features), 0)
            _functions[key] = function, max(blocks, 1) * driver.attribute("MULTIPROCESSOR_COUNT")
        return _functions[key]
