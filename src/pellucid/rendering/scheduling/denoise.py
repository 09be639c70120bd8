"""Denoising, by Intel Open Image Denoise, on the device that has the picture."""

import ctypes
import math
import platform
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from threading import Event
from typing import Any

import numpy as np

from pellucid.backends.cache import in_background
from pellucid.backends.cpu.device import thread_count
from pellucid.backends.device import Device, Memory
from pellucid.backends.dlpack import DeviceArray
from pellucid.backends.wgpu.device import Wgpu
from pellucid.dsl.language import Vec3
from pellucid.errors import DeviceError
from pellucid.kernel.film import denoise_guides

# Larger pictures are filtered in tiles, which also keeps the wait for a Ctrl-C short.
WORKING_MEMORY_MB = 256
MARGIN = 12  # Pixels. The network takes what lies outside its image as black, which shows along the border.
# The input's auto-exposure averages blocks BLOCK pixels wide. It leaves out those below DARKEST times the brightest.
BLOCK, MIDDLE_GREY, DARKEST = 16, 0.18, 1e-6
LEAST_COPIED = 1 << 15  # Pixels. The CPU denoises fewer sooner than CUDA can start beside wgpu.
AT_HWCAP, HWCAP_SVE = 16, 1 << 22  # From Linux's headers.

Shape = tuple[int, int, int]  # Views, height and width.


def denoise(device: Device, shape: Shape, color: Memory, albedo: Memory, normal: Memory, threads: int | None) -> Memory:
    """A clean copy of linear `color`. The result is the same on any number of threads.

    The guides should be filtered over each pixel as the colour is.
    """
    try:
        import mitsuba_oidn as oidn
    except (ImportError, OSError, RuntimeError) as error:
        hint = "it needs the mitsuba-oidn package and, on Linux, libatomic; or turn denoise off"
        raise DeviceError(f"the denoiser cannot be loaded ({error}): {hint}") from None

    scales = _input_scales(device, shape, color)
    given, shape = shape, (shape[0], shape[1] + 2 * MARGIN, shape[2] + 2 * MARGIN)
    inputs = {"color": color, "albedo": albedo, "normal": normal}
    memories = {name: _reframed(device, each, given, shape, MARGIN) for name, each in inputs.items()}
    output = memories["output"] = device.empty(Vec3, math.prod(shape))
    device.wait()
    try:
        on_gpu = partial(_filter_on_gpu, oidn, device, shape, memories, scales)
        if not (device.kind == "cuda" and device.in_context(on_gpu)):
            images = {name: each.read().reshape(*shape, 3) for name, each in memories.items()}
            # Another thread leaves the caller's CUDA context alone.
            if not (isinstance(device, Wgpu) and in_background(partial(_filter_copies, oidn, device, images, scales))):
                _filter_on_host(oidn, images, scales, threads)
            output.write(images["output"].reshape(-1, 3))
    except oidn.Error as error:
        raise DeviceError(f"denoising failed: {error}") from None
    return _reframed(device, output, shape, given, -MARGIN)


def _input_scales(device: Device, shape: Shape, color: Memory) -> list[float]:
    """For each view, what takes its geometric mean to grey. The denoiser's own sum depends on its threads' timing."""
    views, height, width = shape
    across, down = math.ceil(width / BLOCK), math.ceil(height / BLOCK)
    blocks = device.empty(Vec3, views * across * down)
    device.launch(
        denoise_guides.average_blocks,
        denoise_guides.FrameJob(color, blocks, width, height, across, down),
        blocks.length,
    )
    levels = blocks.read().reshape(views, -1, 3).mean(axis=2, dtype=float)
    return [
        MIDDLE_GREY / math.exp(np.log(each[each > each.max() * DARKEST]).mean()) if each.max() > 0 else 1.0
        for each in levels
    ]


def _reframed(device: Device, image: Memory, shape: Shape, wanted: Shape, margin: int) -> Memory:
    result = device.empty(Vec3, math.prod(wanted))
    job = denoise_guides.FrameJob(image, result, shape[2], shape[1], wanted[2], wanted[1], margin)
    device.launch(denoise_guides.reframe, job, result.length)
    return result


def _filter_on_gpu(oidn: Any, device: Device, shape: Shape, memories: dict[str, Memory], scales: list[float]) -> bool:
    """False if the denoiser does not support the GPU, as with those before Turing."""
    try:
        network = oidn.Device.cuda(device.index).new_filter("RT")
    except oidn.Error:
        return False
    network.max_memory_mb = WORKING_MEMORY_MB * device.scale
    for view in range(shape[0]):
        _filter(network, {name: _image(device, each, shape, view) for name, each in memories.items()}, scales[view])
    return True


def _filter_copies(oidn: Any, device: Wgpu, images: dict[str, Any], scales: list[float]) -> bool:
    """The denoiser cannot share wgpu's buffers, but it reaches an NVIDIA adapter through CUDA. False for any other."""
    views, height, width, _ = images["color"].shape
    if views * height * width < LEAST_COPIED:
        return False
    found = [x for x in oidn.physical_devices() if (x.type, x.name) == (oidn.DeviceType.CUDA, device.adapter.name)]
    if not found:
        return False
    try:
        gpu = oidn.Device.from_physical(found[0].id)
        network = gpu.new_filter("RT")
        network.max_memory_mb = WORKING_MEMORY_MB * device.scale
        buffers = {name: gpu.new_buffer(each[0].nbytes, oidn.Storage.Device) for name, each in images.items()}
        for name, buffer in buffers.items():
            network.set_image(name, buffer, format=oidn.Format.Float3, width=width, height=height)
        for view in range(views):
            for name in buffers.keys() - {"output"}:
                buffers[name].write(images[name][view])
            _filter(network, {}, scales[view])
            buffers["output"].read(images["output"][view])
    except oidn.Error:
        return False
    return True


def _image(device: Device, memory: Memory, shape: Shape, view: int) -> DeviceArray:
    _, height, width = shape
    return DeviceArray(device, memory, (height, width, 3), start=view * height * width * 3)


def _filter(network: Any, images: dict[str, Any], scale: float) -> None:
    for name, image in images.items():
        network.set_image(name, image)
    network.hdr, network.input_scale = True, scale
    network.execute()


def _filter_on_host(oidn: Any, images: dict[str, Any], scales: list[float], threads: int | None) -> None:
    """Python handles Ctrl-C on the calling thread only, so that one waits while another filters."""
    if _lacks_sve():
        raise DeviceError("on Linux for Arm the denoiser needs a processor with SVE: turn denoise off")
    processor, abandoned = oidn.Device(oidn.DeviceType.CPU), Event()
    processor.num_threads = thread_count(threads)
    network = processor.new_filter("RT")
    network.max_memory_mb = WORKING_MEMORY_MB
    network.set_progress_monitor(lambda _: not abandoned.is_set())
    with ThreadPoolExecutor(1) as worker:
        try:
            for view in range(len(images["color"])):
                worker.submit(
                    _filter, network, {name: each[view] for name, each in images.items()}, scales[view]
                ).result()
        finally:
            abandoned.set()


def _lacks_sve() -> bool:
    """The denoiser's wheel for Linux on Arm uses SVE without asking, and an illegal instruction ends the process."""
    if sys.platform != "linux" or platform.machine() != "aarch64":
        return False
    return not ctypes.CDLL(None).getauxval(ctypes.c_ulong(AT_HWCAP)) & HWCAP_SVE


def limit_to_noise(device: Device, shape: Shape, color: Memory, smooth: Memory, noise: Memory, exposure: float) -> None:
    """Moves `smooth` back towards `color`, where they differ by more than `noise` explains."""
    count, (_, height, width) = math.prod(shape), shape
    job = denoise_guides.CheckJob(
        color, smooth, noise, device.empty(float, count), device.empty(float, count), width, height, exposure
    )
    device.launch(denoise_guides.measure_changes, job, count)
    device.launch(denoise_guides.limit_to_noise, job, count)
