"""What the user is told when CUDA cannot be used. The driver is a mock, so these run with or without a GPU."""

import enum
import sys
from types import SimpleNamespace
from unittest.mock import MagicMock

import pytest

import pellucid
from pellucid.backends.cuda import device as cuda

Status = enum.Enum("Status", "CUDA_SUCCESS CUDA_ERROR_OUT_OF_MEMORY CUDA_ERROR_NO_DEVICE CUDA_ERROR_UNKNOWN")


class Api(MagicMock):
    """Each function succeeds and gives the number 8, until a test says otherwise."""

    def _get_child_mock(self, **_):
        return MagicMock(return_value=(Status.CUDA_SUCCESS, 8))


@pytest.fixture
def api(monkeypatch):
    mock = Api(CUresult=Status)
    monkeypatch.setitem(sys.modules, "cuda", SimpleNamespace())
    monkeypatch.setitem(sys.modules, "device.bindings", SimpleNamespace(driver=mock))
    monkeypatch.setattr(cuda, "open_driver", cuda.Driver)  # The real one is remembered, and must stay so.
    return mock


def render(device):
    return pellucid.render(pellucid.Scene(), size=(2, 2), env=1, quality="realtime", device=device)


def assert_missing(message):
    with pytest.raises(pellucid.DeviceError, match=message):
        render("cuda")
    assert render("auto").stats.device == "cpu"


def test_without_the_extra(api, monkeypatch):
    monkeypatch.setitem(sys.modules, "device.bindings", None)
    assert_missing(r"pip install.*\[cuda\]")


def test_without_a_driver(api):
    api.cuInit.side_effect = RuntimeError("Failed to dlopen libcuda.so.1")
    assert_missing("driver.*not installed")


def test_without_a_gpu(api):
    api.cuInit.return_value = (Status.CUDA_ERROR_NO_DEVICE,)
    assert_missing("no usable NVIDIA GPU")


def test_with_a_gpu_that_is_too_old(api):
    api.cuDeviceGetAttribute.return_value = Status.CUDA_SUCCESS, 6
    assert_missing("compute capability")


def test_running_out_of_memory_says_what_to_do(api):
    api.cuMemAllocAsync.side_effect = [(Status.CUDA_SUCCESS, 8)] * 3 + [(Status.CUDA_ERROR_OUT_OF_MEMORY, 0)]
    with pytest.raises(pellucid.DeviceError, match=r"out of memory.*--size.*--device cpu"):
        render("cuda")


def test_any_other_failure_names_the_call_and_its_status(api):
    api.cuMemcpyHtoD.return_value = (Status.CUDA_ERROR_UNKNOWN,)
    with pytest.raises(pellucid.DeviceError, match=r"cuMemcpyHtoD.*CUDA_ERROR_UNKNOWN"):
        render("cuda")


def test_this_machine_renders_on_cuda_or_says_what_is_missing():
    try:
        assert render("cuda").stats.device == "cuda"
    except pellucid.DeviceError as error:
        assert str(error).startswith(("CUDA needs", "CUDA found no"))
