"""Results that stay on the device."""

import ctypes
import gc
import weakref

import numpy as np
import pytest

import pellucid
from pellucid.backends.cpu.device import Cpu
from pellucid.backends.dlpack import DeviceArray, _capsule_pointer

from .props import QUICK, glassware


@pytest.fixture
def renderer(device):
    return pellucid.Renderer(glassware(), device=device, passes="all", transparent=True, **QUICK | {"size": (12, 8)})


def taken(array, device):
    """The array as a consumer on its device takes it, and the address that the consumer has."""
    if device == "wgpu":
        pytest.skip("wgpu's arrays are copied, not shared")
    if device == "cpu":
        shared = np.from_dlpack(array)
        return shared, shared.ctypes.data
    shared = pytest.importorskip("torch").from_dlpack(array)
    assert shared.is_cuda
    return shared, shared.data_ptr()


def on_host(shared):
    return shared if isinstance(shared, np.ndarray) else shared.cpu().numpy()


def arrays_of(frame):
    return {"color": frame.color, "alpha": frame.alpha, **frame.passes}


def test_a_consumer_shares_every_array(renderer, device):
    cameras = renderer.camera().stereo(0.1)
    expected = arrays_of(renderer.render_views(cameras))
    for name, array in arrays_of(renderer.render_views(cameras, on_device=True)).items():
        shared, address = taken(array, device)
        assert isinstance(expected[name], np.ndarray) and address == array._memory.address
        np.testing.assert_array_equal(on_host(shared), expected[name], strict=True)


def test_shared_memory_outlives_its_frame_and_then_goes(renderer, device):
    expected, frame = renderer.render().passes["depth"], renderer.render(on_device=True)
    (shared, _), memory = taken(frame.passes["depth"], device), weakref.ref(frame.passes["depth"]._memory)
    del frame
    gc.collect()
    renderer.render(eye=(0, 3, 1), on_device=True)
    np.testing.assert_array_equal(on_host(shared), expected)
    del shared
    assert memory() is None


def test_a_consumer_on_another_stream_sees_finished_work(renderer, device):
    if device != "cuda":
        pytest.skip("streams are CUDA's")
    torch = pytest.importorskip("torch")
    expected = renderer.render(size=(1024, 1024)).color
    with torch.cuda.stream(torch.cuda.Stream()):
        color = torch.from_dlpack(renderer.render(size=(1024, 1024), on_device=True).color)
        np.testing.assert_array_equal(color.cpu().numpy(), expected)


def test_frames_on_the_device_can_be_read_and_saved(renderer, tmp_path):
    frame, kept = renderer.render(), renderer.render(on_device=True)
    for suffix in "npz", "exr", "png":
        ours, theirs = kept.save(tmp_path / f"a.{suffix}"), frame.save(tmp_path / f"b.{suffix}")
        assert [path.read_bytes() for path in ours] == [path.read_bytes() for path in theirs]
    hits = renderer.trace_rays((0, 3, 2), [(0, -1, 0)], on_device=True)
    assert isinstance(hits.color, DeviceArray) and np.asarray(hits.passes["range"]) == pytest.approx([3])


def test_a_capsule_names_the_gpu_and_frees_memory_that_nobody_took():
    class Gpu(Cpu):
        kind, index, waits = "cuda", 3, 0

        def wait(self):
            self.waits += 1

    gpu = Gpu()
    array = DeviceArray(gpu, gpu.empty(float, 6), (2, 3))
    memory, capsule = weakref.ref(array._memory), array.__dlpack__(stream=1, max_version=(1, 0), dl_device=(2, 3))
    tensor = _capsule_pointer(capsule, b"dltensor")
    assert ctypes.c_void_p.from_address(tensor).value == memory().address
    assert list((ctypes.c_int32 * 3).from_address(tensor + 8)) == [2, 3, 2]  # The device's type, its number, `ndim`.
    assert gpu.waits == 0
    array.__dlpack__(stream=0x7000)
    assert gpu.waits == 1
    for request in {"copy": True}, {"dl_device": (1, 0)}, {"dl_device": (2, 0)}:
        with pytest.raises(BufferError):
            array.__dlpack__(**request)
    del array, capsule
    assert memory() is None
