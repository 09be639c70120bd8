"""Hash grids on a device."""

import math
from typing import cast

from pellucid.backends.device import Device, Memory
from pellucid.dsl.language import u32
from pellucid.kernel.cache.hash_grid import Grid

FULLEST = 0.7  # Of a table's slots.
LEAST_SLOTS = 1 << 12
PLASTIC = 1.324717957244746  # Its inverse powers spread shifts evenly over a square (Roberts 2018).


def empty_grid(device: Device, cells: float, exposure: float) -> Grid:
    """One with room for at least so many cells."""
    slots = 1 << math.ceil(math.log2(max(cells / FULLEST, LEAST_SLOTS)))
    return Grid(device.zeros(u32, 2 * slots), device.zeros(int, 1), slots - 1, int(FULLEST * slots), exposure)


def cells_in(grid: Grid) -> int:
    """How many it has. With more than its `room`, it must be filled again."""
    return int(cast(Memory, grid.used).read()[0])


def even_shift(number: int) -> tuple[float, float]:
    """Points that fill the unit square evenly, from its middle on."""
    return (0.5 + number / PLASTIC) % 1, (0.5 + number / PLASTIC**2) % 1
