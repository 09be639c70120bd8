"""Contexts, GPU numbers and errors. The driver is a mock, so these run with or without a GPU."""

import gc
import sys
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import MagicMock

import numpy as np
import pytest

import pellucid
from pellucid.backends.cuda.device import Cuda

from .mock_driver import WITHOUT_CONTEXT, Status

pytestmark = pytest.mark.filterwarnings("error")
TINY = {"size": (2, 2), "env": 1, "quality": "realtime"}


def render(device, **settings):
    return pellucid.render(pellucid.Scene(), device=device, **TINY, **settings)


def contexts_used(api):
    return {context for name, context in api.calls if not name.startswith(WITHOUT_CONTEXT)}


@pytest.mark.parametrize("callers", [[], ["the caller's"]])
@pytest.mark.parametrize(
    ("device", "name", "index"), [("auto", "cuda", 0), ("cuda:0", "cuda", 0), ("cuda:1", "cuda:1", 1)]
)
def test_a_frame_uses_its_own_gpu_and_restores_the_callers_context(api, callers, device, name, index):
    api.stack.contexts += callers
    frame = render(device, on_device=True, progress=lambda *_: np.testing.assert_equal(api.stack.contexts, callers))
    assert (frame.stats.device, frame.color.__dlpack_device__()) == (name, (2, index))
    del frame
    gc.collect()
    assert not api.memory and api.stack.contexts == callers
    assert contexts_used(api) == {f"context {index}"}


def test_a_finalizer_on_another_thread_leaves_no_context_there(api):
    held = [Cuda().empty(float, 4)]
    with ThreadPoolExecutor(1) as thread:
        assert thread.submit(lambda: held.clear() or api.stack.contexts).result() == []
    assert not api.memory


@pytest.mark.parametrize(
    ("call", "failure"),
    [
        ("cuLaunchKernel", KeyboardInterrupt()),
        ("cuLaunchKernel", Status.CUDA_ERROR_UNKNOWN),
        ("cuCtxPushCurrent", Status.CUDA_ERROR_INVALID_CONTEXT),
    ],
)
def test_a_failure_restores_the_callers_context(api, call, failure):
    api.stack.contexts.append("the caller's")
    api.failures |= {call: failure, "cuMemFreeAsync": Status.CUDA_ERROR_UNKNOWN}
    with pytest.raises((KeyboardInterrupt, pellucid.DeviceError)):
        render("cuda")
    gc.collect()
    assert api.stack.contexts == ["the caller's"]


def test_the_denoiser_runs_on_the_same_gpu_and_in_its_context(api, monkeypatch):
    oidn, seen = MagicMock(Error=LookupError), []
    oidn.Device.cuda.return_value.new_filter.return_value.execute = lambda: seen.extend(api.stack.contexts)
    monkeypatch.setitem(sys.modules, "mitsuba_oidn", oidn)
    render("cuda:1", denoise=True)
    oidn.Device.cuda.assert_called_once_with(1)
    assert (seen, api.stack.contexts) == (["context 1"], [])


def test_a_renderer_stays_on_its_gpu(api):
    live = pellucid.Renderer(pellucid.Scene(), device="cuda:1", **TINY)
    assert live.render(device=live.device).stats.device == "cuda:1"
    with pytest.raises(pellucid.SettingsError, match="make a new one"):
        live.render(device="cuda:0")


def test_a_gpu_that_is_not_there_is_named(api):
    with pytest.raises(pellucid.DeviceError, match=r"'cuda:2'.* sees 2"):
        render("cuda:2")


@pytest.mark.parametrize("device", ["cuda:", "cuda:-1", "cuda:one", "cpu:0", "gpu", 0])
def test_a_device_that_is_misspelt_is_refused(device):
    with pytest.raises(pellucid.SettingsError, match="device must be"):
        pellucid.Settings(device=device)


def test_a_gpu_without_memory_pools_is_used(api):
    api.gpus[0]["MEMORY_POOLS_SUPPORTED"] = 0
    assert render("auto").stats.device == "cuda"
    gc.collect()
    assert api.count("cuMemAlloc") == api.count("cuMemFree") > 0


def test_counting_gpus_makes_no_context(api):
    assert pellucid.device_count("cuda") == 2
    assert api.count("cuDevicePrimaryCtxRetain") == 0


def test_listing_gpus_names_them_and_makes_no_context(api):
    api.gpus[1]["COMPUTE_CAPABILITY_MAJOR"] = 6
    first, second, *_, cpu = pellucid.devices()
    assert first == pellucid.DeviceInfo("cuda", "Mock GPU", True, "")
    assert "compute capability" in second.reason
    assert cpu.reason == "cuda comes first"
    assert api.count("cuDevicePrimaryCtxRetain") == 0


def assert_quietly_missing(message):
    with pytest.raises(pellucid.DeviceError, match=message):
        render("cuda")
    assert (render("auto").stats.device, pellucid.device_count("cuda")) == ("cpu", 0)


def test_without_the_extra(api, monkeypatch):
    monkeypatch.setitem(sys.modules, "cuda.bindings", None)
    assert_quietly_missing(r"pip install.*\[cuda\]")


def test_without_a_driver(api):
    api.failures["cuInit"] = RuntimeError("Failed to dlopen libcuda.so.1")
    assert_quietly_missing("driver.*not installed")


def test_without_a_gpu(api):
    api.failures["cuInit"] = Status.CUDA_ERROR_NO_DEVICE
    assert_quietly_missing("no usable NVIDIA GPU")


@pytest.mark.parametrize(
    ("call", "failure", "cause"),
    [
        ("cuInit", Status.CUDA_ERROR_SYSTEM_DRIVER_MISMATCH, "DRIVER_MISMATCH"),
        ("cuInit", RuntimeError('Function "cuGetProcAddress_v2" not found'), "newer NVIDIA driver"),
        ("cuDevicePrimaryCtxRetain", Status.CUDA_ERROR_OUT_OF_MEMORY, "out of memory"),
        ("cuMemAllocAsync", RuntimeError('Function "cuMemAllocAsync" not found'), "newer NVIDIA driver"),
    ],
)
def test_auto_says_why_it_passes_over_a_gpu(api, call, failure, cause):
    api.failures[call] = failure
    with pytest.raises(pellucid.DeviceError, match=cause):
        render("cuda")
    with pytest.warns(pellucid.Notice, match=cause):
        assert render("auto").stats.device == "cpu"


def test_a_gpu_that_is_too_old_is_neither_used_nor_counted(api):
    api.gpus[1]["COMPUTE_CAPABILITY_MAJOR"] = 6
    with pytest.raises(pellucid.DeviceError, match="compute capability"):
        render("cuda:1")
    with pytest.warns(pellucid.Notice, match="compute capability"):
        assert pellucid.device_count("cuda") == 1
    assert api.count("cuDevicePrimaryCtxRetain") == 0


def test_running_out_of_memory_says_what_to_do(api):
    api.failures["cuMemAllocAsync"] = Status.CUDA_ERROR_OUT_OF_MEMORY
    with pytest.raises(pellucid.DeviceError, match=r"out of memory.*--size.*--device cpu"):
        render("cuda")


def test_any_other_failure_names_the_call_and_its_status(api):
    api.failures["cuMemcpyHtoD"] = Status.CUDA_ERROR_UNKNOWN
    with pytest.raises(pellucid.DeviceError, match=r"cuMemcpyHtoD.*CUDA_ERROR_UNKNOWN"):
        render("cuda")
