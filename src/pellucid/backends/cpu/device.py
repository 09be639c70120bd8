"""The CPU back end: kernels run on a pool of threads, and test a ray against a whole BVH node at once."""

import ctypes
import time
from collections.abc import Callable
from functools import cache
from typing import Any

import llvmlite.binding as llvm
import loky
import numpy as np
from numpy.typing import NDArray

from pellucid.backends.cache import compiled
from pellucid.backends.compiler import build
from pellucid.backends.cpu import avx512_traversal, traversal
from pellucid.backends.cpu.layout import WideLayout
from pellucid.backends.cpu.thread_pool import ThreadPool
from pellucid.backends.device import Device, LaunchProgress, Memory
from pellucid.backends.target import Target
from pellucid.dsl import language
from pellucid.dsl.language import Kernel, Record
from pellucid.kernel.geometry import traversal as declared

CACHE_LINE = 64
MAX_THREADS_PER_CORE = 4
CHUNKS_PER_THREAD, MAX_CHUNK = 64, 256  # Chunks of items are small enough that the threads finish together.
WAKING_TIME = 2e-4  # Seconds. A launch that is shorter is done by the caller alone.

_Entry = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_int32, ctypes.c_int32, ctypes.c_int32)
_entries: dict[tuple[Kernel, Target, int], tuple[Callable[..., None], llvm.ExecutionEngine]] = {}


@cache
def cpu_target(triple: str, processor: str, features: str) -> Target:
    """A target whose BVH is as wide as suits the processor's vectors."""
    if "+avx512f" in features.split(","):
        lanes, batch, scratch = 16, avx512_traversal.BATCH_SIZE, avx512_traversal.TRAVERSAL_SCRATCH
        intersect_batch = avx512_traversal.intersect_batch
    else:
        # NEON's vectors hold four floats, but its cores issue several at once, so eight suit it as they do AVX2.
        lanes, batch, scratch = 8, traversal.BATCH_SIZE, Target.traversal_scratch
        intersect_batch = traversal.intersect_batch
    bindings: dict[Any, Any] = {declared.intersect: traversal.intersect, declared.intersect_batch: intersect_batch}
    return Target(triple, processor, features, lanes, WideLayout(lanes, lanes), bindings, batch, scratch)


@cache
def host_target() -> Target:
    """This machine's processor."""
    return cpu_target(llvm.get_process_triple(), llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten())


@cache
def core_count() -> int:
    """How many cores this process may use, given its affinity and its container's CPU quota."""
    return loky.cpu_count()


def thread_count(wanted: int | None) -> int:
    """How many threads to start: by default one for each core. Far more gain nothing, and the system may refuse."""
    cores = core_count()
    return min(wanted or cores, MAX_THREADS_PER_CORE * cores)


def aligned_empty(dtype: np.dtype[Any], length: int) -> NDArray[Any]:
    """An array that starts on a cache line, as vector loads need."""
    raw = np.empty(length * dtype.itemsize + CACHE_LINE, np.uint8)
    return np.ndarray(length, dtype, raw, -raw.ctypes.data % CACHE_LINE)


class HostMemory(Memory):
    """A NumPy array, used in place."""

    def __init__(self, array: NDArray[Any]) -> None:
        self.array, self.address, self.dtype, self.length = array, array.ctypes.data, array.dtype, len(array)

    def read(self) -> NDArray[Any]:
        return self.array

    def write(self, items: NDArray[Any], start: int = 0) -> None:
        self.array[start : start + len(items)] = items

    def clear(self) -> None:
        ctypes.memset(self.address, 0, self.array.nbytes)


class Cpu(Device):
    """The processor that runs Python, on `threads` threads or on all of its cores."""

    kind = "cpu"

    def __init__(self, threads: int | None = None, target: Target | None = None) -> None:
        self.threads = thread_count(threads)
        self.target = target or host_target()
        self._pool = ThreadPool()

    def allocate(self, dtype: np.dtype[Any], length: int) -> HostMemory:
        return HostMemory(aligned_empty(dtype, length))

    def upload(self, items: NDArray[Any]) -> Memory:
        needed = language.RECORD_ALIGNMENT if items.dtype.names else items.dtype.alignment
        if items.flags.c_contiguous and items.ctypes.data % needed == 0:
            return HostMemory(items.reshape(-1))
        return super().upload(items)

    def launch(
        self, kernel: Kernel, job: Record, count: int, features: int = 0, on_progress: LaunchProgress | None = None
    ) -> None:
        entry = self._entry(kernel, features)
        arguments = self.upload(job.packed())
        counter = ctypes.c_int32()

        def work_until(end: int) -> None:
            chunk = min(end // (self.threads * CHUNKS_PER_THREAD) + 1, MAX_CHUNK)
            entry(arguments.address, ctypes.addressof(counter), chunk, 0, end)

        # The caller starts alone, with ever more items, until the launch has taken longer than waking the pool would.
        started, done = time.perf_counter(), 0
        while done < count and (time.perf_counter() - started < WAKING_TIME or count - done == 1):
            done = min(2 * done + 1, count)
            work_until(done)
            counter.value = done
        if done < count:
            self._pool.run(lambda: work_until(count), self.threads, counter, count, on_progress)

    def wait(self) -> None:
        """Launches finish before they return."""

    def _entry(self, kernel: Kernel, features: int) -> Callable[..., None]:
        key = kernel, self.target, features
        if key not in _entries:
            code = compiled(kernel, self.target, features, self.announce_compiling)
            engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), build.machine(self.target))
            engine.add_object_file(llvm.ObjectFileRef.from_data(code))
            engine.finalize_object()
            _entries.setdefault(key, (_Entry(engine.get_function_address(build.ENTRY)), engine))
        return _entries[key][0]
