"""The denoiser."""

import ctypes
import math
import platform
import sys
from types import SimpleNamespace

import numpy as np
import pytest

from pellucid import DeviceError
from pellucid.backends.cpu.device import Cpu
from pellucid.backends.wgpu.device import Wgpu
from pellucid.dsl.language import Vec3
from pellucid.rendering.scheduling.denoise import denoise


@pytest.fixture(scope="module")
def stripes():
    """A noisy picture of fine stripes in bright light, its guides, and the truth."""
    albedo = np.where(np.indices((64, 80, 3))[1] // 2 % 2, 0.8, 0.2).astype(np.float32)
    normal = np.broadcast_to(np.float32([0, 0, 1]), albedo.shape)
    noise = np.random.default_rng(0).gamma(4, 1 / 4, (64, 80, 1)).astype(np.float32)
    return (5 * albedo * noise, albedo, normal), 5 * albedo


def cleaned(backend, images, threads=1):
    shape = images[0].reshape(-1, *images[0].shape[-3:]).shape[:3]
    memories = [backend.empty(Vec3, math.prod(shape)) for _ in images]
    for memory, image in zip(memories, images, strict=True):
        memory.write(image.reshape(-1, 3))
    return denoise(backend, shape, *memories, threads).read().reshape(images[0].shape)


@pytest.mark.parametrize("supports_gpu", [True, False])
def test_noise_goes_while_detail_and_brightness_stay(backend, stripes, supports_gpu, monkeypatch):
    if not supports_gpu:
        monkeypatch.setitem(denoise.__globals__, "_filter_on_gpu", lambda *_: False)
    images, truth = stripes
    clean = cleaned(backend, images)
    assert np.abs(clean - truth).mean() < np.abs(images[0] - truth).mean() / 4
    assert clean.mean() == pytest.approx(truth.mean(), rel=0.05)


def test_the_result_does_not_depend_on_threads(backend, stripes):
    np.testing.assert_array_equal(cleaned(backend, stripes[0], threads=1), cleaned(backend, stripes[0], threads=3))


def test_each_view_is_cleaned_as_it_would_be_alone(backend, stripes):
    views = stripes[0], [each[:, ::-1] * scale for each, scale in zip(stripes[0], (0.01, 1, 1), strict=True)]
    together = cleaned(backend, [np.stack(pair) for pair in zip(*views, strict=True)])
    np.testing.assert_array_equal(together, [cleaned(backend, each) for each in views])


@pytest.mark.skipif(sys.platform != "linux", reason="only the wheel for Linux needs SVE")
def test_an_arm_processor_without_sve_gets_an_error_in_place_of_a_crash(stripes, monkeypatch):
    processor, neoverse_n1 = Cpu(), 0x10119FFF
    monkeypatch.setattr(platform, "machine", lambda: "aarch64")
    monkeypatch.setattr(ctypes, "CDLL", lambda name: SimpleNamespace(getauxval=lambda kind: neoverse_n1))
    with pytest.raises(DeviceError, match="SVE: turn denoise off"):
        cleaned(processor, stripes[0])


def test_copies_through_the_denoisers_own_buffers_are_cleaned_the_same(adapter, stripes, monkeypatch):
    """The denoiser's CPU device stands in for the adapter's GPU."""
    import mitsuba_oidn as oidn

    views = [np.stack([each, each[::-1]]) for each in stripes[0]]
    expected, (host,) = cleaned(Cpu(), views), [x for x in oidn.physical_devices() if x.type == oidn.DeviceType.CPU]
    gpu = SimpleNamespace(type=oidn.DeviceType.CUDA, name=adapter.name, id=host.id)
    monkeypatch.setattr(oidn, "physical_devices", lambda: [gpu])
    monkeypatch.setitem(denoise.__globals__, "_filter_on_host", None)
    monkeypatch.setitem(denoise.__globals__, "LEAST_COPIED", 0)
    np.testing.assert_allclose(cleaned(Wgpu(), views), expected, rtol=1e-3)
