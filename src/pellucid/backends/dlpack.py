"""Arrays that stay on their device, which PyTorch, CuPy and JAX take through DLPack with no copy."""

import ctypes
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from pellucid.backends.device import Device, Memory

DL_CPU, DL_CUDA = 1, 2  # The kinds of device.
DEVICE_OFFSET = ctypes.sizeof(ctypes.c_void_p)  # A DLTensor starts with its data pointer, and then its device.
ORDERED_STREAMS = (None, -1, 1)  # These need no wait: the legacy default stream, which is ours, or any with -1.

_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class DeviceArray:
    """A result that is still where it was rendered. `torch.from_dlpack` shares it, and `numpy.asarray` reads it.

    Its memory lasts for as long as it, or anything that shares it, does. Later frames leave it alone. From wgpu,
    DLPack gets a copy in host memory.
    """

    def __init__(self, device: Device, memory: Memory, shape: tuple[int, ...], start: int = 0) -> None:
        self._device, self._memory, self._start = device, memory, start * memory.dtype.base.itemsize
        self.shape, self.dtype = shape, memory.dtype.base

    def __repr__(self) -> str:
        return f"<DeviceArray {self.shape} of {self.dtype} on {self._device.name}>"

    def __len__(self) -> int:
        return self.shape[0]

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False and self._device.kind != "cpu":
            raise ValueError("an array on the GPU cannot become a NumPy array without a copy")
        return np.array(np.ndarray(self.shape, self.dtype, self._memory.read(), self._start), dtype, copy=copy)

    def __dlpack_device__(self) -> tuple[int, int]:
        return (DL_CUDA, self._device.index) if self._device.kind == "cuda" else (DL_CPU, 0)

    def __dlpack__(
        self, *, stream: Any = None, max_version: Any = None, dl_device: Any = None, copy: bool | None = None
    ) -> Any:
        """The capsule is of the unversioned kind, which every consumer reads."""
        if copy or (dl_device is not None and tuple(dl_device) != self.__dlpack_device__()):
            raise BufferError("a DeviceArray is only shared where it is: copy or move it after from_dlpack")
        if self._device.kind == "wgpu":  # No other library can share its buffers.
            if copy is False:
                raise BufferError("an array on a wgpu device cannot be shared without a copy")
            return np.asarray(self).__dlpack__()
        if stream not in ORDERED_STREAMS:
            self._device.wait()
        # NumPy describes the memory without touching it, and its deleter lets go of it safely from any thread.
        capsule = np.asarray(_ArrayInterface(self._memory, self._start, self.shape, self.dtype)).__dlpack__()
        device = (ctypes.c_int32 * 2).from_address(_capsule_pointer(capsule, b"dltensor") + DEVICE_OFFSET)
        device[0], device[1] = self.__dlpack_device__()
        return capsule


class _ArrayInterface:
    """Memory as NumPy's array interface describes it. An array that is made from it keeps it alive."""

    def __init__(self, memory: Memory, start: int, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
        self.memory = memory
        data = memory.address + start, False
        self.__array_interface__ = {"data": data, "shape": shape, "typestr": dtype.str, "version": 3}
