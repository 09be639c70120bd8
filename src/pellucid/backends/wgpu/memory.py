"""Memory in a wgpu device's heap, and the mapped buffers that it is read into."""

import ctypes
import threading
import weakref
from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pellucid.backends.device import Memory
from pellucid.backends.gpu.launch_sizes import LaunchSizes
from pellucid.backends.wgpu.adapters import AdapterError, reporting_errors
from pellucid.backends.wgpu.allocator import Allocator
from pellucid.backends.wgpu.commands import COUNTERS_SIZE, Commands
from pellucid.backends.wgpu.context import Context

MIN_LENT = 1 << 20  # Bytes. A smaller read is copied out of its mapped buffer.
MAX_LENT = 4  # Mapped buffers of one size. Frames that a program keeps beyond these get ordinary memory.
MAX_SPARE = 1 << 28  # Bytes of mapped buffers that are kept for reuse.


class Heap:
    """All of one device's memory."""

    def __init__(self, context: Context, sizes: LaunchSizes) -> None:
        self.commands, self._context, self._sizes = Commands(context), context, sizes
        self._allocator, self._lock = Allocator(COUNTERS_SIZE, context.adapter.heap_limit), threading.Lock()
        self._spare: defaultdict[int, list[Any]] = defaultdict(list)
        self._lent: defaultdict[int, weakref.WeakSet[Any]] = defaultdict(weakref.WeakSet)

    def allocate(self, owner: object, size: int) -> int:
        """The address of so many bytes, which last as long as their owner."""
        with self._lock:
            address = self._allocator.allocate(size)
        if address is None:
            adapter = self._context.adapter
            raise AdapterError(
                f"the scene and the picture need more than the {adapter.heap_limit / 2**20:,.0f} MB that wgpu can bind "
                f"on {adapter.name}: lower --size, or use --device cpu"
            )
        weakref.finalize(owner, self._allocator.free, address, size).atexit = False
        self.commands.reserve(address + size + 4)
        return address

    def read(self, address: int, size: int) -> NDArray[np.uint8]:
        """The bytes after all commands so far. A large result stays in its mapped buffer, which saves a copy."""
        capacity = size + -size % MIN_LENT if size >= MIN_LENT else 1 << max(size, 4).bit_length()
        buffer = self._take_buffer(capacity)
        with self._sizes.waiting():
            self.commands.read_into(buffer, address, size + -size % 4)
        mapped = np.frombuffer(buffer.read_mapped(copy=False), np.uint8, size)
        if size < MIN_LENT or len(self._lent[capacity]) >= MAX_LENT:
            result = mapped.copy()
            self._spare[capacity].append(buffer)
            return result
        block = (ctypes.c_ubyte * size).from_address(mapped.ctypes.data)  # Unlike wgpu's view, it can be written.
        self._lent[capacity].add(buffer)
        weakref.finalize(block, self._give_back, self._lent[capacity], self._spare[capacity], buffer).atexit = False
        return np.frombuffer(memoryview(block), np.uint8)

    @staticmethod
    def _give_back(lent: weakref.WeakSet[Any], spare: list[Any], buffer: Any) -> None:
        lent.discard(buffer)
        spare.append(buffer)

    def _take_buffer(self, capacity: int) -> Any:
        with self._lock, reporting_errors():
            if self._spare[capacity]:
                buffer = self._spare[capacity].pop()
                buffer.unmap()
                return buffer
            if sum(size * len(spare) for size, spare in list(self._spare.items())) > MAX_SPARE:
                for spare in list(self._spare.values()):
                    spare.clear()
            return self._context.gpu.create_buffer(size=capacity, usage="MAP_READ|COPY_DST")


class HeapMemory(Memory):
    """A range of the heap. Its address counts bytes from the heap's start."""

    def __init__(self, heap: Heap, dtype: np.dtype[Any], length: int) -> None:
        self._heap, self.dtype, self.length, self._size = heap, dtype, length, int(length) * dtype.itemsize
        self.address = heap.allocate(self, self._size)

    def read(self) -> NDArray[Any]:
        return np.ndarray(self.length, self.dtype, self._heap.read(self.address, max(self._size, 4)))

    def write(self, items: NDArray[Any], start: int = 0) -> None:
        data, first = np.ascontiguousarray(items).reshape(-1).view(np.uint8), start * self.dtype.itemsize
        before, after = first % 4, -(first + len(data)) % 4
        if before or after:  # wgpu copies whole words, so the bytes beside these are written back as they are.
            words = np.zeros(before + len(data) + after, np.uint8)
            if len(data) < self._size:
                words = self._heap.read(self.address + first - before, len(words))
            words[before : before + len(data)] = data
            data = words
        if len(data):
            self._heap.commands.write(self.address + first - before, data.data)

    def clear(self) -> None:
        if self._size:
            self._heap.commands.clear(self.address, self._size + -self._size % 4)
