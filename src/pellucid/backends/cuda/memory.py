"""Memory on a GPU, and page-locked host memory to read it into."""

import ctypes
import weakref
from collections import defaultdict
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pellucid.backends.cuda.driver import Driver
from pellucid.backends.device import Memory
from pellucid.backends.gpu.launch_sizes import LaunchSizes
from pellucid.errors import DeviceError

POOLED_MEMORY = 1 << 30  # Bytes that the driver may keep for reuse.
MIN_PINNED = 1 << 20  # Bytes. Smaller reads gain nothing from page-locked memory.
MAX_PINNED = 1 << 30  # Bytes. Frames that a program keeps beyond this get ordinary memory.


class Allocator:
    """Uses the driver's stream-ordered pool, which is cheap enough for every frame. Some virtual GPUs have none."""

    def __init__(self, driver: Driver) -> None:
        self.driver = driver
        self._has_pool = bool(driver.attribute("MEMORY_POOLS_SUPPORTED"))
        if self._has_pool:
            threshold = driver.api.CUmemPool_attribute.CU_MEMPOOL_ATTR_RELEASE_THRESHOLD
            pool = driver("cuDeviceGetMemPool", driver.gpu)
            driver("cuMemPoolSetAttribute", pool, threshold, driver.api.cuuint64_t(POOLED_MEMORY))
        self._spare_pinned: defaultdict[int, list[int]] = defaultdict(list)
        self._pinned = 0

    def allocate(self, size: int) -> int:
        """The address of `size` bytes on the GPU."""
        return int(self.driver("cuMemAllocAsync", size, 0) if self._has_pool else self.driver("cuMemAlloc", size))

    def free(self, address: int) -> None:
        """Frees it after the launches so far. Finalizers call this, and have nobody to tell of a failed GPU."""
        with suppress(DeviceError):
            if self._has_pool:
                self.driver("cuMemFreeAsync", address, 0)
            else:
                self.driver("cuStreamSynchronize", 0)
                self.driver("cuMemFree", address)

    def host_array(self, dtype: np.dtype[Any], length: int) -> NDArray[Any]:
        """An array to read into. Page-locked memory fills several times faster, but is slow to get, so it is reused."""
        size = length * dtype.itemsize
        if size < MIN_PINNED or not (self._spare_pinned[size] or self._pin(size)):
            return np.empty(length, dtype)
        address = self._spare_pinned[size].pop()
        block = (ctypes.c_byte * size).from_address(address)
        weakref.finalize(block, self._spare_pinned[size].append, address)
        return np.frombuffer(memoryview(block), dtype)

    def _pin(self, size: int) -> bool:
        """Adds a spare block of this size, if freeing the spare ones of other sizes leaves room for it."""
        for other, spare in self._spare_pinned.items():
            while spare and self._pinned + size > MAX_PINNED:
                self.driver("cuMemFreeHost", spare.pop())
                self._pinned -= other
        if self._pinned + size > MAX_PINNED:
            return False
        self._spare_pinned[size].append(int(self.driver("cuMemHostAlloc", size, 0)))
        self._pinned += size
        return True


class GpuMemory(Memory):
    """An allocation on the GPU."""

    def __init__(self, allocator: Allocator, sizes: LaunchSizes, dtype: np.dtype[Any], length: int) -> None:
        self._allocator, self._driver, self._sizes = allocator, allocator.driver, sizes
        self.dtype, self.length, self._size = dtype, length, length * dtype.itemsize
        self.address = allocator.allocate(max(self._size, 1))
        weakref.finalize(self, allocator.free, self.address).atexit = False

    def read(self) -> NDArray[Any]:
        items = self._allocator.host_array(self.dtype, self.length)
        with self._sizes.waiting():
            self._driver("cuMemcpyDtoH", items.ctypes.data, self.address, self._size)
        return items

    def write(self, items: NDArray[Any], start: int = 0) -> None:
        items = np.ascontiguousarray(items)
        self._driver("cuMemcpyHtoD", self.address + start * self.dtype.itemsize, items.ctypes.data, items.nbytes)

    def clear(self) -> None:
        self._driver("cuMemsetD8Async", self.address, 0, self._size, 0)
