"""Hash grids on a device."""

import math
from typing import cast

from pellucid.backends.device import Device, Memory
from pellucid.dsl.language import u32
from pellucid.kernel.cache.hash_grid import Grid

FULLEST = 0.7  # The highest load factor.
LEAST_SLOTS = 1 << 12
PLASTIC = 1.324717957244746  # The plastic number, which generates the R2 sequence (Roberts 2018).


def empty_grid(device: Device, cells: float, exposure: float) -> Grid:
    """A grid with room for at least this many cells."""
    slots = 1 << math.ceil(math.log2(max(cells / FULLEST, LEAST_SLOTS)))
    return Grid(device.zeros(u32, 2 * slots), device.zeros(int, 1), slots - 1, int(FULLEST * slots), exposure)


def cells_in(grid: Grid) -> int:
    """How many cells are in use. With more than its `room`, it must be filled again at a larger size."""
    return int(cast(Memory, grid.used).read()[0])


def even_shift(number: int) -> tuple[float, float]:
    """A point of the R2 low-discrepancy sequence in the unit square. Point 0 is the centre."""
    return (0.5 + number / PLASTIC) % 1, (0.5 + number / PLASTIC**2) % 1
