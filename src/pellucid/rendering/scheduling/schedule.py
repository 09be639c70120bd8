"""The order of a frame's launches: stored light first, then rounds of samples, then the denoiser."""

import math
from collections.abc import Iterator
from typing import NamedTuple, cast

from pellucid.backends.device import Device, Memory
from pellucid.dsl.language import Kernel, Record
from pellucid.kernel.features import INDIRECT_RAYS, LIT
from pellucid.kernel.integrator.camera import CameraJob, trace_samples
from pellucid.rendering.scheduling.denoise import denoise, limit_to_noise
from pellucid.rendering.scheduling.film import Film, Guides
from pellucid.rendering.scheduling.light_cache import PHOTON_ROUND, StoredLight, enough_for_cache
from pellucid.rendering.scheduling.temporal import History
from pellucid.rendering.shot import Shot

RENDERING, DENOISING = "Rendering", "Denoising"
EVEN_SAMPLES, EVEN_SHARE = 2, 1 / 8  # Every pixel gets at least these. Noise cannot be judged from fewer.
STAGE_SHARES = (0.5, 1.0)  # Of the samples that are left, for each stage that places them where they help most.
# If the user names no count, a picture stops short of the preset's at about this many rays a pixel, which holds
# its time steady whatever the scene. The first stage may find its samples far dearer than the even ones were.
RAY_BUDGET, LEAST_RAY_BUDGET, BUDGET_SHARES = 130, 1 << 23, (0.12, 1.0)
PROGRESSIVE_ROUND = 1 << 18  # Samples that share a round of photons.
FIRST_PHOTON_CELL = 3.0  # Pixels across, in the first round of a reference.
PHOTON_SHRINKING = 1 / 6  # The power of the round by which they shrink: an alpha of 2/3 in Knaus and Zwicker (2011).


class Picture(NamedTuple):
    """The result of a shot. `color` is new memory, with three floats for each pixel of all its views."""

    color: Memory
    alpha: Memory | None
    rays: Memory  # Their count. Reading it waits for the device.
    samples: float


class Schedule:
    """Makes pictures on a device, and keeps their working memory from one to the next."""

    _job: CameraJob

    def __init__(self, device: Device) -> None:
        self._device = device
        # Frames with no history leave both alone.
        self._history = History(device)
        self._stored_light = StoredLight(device)
        self._film: Film | None = None

    def expose(self, shot: Shot) -> Picture:
        """Renders a shot."""
        settings = shot.settings
        history = self._history if settings.history and len(shot.views) == 1 and not settings.transparent else None
        shot = history.continued(shot) if history else shot
        # Where only the glass tree is traced there is little noise, and nothing for a denoiser to improve.
        denoises = shot.preset.denoises and bool(shot.packed.features & LIT)
        denoises = denoises if settings.denoise is None else settings.denoise
        film = self._start(shot, denoises)
        self._job = history.aim(shot, self._job) if history else self._job
        for count in self._lit_rounds(shot, film, history):
            self._trace(trace_samples, self._job, count)
        color, stats, samples, alpha = film.colors, film.stats, film.taken / math.prod(shot.size), None
        if film.has_guides:
            seen = film.seen()
            alpha = seen.alpha if settings.transparent else None
        if denoises:
            del film  # With the next line, this makes room for the denoiser.
            self._film, self._job = None, self._job.changed(tasks=0, samples=0, guides=0)
            self._job.trace = self._job.trace.changed(cache=0, photons=0)
            color = self._denoised(shot, color, seen)
        color = history.blended(shot, self._job, color, stats) if history else color
        return Picture(color, alpha, cast(Memory, self._job.trace.rays), samples)

    def light(self, shot: Shot) -> CameraJob:
        """The tracing kernel's arguments for a shot's first samples, with their stored light."""
        next(self._lit_rounds(shot, self._start(shot, denoises=False), None))
        return self._job

    def _start(self, shot: Shot, denoises: bool) -> Film:
        has_guides = denoises or shot.settings.transparent
        if self._film is None or (self._film.size, self._film.has_guides) != (shot.film_size, has_guides):
            self._film = None  # Frees the old one first.
            self._film = Film(self._device, shot.film_size, has_guides)
        film, self._shot = self._film, shot
        self._job = shot.camera_job().changed(
            tasks=film.tasks, samples=film.samples, guides=film.guides, has_guides=has_guides
        )
        film.clear(shot.exposure, self._job.trace.seed)
        return film

    def _lit_rounds(self, shot: Shot, film: Film, history: History | None) -> Iterator[int]:
        """Plans each round of samples and stores the light that it needs. The caller traces so many."""
        preset, wanted = shot.preset, shot.samples * film.pixel_count
        probes = preset.probes * shot.samples * math.prod(shot.size) if shot.packed.features & LIT else 0
        photons = preset.photons * wanted * (shot.world.lights.caster_count > 0)
        stored, kept = (self._stored_light, history.light_kept) if history else (StoredLight(self._device), None)
        if probes:
            probes, photons = enough_for_cache(probes, photons, kept)
        self._shown, self._done, self._total = 0.0, 0, wanted + probes + photons
        if probes:
            stored.fill_cache(shot, self._job.trace, self._trace, probes, photons, kept)
        # With no cache to gather them in, each round of samples reads photons of its own.
        progressive = photons and not probes
        most = math.ceil(PROGRESSIVE_ROUND * self._device.scale / film.pixel_count) if progressive else None
        for number, count in enumerate(self._rounds(shot, film, most)):
            if progressive:
                grid = shot.grid(FIRST_PHOTON_CELL * (number + 1) ** -PHOTON_SHRINKING)
                photon_count = min(math.ceil(count * preset.photons), PHOTON_ROUND)
                stored.shoot_photons(
                    self._job.trace, self._trace, grid, photon_count, number + (history.number if history else 0)
                )
            yield count

    def _rounds(self, shot: Shot, film: Film, most: int | None) -> Iterator[int]:
        even = min(max(EVEN_SAMPLES, int(shot.samples * EVEN_SHARE)), shot.samples)
        if not shot.preset.adaptive or even == shot.samples:
            yield from film.even_rounds(shot.samples, most)
            return
        budget = max(RAY_BUDGET * film.pixel_count, LEAST_RAY_BUDGET) * self._device.scale
        rays, taken = self._rays(), 0
        yield from film.even_rounds(even)
        for stage, (share, budget_share) in enumerate(zip(STAGE_SHARES, BUDGET_SHARES, strict=True)):
            count = (shot.samples * film.pixel_count - film.taken) * share
            if shot.settings.samples is None:
                cost = max((self._rays() - rays) / max(film.taken - taken, 1), 1)
                rays, taken = self._rays(), film.taken
                count = min(count, max((budget - rays) * budget_share / cost, film.pixel_count * share))
                self._total = self._done + count / share
            yield from film.adaptive_rounds(stage, count)

    def _rays(self) -> int:
        return int(cast(Memory, self._job.trace.rays).read()[0])

    def _trace(self, kernel: Kernel, job: Record, count: int) -> None:
        progress = self._device.progress

        def report(share: float) -> None:
            if progress:
                self._shown = max(self._shown, min((self._done + share * count) / self._total, 1.0))
                progress(RENDERING, self._shown)

        features = self._shot.features | (0 if kernel is trace_samples else INDIRECT_RAYS)
        self._device.launch(kernel, job, count, features, report)
        if progress:
            self._device.wait()
            report(1.0)
        self._done += count

    def _denoised(self, shot: Shot, color: Memory, seen: Guides) -> Memory:
        if self._device.progress:
            self._device.progress(DENOISING, None)
        shape = len(shot.views), shot.settings.size[1], shot.settings.size[0]
        smooth = denoise(self._device, shape, color, seen.albedo, seen.normal, shot.settings.threads)
        if shot.samples >= EVEN_SAMPLES:
            limit_to_noise(self._device, shape, color, smooth, seen.noise, shot.exposure)
        return smooth
