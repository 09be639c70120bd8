"""The CUDA driver API: finding GPUs, and calling the driver in a GPU's context without disturbing the caller's."""

import warnings
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, TypeVar

from pellucid.errors import DeviceError, Notice

T = TypeVar("T")

MIN_CAPABILITY = 7
MAX_NAME = 256  # Bytes.
NO_GPU_STATUSES = ("CUDA_ERROR_NO_DEVICE", "CUDA_ERROR_STUB_LIBRARY")


class NoGpuError(DeviceError):
    """This machine is not set up for CUDA, as opposed to having a GPU that fails."""


class Driver:
    """One GPU, with its primary context, which PyTorch and others share. The context is current only during a call."""

    def __init__(self, index: int) -> None:
        self.api = _initialised_api()
        if index >= (count := _call(self.api, "cuDeviceGetCount")):
            raise DeviceError(f"CUDA found no GPU 'cuda:{index}': it sees {count}, numbered from 0")
        self.gpu = _call(self.api, "cuDeviceGet", index)
        self.capability = _capability(self.api, self.gpu)
        if self.capability < MIN_CAPABILITY:
            raise _too_old()
        self._context = _call(self.api, "cuDevicePrimaryCtxRetain", self.gpu)

    def __call__(self, name: str, *arguments: Any) -> Any:
        """Calls a driver function from any thread, and returns its result."""
        return self.in_context(_call, self.api, name, *arguments)

    def in_context(self, function: Callable[..., T], *arguments: Any) -> T:
        """Calls a function with this GPU's context pushed. A `with` block would let Ctrl-C in before the pop."""
        api = self.api
        status = success = api.CUresult.CUDA_SUCCESS
        try:
            (status,) = api.cuCtxPushCurrent(self._context)
            if status != success:
                raise DeviceError(f"cuCtxPushCurrent failed with {status.name}")
            return function(*arguments)
        finally:
            if status == success:
                api.cuCtxPopCurrent()

    def attribute(self, name: str) -> int:
        """A property of the GPU."""
        return _attribute(self.api, self.gpu, name)


@cache
def open_driver(index: int) -> Driver:
    """The driver for one GPU, or a `DeviceError` that says what is wrong."""
    return Driver(index)


def gpu_count() -> int:
    """How many GPUs, from `cuda:0` on, can be used. It makes no context, which would take up their memory."""
    usable = 0
    try:
        api = _initialised_api()
        for index in range(_call(api, "cuDeviceGetCount")):
            if _capability(api, _call(api, "cuDeviceGet", index)) < MIN_CAPABILITY:
                raise _too_old()
            usable += 1
    except DeviceError as error:
        report_unusable(error)
    return usable


def describe_gpus() -> Iterator[tuple[str, str]]:
    """Each GPU's name, and why it cannot be used if it cannot. It makes no context."""
    api = _initialised_api()
    for index in range(_call(api, "cuDeviceGetCount")):
        gpu = _call(api, "cuDeviceGet", index)
        name = _call(api, "cuDeviceGetName", MAX_NAME, gpu).partition(b"\0")[0].decode(errors="replace")
        yield name, str(_too_old()) if _capability(api, gpu) < MIN_CAPABILITY else ""


def report_unusable(error: DeviceError) -> None:
    """Gives a `Notice` for a GPU that is there but will not be used."""
    if not isinstance(error, NoGpuError):
        warnings.warn(f"a GPU is not used: {error}", Notice, stacklevel=4)


def _initialised_api() -> Any:
    try:
        from cuda.bindings import driver as api
    except ImportError:
        raise NoGpuError("CUDA needs the 'cuda' extra: run `pip install \".[cuda]\"` in Pellucid's folder") from None
    try:
        (status,) = api.cuInit(0)
    except RuntimeError as error:
        if "cuGetProcAddress" in str(error):  # The library is there, but lacks what the bindings load it with.
            raise DeviceError("CUDA needs a newer NVIDIA driver") from None
        raise NoGpuError("CUDA needs NVIDIA's driver, which is not installed") from None
    if status != api.CUresult.CUDA_SUCCESS:
        kind = NoGpuError if status.name in NO_GPU_STATUSES else DeviceError
        raise kind(f"CUDA found no usable NVIDIA GPU (cuInit failed with {status.name})")
    return api


def _call(api: Any, name: str, *arguments: Any) -> Any:
    try:
        status, *results = getattr(api, name)(*arguments)
    except RuntimeError as error:  # The bindings raise this for a function that the driver lacks.
        raise DeviceError(f"CUDA needs a newer NVIDIA driver ({error})") from None
    if status == api.CUresult.CUDA_ERROR_OUT_OF_MEMORY:
        raise DeviceError(
            "The GPU is out of memory: close other programs that use it, lower --size, or use --device cpu"
        )
    if status != api.CUresult.CUDA_SUCCESS:
        raise DeviceError(f"{name} failed with {status.name}")
    return results[0] if len(results) == 1 else results


def _attribute(api: Any, gpu: Any, name: str) -> int:
    return _call(api, "cuDeviceGetAttribute", getattr(api.CUdevice_attribute, f"CU_DEVICE_ATTRIBUTE_{name}"), gpu)


def _capability(api: Any, gpu: Any) -> int:
    return _attribute(api, gpu, "COMPUTE_CAPABILITY_MAJOR")


def _too_old() -> DeviceError:
    return DeviceError(f"CUDA needs a GPU of compute capability {MIN_CAPABILITY}.0 or newer")
