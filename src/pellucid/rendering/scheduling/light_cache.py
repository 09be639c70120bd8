"""Fills the photon map and the light cache."""

import math
from collections.abc import Callable
from typing import Any

from pellucid.backends.device import Device
from pellucid.dsl.language import Kernel, Record, u64
from pellucid.kernel.cache import irradiance_cache as kernel
from pellucid.kernel.cache import photon_map
from pellucid.kernel.cache.hash_grid import Grid
from pellucid.kernel.integrator.photon import PhotonJob, trace_photons
from pellucid.kernel.integrator.probe import TILE_SIDE, ProbeJob, trace_probes
from pellucid.kernel.integrator.roulette import ROULETTE
from pellucid.kernel.integrator.state import TraceJob
from pellucid.rendering.shot import Shot

PROBES_PER_CELL = 24
SMALLEST_CELL = 2.0  # Pixels across.
MOST_CELLS_IN_VIEW = 50_000  # Bounds the memory at any picture size.
SLOTS_PER_CELL_IN_VIEW = 10  # For the cells that are seen in mirrors and glass, the levels above, and free slots.
FRAMES_IN_MOTION, FRAMES_AT_REST = 12, 32  # About how many frames' probes a cache with a history holds.
FULLEST = 0.7
LEVELS_ABOVE = 4  # Over the largest cells that probes land in.
LEAST_PROBES, LEAST_PHOTONS = 1 << 15, 1 << 19  # However small the picture.
LARGEST_ROUND = 1 << 20  # Probes.
PHOTON_ROUND, PHOTON_SLOTS = 1 << 19, 1 << 20
STRATIFIED = 0.5  # Well-spread photons are about this much calmer than independent ones.
PLASTIC = 1.324717957244746  # Its inverse powers spread shifts evenly over a square (Roberts 2018).

Trace = Callable[[Kernel, Record, int], None]  # Launches an integrator for so many items.


def even_shift(number: int) -> tuple[float, float]:
    """Points that fill the unit square evenly, from its middle on."""
    return (0.5 + number / PLASTIC) % 1, (0.5 + number / PLASTIC**2) % 1


def enough_for_cache(probes: float, photons: float, kept: float | None) -> tuple[float, float]:
    """These counts, raised to the least that a frame adds to a cache. See `fill_cache` for `kept`."""
    frames = _frames_held(kept)
    return max(probes, LEAST_PROBES / frames), photons and max(photons, LEAST_PHOTONS / frames)


def _frames_held(kept: float | None) -> int:
    return 1 if kept is None else FRAMES_AT_REST if kept == 1 else FRAMES_IN_MOTION


def _single_paths(job: TraceJob) -> TraceJob:
    """The same job with no splitting."""
    return job.changed(policy=job.policy.changed(split_limit=0, cutoff=0, roulette=ROULETTE))


class StoredLight:
    """The light that a frame stores, and that the next may start from."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self._cache: kernel.IrradianceCache | None = None
        self._levels = range(0)
        self._rounds_so_far, self._coarsening, self._is_deterministic = 0, 1, False

    def shoot_photons(self, job: TraceJob, trace: Trace, grid: Grid, count: int, number: int) -> None:
        """Replaces the photon map by that of round `number`. `grid` says how large its cells are."""
        job.photons = photon_map.PhotonMap()  # Frees the last round's memory first.
        keys, sums = (
            self._device.zeros(u64, PHOTON_SLOTS),
            self._device.zeros(u64, PHOTON_SLOTS * photon_map.SUMS),
        )
        job.photons = photon_map.PhotonMap(
            grid.changed(keys=keys, mask=PHOTON_SLOTS - 1), sums, *even_shift(number), count
        )
        trace(trace_photons, PhotonJob(_single_paths(job), number * count % 2**32), count)

    def fill_cache(
        self, shot: Shot, job: TraceJob, trace: Trace, probes: float, photons: float, kept: float | None
    ) -> None:
        """Fills and filters the cache with about this many probes and photons.

        With a history, `kept` is the share of the last cache's samples that this one starts from.
        """
        earlier, self._cache = self._cache, None
        if earlier and kept and self._is_deterministic == shot.preset.deterministic:
            self._take_apart(earlier)
        else:
            earlier, self._rounds_so_far, self._coarsening, self._is_deterministic = (
                None,
                0,
                1,
                shot.preset.deterministic,
            )
        pixels, in_all = math.prod(shot.size), probes * _frames_held(kept)
        cell_pixels = max(
            SMALLEST_CELL, math.sqrt(pixels / min(in_all / PROBES_PER_CELL, MOST_CELLS_IN_VIEW * self._device.scale))
        )
        slots = 1 << math.ceil(math.log2(max(SLOTS_PER_CELL_IN_VIEW * pixels / cell_pixels**2, 1 << 14)))
        while True:
            size = cell_pixels * self._coarsening
            job.cache = self._empty_cache(shot.grid(size), slots, size, photons > 0)
            if earlier:
                carried = kernel.CarryJob(job.cache, earlier, kept)
                self._device.launch(kernel.carry_over, carried, earlier.grid.mask + 1)
            self._probe(job, trace, probes, photons)
            if self._filter(job.cache, slots):
                self._cache = job.cache
                return
            # Which cells found no room would depend on the threads, so start again with fewer.
            self._coarsening, earlier = self._coarsening * (1 if earlier else 2), None

    def _take_apart(self, cache: kernel.IrradianceCache) -> None:
        """Leaves each sample of the last cache only in the cell that it landed in."""
        table = self._device.upload(cache.packed())
        for level in reversed(self._levels[:-1]):
            self._device.launch(kernel.sum_upwards, kernel.FilterJob(table, level, undo=True), cache.grid.mask + 1)

    def _empty_cache(self, grid: Grid, slots: int, cell_pixels: float, has_caustics: bool) -> kernel.IrradianceCache:
        return kernel.IrradianceCache(
            grid=grid.changed(keys=self._device.zeros(u64, slots), mask=slots - 1),
            census=self._device.zeros(int, 3),
            levels=self._device.zeros(int, slots),
            cells=self._device.empty(kernel.Cell, slots),
            planes=self._device.zeros(u64, slots),
            sums=self._device.zeros(u64, slots * kernel.LAYER_COUNT * kernel.SUMS),
            estimates=self._device.empty(kernel.Estimate, slots * kernel.LAYER_COUNT),
            cell_pixels=cell_pixels,
            has_caustics=has_caustics,
        )

    def _probe(self, job: TraceJob, trace: Trace, probes: float, photons: float) -> None:
        rounds = math.ceil(max(probes / (LARGEST_ROUND * self._device.scale), photons / PHOTON_ROUND))
        tiles = probes / rounds / TILE_SIDE**2
        across = max(round(math.sqrt(tiles * job.width / (job.height * job.view_count))), 1)
        down = max(round(tiles / across), 1)
        count = across * down * TILE_SIDE**2
        first, self._rounds_so_far = self._rounds_so_far, self._rounds_so_far + rounds
        for number in range(first, first + rounds):
            if photons:
                self.shoot_photons(job, trace, job.cache.grid, round(photons / rounds), number)
                job.photons.readers = (
                    STRATIFIED * count * job.cache.cell_pixels**2 / (job.width * job.height * job.view_count)
                )
            trace(trace_probes, ProbeJob(_single_paths(job), number * count % 2**32, across, down), count)

    def _filter(self, cache: kernel.IrradianceCache, slots: int) -> bool:
        """Returns whether the cells all had room."""
        census: Any = cache.census
        used, highest, lowest = census.read().tolist()
        cache.top_level = highest - kernel.LEVEL_BIAS + LEVELS_ABOVE
        levels = self._levels = range(kernel.LEVEL_BIAS - lowest, cache.top_level + 1) if used else range(0)
        table = self._device.upload(cache.packed())
        for level in levels[:-1]:
            self._device.launch(kernel.sum_upwards, kernel.FilterJob(table, level), slots)
        if census.read()[kernel.CELLS_USED] > FULLEST * slots:
            return False
        for level in reversed(levels):
            self._device.launch(kernel.predict, kernel.FilterJob(table, level), slots)
            self._device.launch(kernel.correct, kernel.FilterJob(table, level), slots)
        return True
