"""The CUDA back end: kernels are compiled to PTX, which the driver finishes for the GPU in hand."""

import ctypes
import math
import weakref
from collections import defaultdict
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pellucid.backends.cache import compiled
from pellucid.backends.compiler import build
from pellucid.backends.cuda import traversal
from pellucid.backends.device import Device, Memory, Pulse
from pellucid.backends.target import Target
from pellucid.dsl import intrinsics
from pellucid.dsl.intrinsics import thread_count, thread_number
from pellucid.dsl.language import Kernel, Record, Work
from pellucid.errors import DeviceError
from pellucid.kernel.geometry import traversal as declared

WARP = 32  # Threads.
RUNS_PER_WARP, LONGEST_RUN = 4, 32  # Runs of items are short enough that the warps finish together.
COUNTERS = 1024  # Each launch takes the next, so that they are seldom cleared.
LARGEST_JOB = 4096  # Bytes. A kernel's arguments can take no more.
POOLED_MEMORY = 1 << 30  # Bytes that the driver may keep for reuse.
LEAST_PINNED = 1 << 20  # Bytes. Smaller reads gain nothing from page-locked memory.
MOST_PINNED = 1 << 30  # Bytes. Frames that a program keeps beyond this get ordinary memory.


def claim_in_turn(work: Work) -> int:
    """Items are dealt round the threads, since light ones would spend most of their time waiting for a counter."""
    item = work.next + thread_number()
    work.next += thread_count()
    return item if item < work.count else -1


_BINDINGS: dict[Any, Any] = {
    intrinsics.claim: claim_in_turn,
    declared.intersect: traversal.intersect,
    declared.intersect_batch: traversal.intersect_batch,
}
TARGET = Target("nvptx64-nvidia-cuda", "sm_80", "+ptx77", 4, 2, _BINDINGS, 1, traversal.TRAVERSAL_SCRATCH)
TARGET_BEFORE_AMPERE = replace(TARGET, processor="sm_70")


class Driver:
    """The CUDA driver, with the first visible GPU's primary context, which PyTorch and others share."""

    def __init__(self) -> None:
        try:
            from cuda.bindings import driver
        except ImportError:
            raise DeviceError(
                "CUDA needs the 'cuda' extra: run `pip install \".[cuda]\"` in Pellucid's folder"
            ) from None
        self.api = driver
        try:
            self._checked("cuInit", 0)
            self.gpu = self._checked("cuDeviceGet", 0)
            self.context = self._checked("cuDevicePrimaryCtxRetain", self.gpu)
        except DeviceError as error:
            raise DeviceError(f"CUDA found no usable NVIDIA GPU ({error})") from None
        except RuntimeError:
            raise DeviceError("CUDA needs NVIDIA's driver, which is not installed") from None
        capability = self.attribute("COMPUTE_CAPABILITY_MAJOR")
        if capability < 7:
            raise DeviceError("CUDA needs a GPU of compute capability 7.0 or newer")
        self.target = TARGET if capability > 7 else TARGET_BEFORE_AMPERE
        # Allocations come from the driver's pool, which makes them cheap enough for every frame.
        threshold = driver.CUmemPool_attribute.CU_MEMPOOL_ATTR_RELEASE_THRESHOLD
        self("cuMemPoolSetAttribute", self("cuDeviceGetMemPool", self.gpu), threshold, driver.cuuint64_t(POOLED_MEMORY))
        self.functions: dict[tuple[Kernel, Target, int], tuple[Any, int]] = {}
        self._spare_pinned: defaultdict[int, list[int]] = defaultdict(list)
        self._pinned = 0

    def __call__(self, name: str, *arguments: Any) -> Any:
        """Calls a driver function from any thread, and returns its result."""
        self.api.cuCtxSetCurrent(self.context)
        return self._checked(name, *arguments)

    def attribute(self, name: str) -> int:
        """A property of the GPU."""
        which = getattr(self.api.CUdevice_attribute, f"CU_DEVICE_ATTRIBUTE_{name}")
        return self._checked("cuDeviceGetAttribute", which, self.gpu)

    def host_array(self, dtype: np.dtype[Any], length: int) -> NDArray[Any]:
        """An array to read into. Page-locked memory fills several times faster, but is slow to get, so it is reused."""
        size = length * dtype.itemsize
        if size < LEAST_PINNED or not (self._spare_pinned[size] or self._pin(size)):
            return np.empty(length, dtype)
        address = self._spare_pinned[size].pop()
        block = (ctypes.c_byte * size).from_address(address)
        weakref.finalize(block, self._spare_pinned[size].append, address)
        return np.frombuffer(memoryview(block), dtype)

    def _pin(self, size: int) -> bool:
        """Adds a spare block of this size, if freeing the spare ones of other sizes leaves room for it."""
        for other, spare in self._spare_pinned.items():
            while spare and self._pinned + size > MOST_PINNED:
                self("cuMemFreeHost", spare.pop())
                self._pinned -= other
        if self._pinned + size > MOST_PINNED:
            return False
        self._spare_pinned[size].append(int(self("cuMemHostAlloc", size, 0)))
        self._pinned += size
        return True

    def _checked(self, name: str, *arguments: Any) -> Any:
        status, *results = getattr(self.api, name)(*arguments)
        if status == self.api.CUresult.CUDA_ERROR_OUT_OF_MEMORY:
            raise DeviceError(
                "The GPU is out of memory: close other programs that use it, lower --size, or use --device cpu"
            )
        if status != self.api.CUresult.CUDA_SUCCESS:
            raise DeviceError(f"{name} failed with {status.name}")
        return results[0] if results else None


@cache
def open_driver() -> Driver:
    """The driver, or a `DeviceError` that says what is missing."""
    return Driver()


class GpuMemory(Memory):
    """An allocation on the GPU."""

    def __init__(self, driver: Driver, dtype: np.dtype[Any], length: int) -> None:
        self.driver, self.dtype, self.length = driver, dtype, length
        self.size = length * dtype.itemsize
        self.address = int(driver("cuMemAllocAsync", max(self.size, 1), 0))
        weakref.finalize(self, driver, "cuMemFreeAsync", self.address, 0).atexit = False

    def read(self) -> NDArray[Any]:
        items = self.driver.host_array(self.dtype, self.length)
        self.driver("cuMemcpyDtoH", items.ctypes.data, self.address, self.size)
        return items

    def write(self, items: NDArray[Any], start: int = 0) -> None:
        items = np.ascontiguousarray(items)
        self.driver("cuMemcpyHtoD", self.address + start * self.dtype.itemsize, items.ctypes.data, items.nbytes)

    def clear(self) -> None:
        self.driver("cuMemsetD8Async", self.address, 0, self.size, 0)


class Cuda(Device):
    """The first visible NVIDIA GPU."""

    name = "cuda"
    scale = 4

    def __init__(self, target: Target | None = None) -> None:
        self.driver = open_driver()
        self.target = target or self.driver.target
        self._counters, self._launches = self.empty(int, COUNTERS), 0
        self._job, self._counter = ctypes.create_string_buffer(LARGEST_JOB), ctypes.c_uint64()
        self._run, self._count = ctypes.c_int32(), ctypes.c_int32()
        self._arguments = (ctypes.c_void_p * 4)(
            *map(ctypes.addressof, (self._job, self._counter, self._run, self._count))
        )

    def allocate(self, dtype: np.dtype[Any], length: int) -> GpuMemory:
        return GpuMemory(self.driver, dtype, length)

    def launch(self, kernel: Kernel, job: Record, count: int, features: int = 0, pulse: Pulse | None = None) -> None:
        function, resident_blocks = self._function(kernel, features)
        threads = build.gpu_block(features)
        blocks = min(math.ceil(count / threads), resident_blocks)
        if not blocks:
            return
        turn = self._launches % COUNTERS
        if turn == 0:
            self._counters.clear()
        self._launches += 1
        self._job.raw, self._counter.value = job.packed().tobytes(), self._counters.address + 4 * turn
        self._run.value, self._count.value = (
            min(count // (blocks * threads // WARP * RUNS_PER_WARP), LONGEST_RUN),
            count,
        )
        arguments = ctypes.addressof(self._arguments)
        self.driver("cuLaunchKernel", function, blocks, 1, 1, threads, 1, 1, 0, 0, arguments, 0)

    def wait(self) -> None:
        self.driver("cuStreamSynchronize", 0)

    def _function(self, kernel: Kernel, features: int) -> tuple[Any, int]:
        """The loaded kernel, and how many of its blocks the GPU runs at once."""
        driver, key = self.driver, (kernel, self.target, features)
        if key not in driver.functions:
            ptx = compiled(kernel, self.target, features, self.announce_compiling)
            function = driver("cuModuleGetFunction", driver("cuModuleLoadData", ptx + b"\0"), build.ENTRY.encode())
            blocks = driver("cuOccupancyMaxActiveBlocksPerMultiprocessor", function, build.gpu_block(features), 0)
            driver.functions[key] = function, blocks * driver.attribute("MULTIPROCESSOR_COUNT")
        return driver.functions[key]
