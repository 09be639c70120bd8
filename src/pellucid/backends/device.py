"""What the renderer asks of a device."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pellucid.backends.target import Target
from pellucid.dsl.language import Kernel, Record, T, dtype_of

COMPILING = "Compiling kernels"

Progress = Callable[[str, float | None], None]
LaunchProgress = Callable[[float], None]  # Called now and then during a long launch, with the share that is done.


def device_name(kind: str, index: int) -> str:
    return f"{kind}:{index}" if index else kind


class Memory(ABC):
    """An array on a device. It is freed when the last reference goes."""

    address: int
    dtype: np.dtype[Any]
    length: int

    @abstractmethod
    def read(self) -> NDArray[Any]:
        """The items, after all launches so far. The array may share the memory, so a later launch may change it."""

    @abstractmethod
    def write(self, items: NDArray[Any], start: int = 0) -> None:
        """Overwrites the items from `start` on."""

    @abstractmethod
    def clear(self) -> None:
        """Sets every byte to zero."""


class Device(ABC):
    """Runs kernels, one launch after another.

    Attributes:
        kind, index: "cpu", "cuda" or "wgpu", and which GPU it is.
        scale: How many times a CPU's working memory a frame may take, to keep the device busy.
        memory_limit: The most bytes that it can hold, if that is less than it has.
        progress: Told when a kernel has to be compiled.
    """

    kind: str
    index: int = 0
    target: Target
    scale: int = 1
    memory_limit: float = math.inf
    progress: Progress | None = None

    @property
    def name(self) -> str:
        """As the setting `device` has it."""
        return device_name(self.kind, self.index)

    @abstractmethod
    def allocate(self, dtype: np.dtype[Any], length: int) -> Memory:
        """Memory with nothing in particular in it."""

    @abstractmethod
    def launch(
        self, kernel: Kernel, job: Record, count: int, features: int = 0, on_progress: LaunchProgress | None = None
    ) -> None:
        """Runs `kernel(job, work)` until the items from 0 to `count` have been claimed. It may return before that."""

    @abstractmethod
    def wait(self) -> None:
        """Returns when all launches have finished."""

    def in_context(self, task: Callable[[], T]) -> T:
        """Runs another library's work on this device, and leaves the calling thread's GPU context as it was."""
        return task()

    def empty(self, item: Any, length: int) -> Memory:
        """Memory for `length` values of a kernel type."""
        return self.allocate(dtype_of(item), length)

    def zeros(self, item: Any, length: int) -> Memory:
        """The same, cleared."""
        memory = self.empty(item, length)
        memory.clear()
        return memory

    def upload(self, items: NDArray[Any]) -> Memory:
        """The array's items in C order, on the device. It may share the array's memory."""
        memory = self.allocate(items.dtype, items.size)
        memory.write(items.reshape(-1))
        return memory

    def announce_compiling(self) -> None:
        """Tells the user why they are waiting."""
        if self.progress:
            self.progress(COMPILING, None)
