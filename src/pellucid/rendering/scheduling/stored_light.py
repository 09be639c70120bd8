"""Decides what light a shot stores before its samples, and with how many probes and photons."""

import math

import numpy as np
from numpy.typing import NDArray

from pellucid.backends.device import Device
from pellucid.dsl.language import u32
from pellucid.kernel.cache.irradiance_cache import CACHE_WORDS, IrradianceCache
from pellucid.kernel.cache.photon_map import PhotonMap
from pellucid.kernel.features import LIT
from pellucid.kernel.integrator.probe import FOR_CACHE, FOR_PYRAMID, ProbeJob
from pellucid.kernel.integrator.state import TraceJob
from pellucid.rendering.scheduling.grids import empty_grid
from pellucid.rendering.scheduling.launcher import Launcher
from pellucid.rendering.scheduling.photon_guide import PhotonGuide
from pellucid.rendering.scheduling.photons import Photons
from pellucid.rendering.scheduling.pyramid import Pyramid, cell_pixels

FRAMES_IN_MOTION, FRAMES_AT_REST = 12, 32  # About how many frames' probes a pyramid with a history holds.
LARGEST_ROUND = 1 << 20  # Probes.

# A deterministic tree's pyramid.
PROBES_PER_CELL, LEAST_PROBES = 24, 1 << 15

# Photons. Fewer are sent where the pilots show that they would leave less error than CALM, at one sample a pixel.
LEAST_PHOTONS, FEWEST_PHOTONS = 1 << 19, 1 << 14  # However small the picture; however calm.
CALM = 4e-6
PHOTONS_PER_CELL, READERS_PER_CELL = 12, 24
PYRAMID_PROBES = 0.1
FEWEST_READERS = 5
PHOTON_CELL = 1.0
STRATIFIED = 0.5  # Stratified photons have about this share of the variance of independent ones.
PROGRESSIVE_ROUND = 1 << 18  # Samples that share a round of photons.
LEAST_ROUNDS = 8  # Their cells are shifted apart, so that none shows.
FIRST_PHOTON_CELL = 3.0  # Pixels across, in the first such round.
PHOTON_SHRINKING = 1 / 6  # The power of the round by which they shrink: an alpha of 2/3 in Knaus and Zwicker (2011).

# The irradiance cache. It is not worth fewer probes.
LEAST_CACHE_PROBES, MOST_CACHE_PROBES = 1 << 14, 1 << 19
CELL_ANGLE_OF_ONE_PROBE = 32.0  # Cells narrow as the root of the probes.


class StoredLight:
    """The light that a frame stores, and that the next may start from."""

    def __init__(self, device: Device) -> None:
        self._pyramid = Pyramid(device)
        self._photons: Photons | None = None

    def has_guide(self, kept: float | None) -> bool:
        """Whether the last frame's photon guide still holds."""
        return kept == 1 and self._photons is not None

    def prepare(
        self, launcher: Launcher, job: TraceJob, points: NDArray[np.float32] | None, kept: float | None
    ) -> None:
        """Fills the job's pyramid and cache. `points` are the survey's. See `Pyramid.fill` for `kept`."""
        shot = launcher.shot
        self._launcher, self._job, self._progressive_photons = launcher, job, 0.0
        samples = shot.samples * math.prod(shot.size)
        frames = 1 if kept is None else FRAMES_AT_REST if kept == 1 else FRAMES_IN_MOTION
        if not self.has_guide(kept):
            self._photons = None
        if not shot.packed.features & LIT:
            return
        if shot.preset.deterministic:
            probes = max(shot.preset.probes * samples, LEAST_PROBES / frames)
            self._fill_pyramid(cell_pixels(shot, probes * frames / PROBES_PER_CELL), probes, 0, kept)
            return
        cache_probes = min(shot.preset.probes * samples, MOST_CACHE_PROBES * shot.device.scale)
        photons = 0.0
        if casters := shot.packed.casters():
            if self._photons is None:
                assert points is not None
                self._photons = Photons(PhotonGuide(launcher, job, casters, points, shot.cell_size(FIRST_PHOTON_CELL)))
            needed = max(self._photons.guide.variance * shot.samples / CALM, FEWEST_PHOTONS / frames)
            photons = min(max(shot.preset.photons * samples, LEAST_PHOTONS / frames), needed)
        if cache_probes >= LEAST_CACHE_PROBES:
            self._fill_cache(cache_probes)
        if not shot.preset.filters_photons:
            self._progressive_photons = photons / samples
            launcher.total += photons
        elif photons or job.policy.is_undenoised or shot.packed.parts.table["casts_caustics"].any():
            probes = max(PYRAMID_PROBES * (1 + job.policy.is_undenoised) * samples, LEAST_PROBES / frames)
            width = cell_pixels(shot, max(probes / READERS_PER_CELL, photons / PHOTONS_PER_CELL) * frames)
            probes = max(probes, FEWEST_READERS * math.prod(shot.size) / width**2 / frames)
            self._fill_pyramid(width, probes, photons, kept)

    @property
    def largest_round(self) -> int | None:
        """How many samples a pixel may get from one round of photons, if they read those directly."""
        shot = self._launcher.shot
        if not (self._photons and self._progressive_photons):
            return None
        samples = min(PROGRESSIVE_ROUND * shot.device.scale, self._photons.largest_round / self._progressive_photons)
        return math.ceil(min(samples / math.prod(shot.size), shot.samples / LEAST_ROUNDS))

    def before_round(self, count: int, number: int, frame: int) -> None:
        """With no pyramid to gather photons in, each round of so many samples reads photons of its own."""
        if self._photons and self._progressive_photons:
            cells = self._launcher.shot.cell_size(FIRST_PHOTON_CELL * (number + 1) ** -PHOTON_SHRINKING)
            photons = min(math.ceil(count * self._progressive_photons), self._photons.largest_round)
            self._photons.shoot(self._launcher, self._job, cells, photons, number + frame)

    def _fill_pyramid(self, width: float, probes: float, photons: float, kept: float | None) -> None:
        launcher, job, pyramid, shot = self._launcher, self._job, self._pyramid, self._launcher.shot
        source = self._photons if photons else None
        rounds = math.ceil(
            max(probes / (LARGEST_ROUND * shot.device.scale), photons / source.largest_round if source else 0)
        )
        launcher.total += probes + photons

        def probe() -> None:
            job.pyramid.has_photons = bool(source)
            for number in range(pyramid.rounds, pyramid.rounds + rounds):
                if source:
                    source.shoot(launcher, job, shot.cell_size(width * PHOTON_CELL), round(photons / rounds), number)
                    job.photons.readers = (
                        STRATIFIED * probes / rounds * (width * PHOTON_CELL) ** 2 / math.prod(shot.size)
                    )
                launcher.probes(ProbeJob(job, purpose=FOR_PYRAMID), probes / rounds, number)
            pyramid.rounds += rounds
            job.photons = PhotonMap()

        pyramid.fill(shot, job, width, kept, probe)

    def _fill_cache(self, probes: float) -> None:
        launcher, device = self._launcher, self._launcher.device
        grid = empty_grid(
            device, launcher.probe_count(probes), launcher.shot.exposure
        )  # A probe opens one cell at most.
        sums = device.zeros(u32, (grid.mask + 1) * CACHE_WORDS)
        self._job.cache = IrradianceCache(grid, sums, CELL_ANGLE_OF_ONE_PROBE / math.sqrt(probes))
        launcher.probes(ProbeJob(self._job, purpose=FOR_CACHE), probes)
