"""Fills photon maps, a round at a time."""

from pellucid.dsl.language import u32
from pellucid.kernel.cache.hash_grid import CellSize
from pellucid.kernel.cache.photon_map import PHOTON_WORDS, PhotonMap
from pellucid.kernel.integrator.photon import PhotonJob
from pellucid.kernel.integrator.state import TraceJob
from pellucid.rendering.scheduling.grids import cells_in, empty_grid, even_shift
from pellucid.rendering.scheduling.launcher import Launcher

PHOTON_ROUND = 1 << 20  # The most photons in a round, which bounds the hash table's memory.
HEADROOM = 1.3  # A table has room for this many times the expected cells.


class Photons:
    """Shoots photons from one guiding distribution. A round's table is sized by how many cells the last filled."""

    def __init__(self, aim: PhotonJob, cells_per_photon: float) -> None:
        self._aim, self._cells_per_photon = aim, cells_per_photon
        self._unused_index = 0

    def shoot(
        self, launcher: Launcher, job: TraceJob, cells: CellSize, count: int, number: int, shifts: bool = True
    ) -> PhotonMap:
        """The photon map of round `number`. With `shifts`, each round has its cells in other places."""
        room = HEADROOM * self._cells_per_photon * count
        first = max(self._unused_index, number * count)  # A short round must not reuse a longer one's samples.
        self._unused_index = first + count
        while True:
            grid = empty_grid(launcher.device, room, launcher.shot.exposure)
            sums = launcher.device.zeros(u32, (grid.mask + 1) * PHOTON_WORDS)
            photons = PhotonMap(grid, cells, sums, *even_shift(number) if shifts else (0, 0), count)
            launcher.photons(self._aim.changed(trace=job.changed(photons=photons), first_index=first % 2**31), count)
            if (used := cells_in(grid)) <= grid.room:
                self._cells_per_photon = used / count
                return photons
            room, launcher.done = 3 * grid.room, launcher.done - count
