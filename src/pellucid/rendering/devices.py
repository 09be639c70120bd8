"""Which devices there are, and which of them a name stands for."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from pellucid.backends.cpu.device import Cpu, core_count
from pellucid.backends.cuda import driver
from pellucid.backends.cuda.device import Cuda
from pellucid.backends.device import Device, Progress, device_name
from pellucid.backends.wgpu import adapters
from pellucid.backends.wgpu.device import Wgpu
from pellucid.errors import DeviceError, Notice
from pellucid.rendering.verdicts import verdict_on

SOFTWARE = "it is a software adapter, which is slower than the CPU's own code"


@dataclass(frozen=True)
class DeviceInfo:
    """A device that was found, or a kind of which none was.

    Attributes:
        name: As the setting `device` has it.
        description: What it is. It is empty if it was not found.
        is_default: Whether `auto` takes it.
        reason: If not, why.
    """

    name: str
    description: str
    is_default: bool
    reason: str


def devices(*, recheck: bool = False, progress: Progress | None = None) -> list[DeviceInfo]:
    """All devices, in the order in which `auto` tries them. With `recheck`, wgpu's adapters are checked anew."""
    listed: list[DeviceInfo] = []

    def add(name: str, description: str, fault: str = "") -> None:
        reason = fault or next((f"{each.name} comes first" for each in listed if each.is_default), "")
        listed.append(DeviceInfo(name, description, not reason, reason))

    try:
        for index, (description, fault) in enumerate(driver.describe_gpus()):
            add(device_name("cuda", index), description, fault)
    except DeviceError as error:
        add("cuda", "", str(error))
    try:
        adapters.adapter_at(0)
        for index, adapter in enumerate(adapters.adapters()):
            is_needed = adapter.kind == "software" or not any(each.is_default for each in listed)
            add(device_name("wgpu", index), str(adapter), _fault(index, progress, recheck) if is_needed else "")
    except DeviceError as error:
        add("wgpu", "", str(error))
    add("cpu", f"{core_count()} core(s)")
    return listed


def device_count(kind: Literal["cpu", "cuda", "wgpu"]) -> int:
    """How many cores, GPUs or real adapters this process can use. Counting takes none of a GPU's memory."""
    if kind == "wgpu":
        return len(list(_real_adapters()))
    return core_count() if kind == "cpu" else driver.gpu_count()


def open_device(name: str, cpu: Cpu, progress: Progress | None) -> Device:
    """The device that the setting `device` names."""
    kind, _, number = name.partition(":")
    if kind != "auto":
        return cpu if kind == "cpu" else {"cuda": Cuda, "wgpu": Wgpu}[kind](index=int(number or 0))
    try:
        return Cuda()
    except DeviceError as error:
        driver.report_unusable(error)
    for index in _real_adapters():
        try:
            if fault := _fault(index, progress):
                raise DeviceError(fault)
            return Wgpu(index=index)
        except DeviceError as error:
            warnings.warn(f"{adapters.adapter_at(index)} is not used: {error}", Notice, stacklevel=3)
    return cpu


def _real_adapters() -> Iterator[int]:
    try:
        found = adapters.adapters() if adapters.may_have_gpu() else ()
        yield from (index for index, each in enumerate(found) if each.kind != "software")
    except DeviceError as error:
        driver.report_unusable(error)


def _fault(index: int, progress: Progress | None, recheck: bool = False) -> str:
    if adapters.adapter_at(index).kind == "software":
        return SOFTWARE
    return verdict_on(index, progress, recheck) if adapters.may_have_gpu() else "there is no GPU in /dev"
