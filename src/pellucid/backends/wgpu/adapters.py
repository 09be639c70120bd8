"""The adapters that wgpu finds, and what each offers."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from pellucid.errors import DeviceError

KINDS = {"DiscreteGPU": "discrete", "IntegratedGPU": "integrated", "CPU": "software"}  # Any other is virtual.
PREFERENCE = ("discrete", "integrated", "virtual", "software")
APIS = ("Metal", "Vulkan", "D3D12")  # In order. For Direct3D, wgpu has only the old and slow compiler FXC.
LINUX_GPU_FILES = ("dri", "nvidia*", "dxg", "mali*", "kgsl*")  # The third is that of Windows' WSL.
NO_MESA_LAYER = "NODEVICE_SELECT"
MAX_HEAP = 2**31 - 256  # Bytes. Shaders take addresses as signed numbers.


class AdapterError(DeviceError):
    """An adapter has failed, or has too little memory. Another device may do the same work."""


@dataclass(frozen=True, eq=False)
class Adapter:
    """A GPU with one API and driver.

    Attributes:
        kind: One of `PREFERENCE`.
        heap_limit: The most bytes that one binding holds.
        handle: wgpu's object.
    """

    name: str
    kind: str
    api: str
    driver: str
    heap_limit: int
    features: frozenset[str]
    handle: Any

    def __str__(self) -> str:
        return f"{self.name} ({self.kind}, {self.api})"


@cache
def adapters() -> tuple[Adapter, ...]:
    """The likely fastest first. A GPU that several APIs reach is listed for each."""
    try:
        import wgpu
        from wgpu.backends.wgpu_native.extras import set_instance_extras
    except (ImportError, OSError, RuntimeError) as error:
        raise DeviceError(f"wgpu cannot be loaded: {error}") from None
    with _quiet(), reporting_errors():
        with suppress(RuntimeError):  # The program has set wgpu up already.
            set_instance_extras(backends=["Primary"])  # Not OpenGL, which is slow to start and may need a display.
        found = [_describe(each) for each in wgpu.gpu.enumerate_adapters_sync() if each.info["backend_type"] in APIS]
    return tuple(sorted(found, key=lambda each: (PREFERENCE.index(each.kind), APIS.index(each.api))))


def may_have_gpu() -> bool:
    """On Linux a glance at /dev spares a machine with no GPU the third of a second that wgpu takes to start."""
    return sys.platform != "linux" or any(any(Path("/dev").glob(pattern)) for pattern in LINUX_GPU_FILES)


def adapter_at(index: int) -> Adapter:
    if not (found := adapters()):
        raise DeviceError("wgpu found no adapter: it needs a driver for Metal, Direct3D 12 or Vulkan")
    if index >= len(found):
        raise DeviceError(f"wgpu found no adapter 'wgpu:{index}': it sees {len(found)}, numbered from 0")
    return found[index]


@contextmanager
def reporting_errors() -> Iterator[None]:
    """Turns wgpu's errors, which take many lines, into a `DeviceError`."""
    import wgpu

    try:
        yield
    except (wgpu.GPUError, RuntimeError) as error:
        if isinstance(error, wgpu.GPUOutOfMemoryError) or "enough memory" in str(error):
            raise AdapterError(
                "The GPU is out of memory: close other programs that use it, lower --size, or use --device cpu"
            ) from error
        raise AdapterError(f"wgpu failed: {' '.join(str(error).split())[:200]}") from error


@contextmanager
def _quiet() -> Iterator[None]:
    """wgpu logs a warning for each driver that is installed but has no GPU."""
    logger = logging.getLogger("wgpu")
    was_disabled, logger.disabled = logger.disabled, True
    # Mesa's layer for choosing a GPU prints errors where there is no desktop session.
    skips_layer = not {"XDG_RUNTIME_DIR", NO_MESA_LAYER} & os.environ.keys()
    try:
        if skips_layer:
            os.environ[NO_MESA_LAYER] = "1"
        yield
    finally:
        logger.disabled = was_disabled
        if skips_layer:
            os.environ.pop(NO_MESA_LAYER, None)


def _describe(handle: Any) -> Adapter:
    info, limits = handle.info, handle.limits
    limit = min(limits["max-storage-buffer-binding-size"], limits["max-buffer-size"], MAX_HEAP)
    kind, driver = KINDS.get(info["adapter_type"], "virtual"), f"{info['vendor']} {info['description']}".strip()
    return Adapter(info["device"], kind, info["backend_type"], driver, limit, frozenset(handle.features), handle)
