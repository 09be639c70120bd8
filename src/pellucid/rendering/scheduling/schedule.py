"""The order of a frame's launches: a survey, stored light, rounds of samples, then the denoiser."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple, cast

import numpy as np

from pellucid.backends.device import Device, Memory
from pellucid.dsl.language import Vec3
from pellucid.kernel.features import LIT
from pellucid.kernel.integrator.camera import CameraJob
from pellucid.kernel.math.functions import FAR
from pellucid.rendering.exposure import view_gain
from pellucid.rendering.scheduling.denoise import denoise, limit_to_noise
from pellucid.rendering.scheduling.film import Film, Guides
from pellucid.rendering.scheduling.launcher import Launcher
from pellucid.rendering.scheduling.stored_light import StoredLight
from pellucid.rendering.scheduling.survey import survey
from pellucid.rendering.scheduling.temporal import History
from pellucid.rendering.shot import Shot

DENOISING = "Denoising"
# Before adaptive sampling, each pixel gets this count or this share of the samples, whichever is more. Variance cannot
# be estimated from fewer.
EVEN_SAMPLES, EVEN_SHARE = 2, 1 / 8
STAGE_SHARES = (0.5, 1.0)  # The share of the remaining samples that each adaptive stage takes.
# If the user names no count, a picture stops short of the preset's at about this many rays a pixel, which holds
# its time steady whatever the scene. The first stage may find its samples far costlier than the even ones were.
RAY_BUDGET, LEAST_RAY_BUDGET, BUDGET_SHARES = 150, 1 << 23, (0.12, 1.0)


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
        """Renders a shot. Photons are aimed for one view, so a shot that has them is rendered view by view."""
        if (
            len(shot.views) == 1
            or shot.settings.size == (1, 1)
            or shot.preset.deterministic
            or not shot.packed.casters()
        ):
            return self._expose(shot, (0.0, 1.0))
        count, pixels, upload = len(shot.views), math.prod(shot.settings.size), self._device.upload
        color = self._device.empty(Vec3, count * pixels)
        alpha, rays, samples = self._device.empty(float, count * pixels) if shot.settings.transparent else None, 0, 0.0
        for index in range(count):
            one = replace(shot, views=shot.views[index : index + 1], settings=replace(shot.settings, history=False))
            picture = self._expose(one, (index / count, (index + 1) / count))
            color.write(picture.color.read(), index * pixels)
            if alpha and picture.alpha:
                alpha.write(picture.alpha.read(), index * pixels)
            rays, samples = rays + int(picture.rays.read()[0]), samples + picture.samples / count
        return Picture(color, alpha, upload(np.array([rays], np.uint64)), samples)

    def light(self, shot: Shot) -> CameraJob:
        """The camera integrator's arguments for a shot's first samples, with their stored light."""
        next(self._lit_rounds(Launcher(shot), self._start(shot), None))
        return self._job

    def _expose(self, shot: Shot, span: tuple[float, float]) -> Picture:
        settings = shot.settings
        history = self._history if settings.history and len(shot.views) == 1 and not settings.transparent else None
        shot = history.continued(shot) if history else shot
        film, launcher = self._start(shot), Launcher(shot, span)
        self._job = history.aim(shot, self._job) if history else self._job
        for count in self._lit_rounds(launcher, film, history):
            launcher.samples(self._job, count)
        color, stats, samples, alpha, exposure = (
            film.colors,
            film.stats,
            film.taken / math.prod(shot.size),
            None,
            film.exposure,
        )
        if film.has_guides:
            guides = film.guides_found()
            alpha = guides.alpha if settings.transparent else None
        if shot.denoises:
            del film  # With the next lines, this makes room for the denoiser.
            self._film, self._job = None, self._job.changed(tasks=0, samples=0, guides=0)
            self._job.trace = self._job.trace.changed(cache=0, pyramid=0, photons=0, coarse_photons=0)
            color = self._denoised(shot, color, guides, exposure)
        color = history.blended(shot, self._job, color, stats) if history else color
        return Picture(color, alpha, cast(Memory, self._job.trace.rays), samples)

    def _start(self, shot: Shot) -> Film:
        has_guides = shot.denoises or shot.settings.transparent
        if self._film is None or (self._film.size, self._film.has_guides) != (shot.film_size, has_guides):
            self._film = None  # Frees the old one first.
            self._film = Film(self._device, shot.film_size, has_guides)
        film = self._film
        self._job = shot.camera_job().changed(
            tasks=film.tasks, samples=film.samples, guides=film.guides, has_guides=has_guides
        )
        return film

    def _lit_rounds(self, launcher: Launcher, film: Film, history: History | None) -> Iterator[int]:
        """Plans each round of samples and stores the light that it needs. The caller traces so many."""
        shot, gain, points = launcher.shot, 1.0, None
        stored, kept = (self._stored_light, history.light_kept) if history else (StoredLight(self._device), None)
        if shot.packed.features & LIT and not shot.preset.deterministic:
            is_adaptive = shot.preset.adaptive and shot.samples > EVEN_SAMPLES
            if is_adaptive or (shot.packed.casters() and not stored.has_guide(kept)):
                found = survey(launcher)
                # Noise is judged as this view would be shown, whichever view the display's exposure came from.
                points, gain = found.points, view_gain(shot.lighting, found.levels, found.weights)
        self._job.trace.policy.indirect_clamp = min(shot.preset.indirect_clamp / (shot.exposure * gain), FAR)
        film.clear(shot.exposure * gain, self._job.trace.seed, shot.denoises)
        stored.prepare(launcher, self._job.trace, points, gain, kept, history.number if history else 0)
        for number, count in enumerate(self._rounds(launcher, film, stored.largest_round)):
            stored.before_round(count, number)
            yield count

    def _rounds(self, launcher: Launcher, film: Film, most: int | None) -> Iterator[int]:
        shot = launcher.shot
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
                launcher.total = launcher.done + count / share
            yield from film.adaptive_rounds(stage, count)

    def _rays(self) -> int:
        return int(cast(Memory, self._job.trace.rays).read()[0])

    def _denoised(self, shot: Shot, color: Memory, guides: Guides, exposure: float) -> Memory:
        if self._device.progress:
            self._device.progress(DENOISING, None)
        shape = len(shot.views), shot.settings.size[1], shot.settings.size[0]
        smooth = denoise(self._device, shape, color, guides.albedo, guides.normal, shot.settings.threads)
        if shot.samples >= EVEN_SAMPLES:
            limit_to_noise(self._device, shape, color, smooth, guides.noise, exposure)
        return smooth
