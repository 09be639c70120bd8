"""Budgets and fills a shot's stored light: the photon maps, the irradiance cache and the light pyramid."""

import math
from typing import NamedTuple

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
from pellucid.rendering.scheduling.photons import PHOTON_ROUND, Photons
from pellucid.rendering.scheduling.pyramid import Pyramid, cell_pixels

FRAMES_IN_MOTION, FRAMES_AT_REST = 12, 32  # About how many frames' probes a pyramid with a history holds.

# The pyramid's probes.
LEAST_PROBES, LARGEST_ROUND = 1 << 15, 1 << 20  # The minimum for a picture, and the maximum for a launch.
GATHERING_PROBES = 0.1  # Probes for each camera sample. A deterministic tree takes `Preset.probes` instead.
PROBES_PER_CELL, FEWEST_PER_CELL = 24, 5  # The target, and the minimum where many photons make the cells smaller.

# Photons.
# The least budget for a small picture, and the least that CALM may cut a budget to.
LEAST_PHOTONS, FEWEST_PHOTONS = 1 << 19, 1 << 14
SAMPLES_FOR_LEAST = 24  # With fewer samples a pixel, LEAST_PHOTONS falls as their square root.
DENOISED_EFFORT = 1.8  # Scales the budget, since the denoiser removes the samples' noise but not the photons'.
CALM = 4e-6  # The mean squared error at one sample a pixel, in display units, below which no more photons are sent.
USUAL_VARIANCE = 0.006  # Of a typical view, at one photon a pixel. The budget scales as the root of a view's over this.
LEAST_EFFORT, MOST_EFFORT = 0.3, 2.0  # Bounds on that scale.
PHOTONS_PER_CELL = 12
COARSE_SHARE, MOST_COARSE = 0.2, 1 << 17  # The coarse map's photons, as a share of the fine map's and at most.
COARSE_CELL = 1.7  # Times FIRST_PHOTON_CELL.

# Progressive photon mapping.
PROGRESSIVE_ROUND = 1 << 18  # Samples that share a round of photons.
LEAST_ROUNDS = 8  # Each round shifts its grid, so with this many the cells do not show.
FIRST_PHOTON_CELL = 3.0  # Pixels across, in the first round.
PHOTON_SHRINKING = 1 / 6  # Cell width falls as the round to this power: an alpha of 2/3 in Knaus and Zwicker (2011).

# The irradiance cache. It is skipped if the budget has fewer than LEAST_CACHE_PROBES.
LEAST_CACHE_PROBES, MOST_CACHE_PROBES = 1 << 14, 1 << 19
CELL_ANGLE_OF_ONE_PROBE = 32.0  # `IrradianceCache.cell_angle` is this over the square root of the probe count.


class Sources(NamedTuple):
    """A view's photons: those for the camera's tree, those for indirect rays, and `PhotonGuide.variance`."""

    fine: Photons
    coarse: Photons
    variance: float


class StoredLight:
    """The light that a frame stores, and that the next may start from."""

    def __init__(self, device: Device) -> None:
        self._pyramid = Pyramid(device)
        self._sources: Sources | None = None

    def has_guide(self, kept: float | None) -> bool:
        """Whether the last frame's photon guide still holds."""
        return kept == 1 and self._sources is not None

    def prepare(
        self,
        launcher: Launcher,
        job: TraceJob,
        points: NDArray[np.float32] | None,
        gain: float,
        kept: float | None,
        frame: int,
    ) -> None:
        """Gives the job its stored light. `points` and `gain` are the survey's, and `frame` counts those of a history.

        See `Pyramid.fill` for `kept`.
        """
        shot = launcher.shot
        self._launcher, self._job, self._frame, self._progressive_photons = launcher, job, frame, 0.0
        samples = shot.samples * math.prod(shot.size)
        frames = 1 if kept is None else FRAMES_AT_REST if kept == 1 else FRAMES_IN_MOTION
        self._sources = self._sources if self.has_guide(kept) else None
        if not shot.packed.features & LIT:
            return
        if shot.preset.deterministic:
            probes = max(shot.preset.probes * samples, LEAST_PROBES / frames)
            self._fill_pyramid(cell_pixels(shot, probes * frames / PROBES_PER_CELL), probes, 0, kept)
            return
        photons = self._aim_photons(points, gain, frames)
        if not shot.preset.filters_photons:
            self._progressive_photons = photons / samples
            launcher.total += photons * (1 + COARSE_SHARE)
            return
        if self._sources:
            count = min(max(COARSE_SHARE * photons, FEWEST_PHOTONS), MOST_COARSE)
            launcher.total += count
            cells = shot.cell_size(COARSE_CELL * FIRST_PHOTON_CELL)
            job.coarse_photons = self._sources.coarse.shoot(launcher, job, cells, round(count), frame)
        if (cache_probes := min(shot.preset.probes * samples, MOST_CACHE_PROBES)) >= LEAST_CACHE_PROBES:
            self._fill_cache(cache_probes)
        if photons or job.policy.is_undenoised or shot.packed.parts.table["casts_caustics"].any():
            probes = max(GATHERING_PROBES * (1 + job.policy.is_undenoised) * samples, LEAST_PROBES / frames)
            width = cell_pixels(shot, max(probes / PROBES_PER_CELL, photons / PHOTONS_PER_CELL) * frames)
            probes = max(probes, FEWEST_PER_CELL * math.prod(shot.size) / width**2 / frames)
            self._fill_pyramid(width, probes, photons, kept)

    @property
    def largest_round(self) -> int | None:
        """How many samples a pixel may get from one round of photons, if they read those directly."""
        shot = self._launcher.shot
        if not self._progressive_photons:
            return None
        samples = min(PROGRESSIVE_ROUND * shot.device.scale, PHOTON_ROUND / self._progressive_photons)
        return math.ceil(min(samples / math.prod(shot.size), shot.samples / LEAST_ROUNDS))

    def before_round(self, count: int, number: int) -> None:
        """Progressive photon mapping: shoots new photon maps, with smaller cells, for a round of `count` samples."""
        if self._sources and self._progressive_photons:
            launcher, job, width = self._launcher, self._job, FIRST_PHOTON_CELL * (number + 1) ** -PHOTON_SHRINKING
            photons, number = min(math.ceil(count * self._progressive_photons), PHOTON_ROUND), number + self._frame
            job.photons = job.coarse_photons = PhotonMap()  # Frees the last round's memory first.
            job.photons = self._sources.fine.shoot(launcher, job, launcher.shot.cell_size(width), photons, number)
            cells, photons = launcher.shot.cell_size(COARSE_CELL * width), math.ceil(COARSE_SHARE * photons)
            job.coarse_photons = self._sources.coarse.shoot(launcher, job, cells, photons, number)

    def _aim_photons(self, points: NDArray[np.float32] | None, gain: float, frames: int) -> float:
        """Learns the photon guide if there is none, and returns how many photons the shot needs."""
        launcher, shot = self._launcher, self._launcher.shot
        if not (casters := shot.packed.casters()):
            return 0
        if self._sources is None:
            assert points is not None
            guide = PhotonGuide(launcher, casters, points, shot.cell_size(FIRST_PHOTON_CELL))
            self._sources = Sources(
                Photons(guide.job, guide.deposits), Photons(guide.broad_job, guide.deposits), guide.variance
            )
        pixels, variance = math.prod(shot.size), self._sources.variance * gain**2
        effort = min(max(math.sqrt(variance / pixels / USUAL_VARIANCE), LEAST_EFFORT), MOST_EFFORT)
        effort *= DENOISED_EFFORT if shot.denoises else 1
        least = LEAST_PHOTONS * math.sqrt(min(shot.samples * frames / SAMPLES_FOR_LEAST, 1)) / frames
        budget = max(effort * shot.preset.photons * shot.samples * pixels, least)
        return min(budget, max(variance * shot.samples / CALM, FEWEST_PHOTONS / frames))

    def _fill_pyramid(self, width: float, probes: float, photons: float, kept: float | None) -> None:
        launcher, job, pyramid, shot = self._launcher, self._job, self._pyramid, self._launcher.shot
        source = self._sources.fine if self._sources else None
        rounds = math.ceil(max(probes / LARGEST_ROUND, photons / PHOTON_ROUND) / shot.device.scale)
        launcher.total += probes + photons

        def probe() -> None:
            job.pyramid.has_photons = bool(source)
            for number in range(pyramid.rounds, pyramid.rounds + rounds):
                if source:  # Its cells are the pyramid's own, so that one probe reads all of a cell's photons.
                    job.photons = source.shoot(
                        launcher, job, shot.cell_size(width), round(photons / rounds), number, shifts=False
                    )
                    job.photons.readers = probes / rounds * width**2 / math.prod(shot.size)
                launcher.probes(ProbeJob(job, purpose=FOR_PYRAMID), probes / rounds, number)
                job.photons = PhotonMap()
            pyramid.rounds += rounds

        pyramid.fill(shot, job, width, kept, probe)

    def _fill_cache(self, probes: float) -> None:
        launcher, device = self._launcher, self._launcher.device
        # A probe inserts one cell at most.
        grid = empty_grid(device, launcher.probe_count(probes), launcher.shot.exposure)
        sums = device.zeros(u32, (grid.mask + 1) * CACHE_WORDS)
        self._job.cache = IrradianceCache(grid, sums, CELL_ANGLE_OF_ONE_PROBE / math.sqrt(probes))
        launcher.total += probes
        launcher.probes(ProbeJob(self._job, purpose=FOR_CACHE), probes, self._frame)
