"""Pictures as a display shows them."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from pellucid.backends.cpu.device import Cpu, core_count
from pellucid.kernel.film.tonemap import FILMIC, LAST_STEP, NEUTRAL, NO_CURVE, DisplayJob, display, tabulate

CURVES = {"neutral": NEUTRAL, "filmic": FILMIC, "none": NO_CURVE}
MOST_THREADS = 8  # Starting more would take longer than they save.


def to_srgb(
    color: NDArray[np.float32], alpha: NDArray[np.float32] | None, exposure: float, tonemap: str
) -> NDArray[np.uint8]:
    """8-bit sRGB from linear colour. With `alpha`, premultiplied colour becomes straight RGBA."""
    cpu, (height, width) = Cpu(min(core_count(), MOST_THREADS)), color.shape[:2]
    result = np.empty((height, width, 3 if alpha is None else 4), np.uint8)
    colors = np.asarray(color, np.float32).reshape(height * width, 3)
    alphas = np.empty(0) if alpha is None else np.asarray(alpha, np.float32).reshape(height * width)
    memories = map(cpu.upload, (colors, alphas, _levels(), result))
    cpu.launch(display, DisplayJob(*memories, result.shape[2], exposure, CURVES[tonemap]), height * width)
    return result


@cache
def _levels() -> NDArray[np.uint8]:
    cpu, levels = Cpu(threads=1), np.empty(LAST_STEP + 1, np.uint8)
    cpu.launch(tabulate, DisplayJob(shown=cpu.upload(levels)), len(levels))
    return levels
