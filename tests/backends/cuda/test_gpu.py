"""What only a real GPU can show. Without one, these are skipped."""

import gc
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import pellucid
from pellucid.backends.cuda import device as cuda
from pellucid.backends.cuda.driver import Driver, open_driver
from pellucid.backends.gpu import launch_sizes

SMALL = {"size": (64, 36), "samples": 4}

COUNT_AND_LOOK = """
import pellucid
from cuda.bindings import driver
count = pellucid.device_count("cuda")
print(count > 0, any(driver.cuDevicePrimaryCtxGetState(driver.cuDeviceGet(i)[1])[2] for i in range(count)))
"""


@pytest.fixture(autouse=True)
def driver():
    try:
        return open_driver(0)
    except pellucid.DeviceError as error:
        pytest.skip(str(error))


def render(device="cuda", **settings):
    return pellucid.render(pellucid.demo_scene(), device=device, **SMALL | settings)


@pytest.mark.parametrize("has_context", [False, True])
def test_the_callers_context_is_restored(driver, has_context):
    api = driver.api

    def on_a_new_thread():
        if has_context:  # Bindings 13 added a parameter.
            version_13 = "ctxCreateParams" in api.cuCtxCreate.__doc__
            status, context = api.cuCtxCreate(*[None] * version_13, 0, driver.gpu)
            assert status == api.CUresult.CUDA_SUCCESS
        before, frame = int(api.cuCtxGetCurrent()[1]), render(denoise=True, on_device=True)
        assert bool(before) == has_context
        assert np.asarray(frame.color).any()
        del frame
        gc.collect()
        assert int(api.cuCtxGetCurrent()[1]) == before
        if has_context:
            api.cuCtxDestroy(context)

    with ThreadPoolExecutor(1) as thread:
        thread.submit(on_a_new_thread).result()


def test_counting_gpus_makes_no_context():
    assert subprocess.check_output([sys.executable, "-c", COUNT_AND_LOOK], text=True).split() == ["True", "False"]


def test_the_last_gpu_renders_and_shares_its_frame():
    index = pellucid.device_count("cuda") - 1
    color = render(f"cuda:{index}", on_device=True).color
    assert color.__dlpack_device__() == (2, index)
    assert np.asarray(color).mean() == pytest.approx(render().color.mean(), rel=0.01)
    torch = pytest.importorskip("torch")
    assert (torch.from_dlpack(color).device.index, torch.cuda.current_device()) == (index, 0)


def test_the_picture_is_the_same_without_memory_pools(monkeypatch):
    expected, attribute = render(denoise=False).color, Driver.attribute
    monkeypatch.setattr(cuda, "open_driver", Driver)
    monkeypatch.setattr(Driver, "attribute", lambda self, name: 0 if "POOLS" in name else attribute(self, name))
    np.testing.assert_array_equal(render(denoise=False).color, expected)


@pytest.mark.parametrize("quality", ["realtime", "standard", "reference"])
def test_the_picture_is_the_same_however_launches_are_split(monkeypatch, quality):
    frames = []
    for items in 2**30, 1001:
        monkeypatch.setattr(launch_sizes.LaunchSizes, "max_items", lambda *_, items=items: items)
        frames.append(render(quality=quality, denoise=False, passes="depth,seen_id"))
    whole, split = frames
    np.testing.assert_array_equal(split.color, whole.color)
    np.testing.assert_equal(dict(split.passes), dict(whole.passes))
