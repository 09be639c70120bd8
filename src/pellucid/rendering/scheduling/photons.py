"""Fills the photon map, a round at a time."""

from pellucid.dsl.language import u32
from pellucid.kernel.cache.hash_grid import CellSize
from pellucid.kernel.cache.photon_map import PHOTON_WORDS, PhotonMap
from pellucid.kernel.integrator.state import TraceJob
from pellucid.rendering.scheduling.grids import cells_in, empty_grid, even_shift
from pellucid.rendering.scheduling.launcher import Launcher
from pellucid.rendering.scheduling.photon_guide import PhotonGuide

MOST_IN_ROUND, MOST_DEPOSITS = 1 << 19, 1 << 21  # They bound the table's memory.
FIRST_TABLE = 700_000  # Cells, at most. Photons that gather in a caustic fill far fewer cells than they might.
HEADROOM = 1.3


class Photons:
    """The photons of one view. Each round's table is sized by how many cells the last one filled."""

    def __init__(self, guide: PhotonGuide) -> None:
        self.guide, self.largest_round = guide, int(min(MOST_IN_ROUND, MOST_DEPOSITS / max(guide.deposits, 1)))
        self._cells_per_photon: float | None = None

    def shoot(self, launcher: Launcher, job: TraceJob, cells: CellSize, count: int, number: int) -> None:
        """Replaces the job's photon map by that of round `number`."""
        known = self._cells_per_photon
        room = min(HEADROOM * self.guide.deposits * count, FIRST_TABLE) if known is None else HEADROOM * known * count
        while True:
            job.photons = PhotonMap()  # Frees the last round's memory first.
            grid = empty_grid(launcher.device, room, launcher.shot.exposure)
            sums = launcher.device.zeros(u32, (grid.mask + 1) * PHOTON_WORDS)
            job.photons = PhotonMap(grid, cells, sums, *even_shift(number), count)
            launcher.photons(self.guide.job.changed(trace=job, first_index=number * count % 2**31), count)
            if (used := cells_in(grid)) <= grid.room:
                self._cells_per_photon = used / count
                return
            room, launcher.done = 3 * grid.room, launcher.done - count
