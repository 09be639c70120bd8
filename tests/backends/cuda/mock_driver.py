"""A stand-in for `cuda.bindings.driver`, with its context stack, host memory for the GPU's, and a clock of its own."""

import ctypes
import enum
import threading
from types import SimpleNamespace

Status = enum.Enum(
    "Status",
    "CUDA_SUCCESS CUDA_ERROR_OUT_OF_MEMORY CUDA_ERROR_NO_DEVICE CUDA_ERROR_UNKNOWN CUDA_ERROR_NOT_SUPPORTED "
    "CUDA_ERROR_INVALID_CONTEXT CUDA_ERROR_SYSTEM_DRIVER_MISMATCH",
)
ATTRIBUTES = {"COMPUTE_CAPABILITY_MAJOR": 8, "MULTIPROCESSOR_COUNT": 1, "MEMORY_POOLS_SUPPORTED": 1}
WITHOUT_CONTEXT = "cuInit", "cuDevice", "cuCtx"
WITH_POOLS = "cuDeviceGetMemPool", "cuMemPoolSetAttribute", "cuMemAllocAsync", "cuMemFreeAsync"


class Stack(threading.local):
    def __init__(self):
        self.contexts = []


class MockApi:
    """Each `cuName` is answered by `_name`, unless `failures` has a status or an exception for it.

    Attributes:
        calls: The name of each call, and the context that was current.
        run: Takes a launch's job address, counter address, chunk, first item and end. Returns the seconds it took.
    """

    CUresult, cuuint64_t = Status, int
    CUdevice_attribute = SimpleNamespace(**{f"CU_DEVICE_ATTRIBUTE_{name}": name for name in ATTRIBUTES})
    CUmemPool_attribute = SimpleNamespace(CU_MEMPOOL_ATTR_RELEASE_THRESHOLD=4)

    def __init__(self):
        self.gpus, self.failures = [dict(ATTRIBUTES), dict(ATTRIBUTES)], {}
        self.calls, self.stack, self.memory = [], Stack(), {}
        self.run, self.clock, self._busy_until = lambda *_: 0.0, 0.0, 0.0

    def __getattr__(self, name):
        answer = object.__getattribute__(self, f"_{name[2].lower()}{name[3:]}")

        def call(*arguments):
            current = (self.stack.contexts or [None])[-1]
            self.calls.append((name, current))
            if isinstance(failure := self.failures.get(name), BaseException):
                raise failure
            if current is None and not name.startswith(WITHOUT_CONTEXT):
                failure = Status.CUDA_ERROR_INVALID_CONTEXT
            if name in WITH_POOLS and not self.gpus[0]["MEMORY_POOLS_SUPPORTED"]:
                failure = Status.CUDA_ERROR_NOT_SUPPORTED
            if failure:
                return (failure,)
            result = answer(*arguments)
            return (Status.CUDA_SUCCESS,) if result is None else (Status.CUDA_SUCCESS, result)

        return call

    def _deviceGetName(self, length, gpu):
        return b"Mock GPU\0".ljust(length)

    def count(self, name):
        return sum(each == name for each, _ in self.calls)

    def _init(self, flags): ...

    def _deviceGetCount(self):
        return len(self.gpus)

    def _deviceGet(self, index):
        return index

    def _deviceGetAttribute(self, name, gpu):
        return self.gpus[gpu][name]

    def _devicePrimaryCtxRetain(self, gpu):
        return f"context {gpu}"

    def _ctxPushCurrent(self, context):
        self.stack.contexts.append(context)

    def _ctxPopCurrent(self):
        return self.stack.contexts.pop()

    def _deviceGetMemPool(self, gpu):
        return "pool"

    def _memPoolSetAttribute(self, pool, name, value): ...

    def _memAlloc(self, size):
        block = ctypes.create_string_buffer(size)
        self.memory[ctypes.addressof(block)] = block
        return ctypes.addressof(block)

    def _memAllocAsync(self, size, stream):
        return self._memAlloc(size)

    def _memFree(self, address):
        del self.memory[address]

    def _memFreeAsync(self, address, stream):
        self._memFree(address)

    def _memcpyHtoD(self, target, source, size):
        ctypes.memmove(target, source, size)

    def _memcpyDtoH(self, target, source, size):
        self._streamSynchronize(0)
        ctypes.memmove(target, source, size)

    def _memsetD8Async(self, address, value, size, stream):
        ctypes.memset(address, value, size)

    def _memsetD32Async(self, address, value, count, stream):
        (ctypes.c_uint32 * count).from_address(address)[:] = [value] * count

    def _moduleLoadData(self, ptx):
        return "module"

    def _moduleGetFunction(self, module, name):
        return "function"

    def _occupancyMaxActiveBlocksPerMultiprocessor(self, function, block, shared):
        return 1

    def _launchKernel(self, function, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared, stream, given, extra):
        job, counter, *numbers = (ctypes.c_void_p * 5).from_address(given)
        values = [ctypes.c_uint64.from_address(counter), *map(ctypes.c_int32.from_address, numbers)]
        self._busy_until = max(self._busy_until, self.clock) + self.run(job, *(each.value for each in values))

    def _streamSynchronize(self, stream):
        self.clock = max(self.clock, self._busy_until)
