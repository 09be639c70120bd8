"""The film on a device, and the rounds of samples that expose it."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pellucid.backends.device import Device, Memory
from pellucid.dsl.language import Vec3, u64
from pellucid.kernel.film import accumulate as kernel
from pellucid.kernel.film import adaptive_sampling, denoise_guides
from pellucid.kernel.film.accumulate import Guide, Sample

# The weight of lighting noise in adaptive sampling, for a picture that will be denoised. The denoiser removes that
# noise far better than aliasing, so samples go to edges.
KEPT_NOISE = 0.04
LEAST_ROUND = 1 << 21  # Samples. Rounds bound the memory in use, but each ends with threads waiting for the last.
ROOM_PER_SAMPLE = 240  # Bytes. A round takes about a quarter of a device's memory at most.


class Guides(NamedTuple):
    """The outputs of `kernel.film.denoise_guides.GuideJob`."""

    albedo: Memory
    normal: Memory
    alpha: Memory
    noise: Memory


class Film:
    """The sums of a picture's samples. It can be cleared and used again at the same size."""

    def __init__(self, device: Device, size: tuple[int, int], has_guides: bool) -> None:
        self._device, self.size, self.has_guides = device, size, has_guides
        self.pixel_count = math.prod(size)
        self._largest_round = max(
            self.pixel_count, int(min(LEAST_ROUND * device.scale, device.memory_limit / ROOM_PER_SAMPLE))
        )
        # Rounding each pixel's share at random adds up to half a sample each, as a standard deviation.
        capacity = int(1.001 * self._largest_round + 16 * math.sqrt(self.pixel_count))
        self.tasks, self.samples = device.empty(u64, capacity), device.empty(Sample, capacity)
        self.guides = device.empty(Guide, capacity * has_guides)
        self._pixels, self.stats = (
            device.empty(kernel.Pixel, self.pixel_count),
            device.zeros(kernel.PixelStats, self.pixel_count),
        )
        self._guide_totals = device.empty(Guide, self.pixel_count * has_guides)
        self._totals = device.zeros(u64, 3)
        self._job = kernel.FilmJob(
            self._pixels, self.stats, self.samples, self.guides, self._guide_totals, has_guides=has_guides
        )
        across, down = (
            math.ceil(size[0] / adaptive_sampling.TILE_WIDTH),
            math.ceil(size[1] / adaptive_sampling.TILE_HEIGHT),
        )
        groups = math.ceil(across * down / adaptive_sampling.GROUP)
        counts = device.empty(int, adaptive_sampling.CLASSES * groups)
        self._adaptive = adaptive_sampling.AdaptiveJob(
            pixels=self._pixels,
            stats=self.stats,
            needs=device.empty(float, self.pixel_count),
            totals=self._totals,
            tiles=device.empty(adaptive_sampling.Tile, across * down),
            counts=counts,
            counted=counts,
            starts=device.empty(int, counts.length),
            tasks=self.tasks,
            width=size[0],
            height=size[1],
            tiles_across=across,
            tile_count=across * down,
            group_count=groups,
        )

    def clear(self, exposure: float, seed: int, denoises: bool) -> None:
        """Starts a new picture."""
        self._pixels.clear()
        self._guide_totals.clear()
        self.colors = self._device.empty(Vec3, self.pixel_count)
        self._job, self._adaptive.seed = (
            self._job.changed(colors=self.colors, exposure=exposure, kept_noise=KEPT_NOISE if denoises else 1),
            seed,
        )
        self.taken, self.exposure = 0, exposure

    def even_rounds(self, samples: int, most: int | None = None) -> Iterator[int]:
        """Lists the samples of one round after another, until each pixel has so many, and yields how many there are.

        The caller traces them before it asks for more. A round has at `most` so many for each pixel.
        """
        pixels = self.pixel_count
        while self.taken < samples * pixels:
            self._adaptive.even = min(samples - self.taken // pixels, self._largest_round // pixels, most or samples)
            yield from self._round()

    def adaptive_rounds(self, stage: int, count: float) -> Iterator[int]:
        """Like `even_rounds`, for about `count` more samples that are placed adaptively. `stage` is 0 and then 1."""
        job = self._adaptive = self._adaptive.changed(even=0, stage=stage, goal=self.taken + count)
        self._totals.clear()
        self._device.launch(adaptive_sampling.estimate_needs, job, self.pixel_count)
        for left in range(math.ceil(count / self._largest_round), 0, -1):
            job.budget = min((job.goal - self.taken) / left, self._largest_round)
            job.seed = (job.seed + self.pixel_count) % 2**32
            self._totals.write(np.zeros(1, np.uint64), adaptive_sampling.SHORTFALL)
            self._device.launch(adaptive_sampling.sum_shortfalls, job, self.pixel_count)
            yield from self._round()

    def _round(self) -> Iterator[int]:
        job, launch = self._adaptive, self._device.launch
        launch(adaptive_sampling.count_tiles, job, job.tile_count)
        launch(adaptive_sampling.rank_tiles, job, job.tile_count)
        launch(adaptive_sampling.sum_groups, job, adaptive_sampling.CLASSES * job.group_count)
        launch(adaptive_sampling.place_groups, job, 1)
        launch(adaptive_sampling.list_tasks, job, self.pixel_count)
        count = job.even * self.pixel_count or int(self._totals.read()[adaptive_sampling.TASKS])
        self.taken += count
        yield count
        launch(kernel.accumulate, self._job, self.pixel_count)

    def guides_found(self) -> Guides:
        """The mean of each pixel's guides, with its alpha and its noise."""
        guides = Guides(*(self._device.empty(kind, self.pixel_count) for kind in (Vec3, Vec3, float, float)))
        job = denoise_guides.GuideJob(self._guide_totals, self.stats, *guides)
        self._device.launch(denoise_guides.average_guides, job, self.pixel_count)
        return guides
