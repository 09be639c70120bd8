"""Launches the integrators for one shot, and reports how far they are."""

import math

from pellucid.dsl.language import Kernel, Record
from pellucid.kernel.features import INDIRECT_RAYS
from pellucid.kernel.integrator.camera import CameraJob, trace_samples
from pellucid.kernel.integrator.photon import FIRST_BOUNCE, PhotonJob, trace_photons
from pellucid.kernel.integrator.probe import TILE_SIDE, ProbeJob, trace_probes
from pellucid.kernel.integrator.roulette import ROULETTE
from pellucid.kernel.integrator.state import TraceJob
from pellucid.kernel.math.functions import FAR
from pellucid.rendering.shot import Shot

RENDERING = "Rendering"
MARGIN = 0.08  # Probes reach this share of the picture beyond its border, or the filter would blur caustics there.


class Launcher:
    """Counts progress in paths.

    Attributes:
        done, total: How many have been traced, and about how many the shot takes.
        span: The part of the whole call's progress that this shot is.
    """

    def __init__(self, shot: Shot, span: tuple[float, float] = (0.0, 1.0)) -> None:
        self.shot, self.device, self.span = shot, shot.device, span
        self.done, self.total, self._shown = 0, float(shot.samples * math.prod(shot.film_size)), 0.0

    def samples(self, job: CameraJob, count: int) -> None:
        self._launch(trace_samples, job, count, self.shot.features)

    def photons(self, job: PhotonJob, count: int) -> None:
        self._launch(
            trace_photons,
            job.changed(trace=_single_paths(job.trace, FIRST_BOUNCE)),
            count,
            self.shot.features | INDIRECT_RAYS,
        )

    def probes(self, job: ProbeJob, wanted: float, number: int = 0) -> None:
        """Launches round `number` of probes. `probe_count(wanted)` says how many that is."""
        across, down = self._tiles(wanted)
        count = across * down * TILE_SIDE**2
        trace = _single_paths(job.trace)
        trace.policy.least_fringe = FAR  # A probe lands once, so it cannot split into colours.
        job = job.changed(
            trace=trace,
            first_index=number * count % 2**32,
            tiles_across=across,
            tiles_down=down,
            margin=0 if self.shot.preset.deterministic else MARGIN,
        )
        self._launch(trace_probes, job, count, self.shot.features | INDIRECT_RAYS)

    def probe_count(self, wanted: float) -> int:
        """`wanted`, rounded to a grid of whole tiles."""
        return math.prod(self._tiles(wanted)) * TILE_SIDE**2

    def _tiles(self, count: float) -> tuple[int, int]:
        (width, height), tiles = self.shot.size, count / TILE_SIDE**2
        across = max(min(round(math.sqrt(tiles * width / height)), round(tiles)), 1)
        return across, max(round(tiles / across), 1)

    def _launch(self, kernel: Kernel, job: Record, count: int, features: int) -> None:
        progress, (start, end) = self.device.progress, self.span

        def report(share: float) -> None:
            if progress:
                self._shown = max(self._shown, min((self.done + share * count) / self.total, 1.0))
                progress(RENDERING, start + (end - start) * self._shown)

        self.device.launch(kernel, job, count, features, report)
        if progress:
            self.device.wait()
            report(1.0)
        self.done += count


def _single_paths(job: TraceJob, bounces: int = 0) -> TraceJob:
    """The same job with no splitting, for paths that start with so many bounces."""
    return job.changed(policy=job.policy.changed(split_limit=0, cutoff=0, roulette=ROULETTE, guided_bounces=bounces))
