"""Fills and filters the light pyramid."""

import math
from collections.abc import Callable
from typing import Any

from pellucid.backends.device import Device
from pellucid.dsl.language import u32
from pellucid.kernel.cache import light_pyramid as kernel
from pellucid.kernel.integrator.state import TraceJob
from pellucid.rendering.scheduling.grids import cells_in, empty_grid
from pellucid.rendering.shot import Shot

SMALLEST_CELL = 1.0  # Pixels across.
MOST_CELLS_IN_VIEW = 100_000  # It bounds the memory at any picture size.
# Table room for each directly seen cell. It allows for mirrors, glass and the coarser levels.
CELLS_PER_CELL_IN_VIEW = 5
LEVELS_ABOVE = 4  # Over the largest cells that probes land in.


def cell_pixels(shot: Shot, cells: float) -> float:
    """The width in pixels at which the view has about this many cells."""
    most = MOST_CELLS_IN_VIEW * shot.device.scale
    return max(SMALLEST_CELL, math.sqrt(math.prod(shot.size) / min(cells, most)))


class Pyramid:
    """The pyramid of one frame, which the next may start from.

    Attributes:
        rounds: Counts the rounds of probes that have gone into it.
    """

    def __init__(self, device: Device) -> None:
        self._device, self.rounds = device, 0
        self._pyramid: kernel.LightPyramid | None = None
        self._levels, self._growth, self._is_deterministic = range(0), 1, False

    def fill(self, shot: Shot, job: TraceJob, width: float, kept: float | None, probe: Callable[[], None]) -> None:
        """Gives the job a pyramid with cells `width` pixels wide, has `probe` add samples to it, and filters it.

        With a history, `kept` is the share of the last pyramid's samples that this one starts from.
        """
        earlier, self._pyramid = self._pyramid, None
        if earlier and kept and self._is_deterministic == shot.preset.deterministic:
            self._take_apart(earlier)
        else:
            earlier, self.rounds, self._growth = None, 0, 1
        self._is_deterministic = shot.preset.deterministic
        while True:
            job.pyramid = self._empty(
                shot, self._growth * CELLS_PER_CELL_IN_VIEW * math.prod(shot.size) / width**2, width
            )
            if earlier:
                self._device.launch(
                    kernel.carry_over, kernel.CarryJob(job.pyramid, earlier, kept), earlier.grid.mask + 1
                )
            probe()
            if self._filter(job.pyramid):
                self._pyramid = job.pyramid
                return
            # Which cells found no room would depend on the threads, so start again with a larger table.
            self._growth, earlier = self._growth * (1 if earlier else 2), None

    def _take_apart(self, pyramid: kernel.LightPyramid) -> None:
        """Undoes `sum_upwards`, so that each sample is only in the cell that it landed in."""
        table = self._device.upload(pyramid.packed())
        for level in reversed(self._levels[:-1]):
            self._device.launch(kernel.sum_upwards, kernel.FilterJob(table, level, undo=True), pyramid.grid.mask + 1)

    def _empty(self, shot: Shot, cells: float, width: float) -> kernel.LightPyramid:
        device, layers = self._device, kernel.LAYER_COUNT
        grid = empty_grid(device, cells, shot.exposure)
        slots = grid.mask + 1
        return kernel.LightPyramid(
            grid=grid,
            extremes=device.zeros(int, 2),
            levels=device.zeros(int, slots),
            cells=device.empty(kernel.Cell, slots),
            planes=device.zeros(u32, slots),
            sums=device.zeros(u32, slots * layers * 2 * kernel.LAYER_SUMS),
            estimates=device.empty(kernel.Estimate, slots * layers),
            cell_pixels=width,
        )

    def _filter(self, pyramid: kernel.LightPyramid) -> bool:
        """Returns whether the cells all had room."""
        extremes: Any = pyramid.extremes
        (highest, lowest), slots = extremes.read().tolist(), pyramid.grid.mask + 1
        pyramid.top_level = highest - kernel.LEVEL_BIAS + LEVELS_ABOVE
        levels = self._levels = range(kernel.LEVEL_BIAS - lowest, pyramid.top_level + 1) if highest else range(0)
        table = self._device.upload(pyramid.packed())
        for level in levels[:-1]:
            self._device.launch(kernel.sum_upwards, kernel.FilterJob(table, level), slots)
        if cells_in(pyramid.grid) > pyramid.grid.room:
            return False
        for level in reversed(levels):
            self._device.launch(kernel.predict, kernel.FilterJob(table, level), slots)
            self._device.launch(kernel.correct, kernel.FilterJob(table, level), slots)
        return True
