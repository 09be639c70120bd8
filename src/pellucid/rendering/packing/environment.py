"""Packs an environment: its panorama, blurred copies of it, and tables for sampling it."""

import math
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from pellucid.backends.device import Device, Memory
from pellucid.kernel.light.environment import BLURS, LEAST_BLUR, Band, EnvironmentMap, Panorama
from pellucid.kernel.math.functions import FAR
from pellucid.scene.environment import Environment

Image = NDArray[np.floating]

SAMPLED_HEIGHT = 512  # Rows of the sampling tables, at most.
COMPENSATION = 0.9  # MIS compensation: the share of the mean radiance that is taken off the sampling density.
BLURRED_HEIGHT = 64
SUN_RADIANCE = 16.0  # Times display white. Anything brighter makes fireflies if rays have to find it by chance.
SUN_SOLID_ANGLE = 0.05  # Steradians. Light from more than this is soft, however bright.
LEAST_SUN_SHARE = 0.02  # Of the sky's light. A fainter sun is not worth its own shadow rays and photons.


class PackedEnvironment:
    """An environment on a device.

    Attributes:
        bands: The whole sky, or the sky without its sun and then its sun.
        illuminances: What each band gives an average surface.
    """

    def __init__(self, device: Device, environment: Environment, exposure: float) -> None:
        self.environment, self._device = environment, device
        pixels = environment.pixels
        self.is_uniform = bool((pixels == pixels[0, 0]).all())
        self._pixels = pixels[:1, :1] if self.is_uniform else pixels
        self._mean = _mean(self._pixels)
        self._sharp = self._panorama(self._pixels)
        level = None if self.is_uniform else _sun_level(pixels, SUN_RADIANCE / exposure)
        limits = [(0.0, FAR)] if level is None else [(0.0, level), (level, FAR)]
        self.bands, self.illuminances = zip(*(self._band(*each) for each in limits), strict=True)
        self.band_table = device.upload(Band.table(self.bands))

    def record(self, rotation: float, with_blurs: bool) -> EnvironmentMap:
        """The sky, turned by `rotation` degrees."""
        environment_map = EnvironmentMap(self._sharp, mean=self._mean, turn=rotation / 360 % 1)
        if with_blurs and not self.is_uniform:
            environment_map.blurred = self._blurred[0]  # type: ignore[assignment]
        return environment_map

    @cached_property
    def _blurred(self) -> tuple[Memory, list[Panorama]]:
        panoramas = [self._sharp]
        for index in range(BLURS + 1):
            height = BLURRED_HEIGHT >> min(index // 2, 1)
            small = _resampled(self._pixels, height, 2 * height)
            panoramas.append(self._panorama(_convolved(small, LEAST_BLUR * 2**index if index < BLURS else None)))
        return self._device.upload(Panorama.table(panoramas)), panoramas

    def _panorama(self, pixels: Image) -> Panorama:
        return Panorama(self._device.upload(pixels.astype(np.float32, copy=False)), pixels.shape[1], len(pixels))

    def _band(self, low: float, high: float) -> tuple[Band, float]:
        radiance = (np.clip(self._pixels, low, high) - np.float32(low)) @ np.full(3, 1 / 3, np.float32)
        # Filtering spreads each texel over its neighbours, and samples must be able to land wherever it does.
        padded = np.pad(radiance, ((1, 1), (0, 0)), "edge")
        spread = 0.75 * radiance + 0.125 * (padded[2:] + padded[:-2])
        spread = 0.75 * spread + 0.125 * (np.roll(spread, 1, axis=1) + np.roll(spread, -1, axis=1))
        # MIS compensation (Karlík et al. 2019): BSDF samples cover an even sky, so these go to what stands out.
        if low == 0:
            spread = np.maximum(spread - COMPENSATION * _mean(spread), (1 - COMPENSATION) * spread)
        height, width = min(len(radiance), SAMPLED_HEIGHT), min(radiance.shape[1], 2 * SAMPLED_HEIGHT)
        shares = _resampled(spread, height, width) * _row_angles(height)[:, None]
        rows, columns = (self._device.upload(cumulative(each)) for each in (shares.sum(axis=1), shares))
        return Band(rows, columns, width, height, low, high), math.pi * float(_mean(radiance))


def cumulative(shares: NDArray[np.floating]) -> NDArray[np.float32]:
    """CDFs along the last axis, from 0 to exactly 1, as `kernel.math.sampler.sample_cdf` takes them."""
    sums = np.zeros((*shares.shape[:-1], shares.shape[-1] + 1))
    np.cumsum(shares + (shares.sum(axis=-1, keepdims=True) == 0), axis=-1, out=sums[..., 1:])
    return (sums / np.maximum(sums[..., -1:], 1e-300)).astype(np.float32)


def _row_angles(height: int) -> NDArray[np.float64]:
    """The solid angle of each row."""
    return -2 * np.pi * np.diff(np.cos(np.linspace(0, np.pi, height + 1)))


def _mean(pixels: Image) -> NDArray[np.float64]:
    return _row_angles(len(pixels)) @ pixels.mean(axis=1, dtype=np.float64) / (4 * np.pi)


def _sun_level(pixels: Image, least: float) -> float | None:
    """The radiance above which the sky is a small, bright source, if it has one."""
    peak = np.maximum(np.maximum(pixels[..., 0], pixels[..., 1]), pixels[..., 2])
    rows, columns = np.nonzero(peak > least)
    bright, angles = peak[rows, columns], _row_angles(len(peak))[rows] / peak.shape[1]
    order = np.argsort(-bright)
    fitting = np.searchsorted(np.cumsum(angles[order]), SUN_SOLID_ANGLE)
    level = least if fitting == len(order) else float(bright[order[fitting]])
    excess = np.maximum(bright - level, 0) @ angles / (4 * np.pi)
    return level if excess > LEAST_SUN_SHARE * _mean(peak) else None


def _resampled(pixels: Image, height: int, width: int) -> Image:
    """The mean over each new texel's area."""
    for axis, size in enumerate((height, width)):
        count = pixels.shape[axis]
        if count % size:
            edges = np.linspace(0, count, size + 1)
            overlap = np.diff(np.clip(edges[:, None] - np.arange(count), 0, 1), axis=0) * (size / count)
            pixels = np.moveaxis(np.tensordot(overlap, pixels, (1, axis)), 0, axis)
        elif count > size:
            pixels = pixels.reshape(*pixels.shape[:axis], size, -1, *pixels.shape[axis + 1 :]).mean(axis=axis + 1)
    return pixels


def _convolved(pixels: Image, blur: float | None) -> Image:
    """Blurred over `blur` radians on the sphere, or by the cosine. Turning about the pole is a shift, so FFTs do it."""
    height, width, _ = pixels.shape
    polar = (np.arange(height) + 0.5) * np.pi / height
    level, around = np.outer(np.cos(polar), np.cos(polar)), np.outer(np.sin(polar), np.sin(polar))
    cosines = level[..., None] + around[..., None] * np.cos(np.arange(width) * 2 * np.pi / width)
    weights = (np.maximum(cosines, 0) if blur is None else np.exp((cosines - 1) / blur**2)) * _row_angles(height)[
        :, None
    ]
    weights /= weights.sum(axis=(1, 2), keepdims=True)
    spectrum = np.fft.rfft(weights).real.transpose(2, 0, 1) @ np.fft.rfft(pixels, axis=1).transpose(1, 0, 2)
    return np.maximum(np.fft.irfft(spectrum.transpose(1, 0, 2), width, axis=1), 0)
