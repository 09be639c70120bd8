"""The built-in environment: a photographer's studio."""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pellucid.scene.checks import Triple
from pellucid.scene.environment import Environment

WIDTH, HEIGHT = 512, 256

# The walls' radiance by elevation in degrees. A dim ceiling gives glass dark edges to go with its highlights.
WALL_ELEVATIONS = (-90, -45, -15, 5, 30, 60, 90)
WALL_RADIANCES = (0.16, 0.24, 0.34, 0.36, 0.2, 0.12, 0.1)
WALL_TINT = (0.96, 0.99, 1.05)


class Panel(NamedTuple):
    """A patch of light, in degrees. Azimuth runs from -Z, behind the subject, towards +X."""

    azimuth: float
    elevation: float
    width: float
    height: float
    blur: float
    radiance: Triple


PANELS = (
    Panel(-125, 42, 36, 28, 4, (11.0, 10.5, 9.8)),  # The key, high on the camera's left.
    Panel(115, 24, 14, 44, 3, (3.6, 3.8, 4.2)),  # A tall fill on its right.
    Panel(40, 52, 40, 14, 3, (5.0, 5.0, 5.0)),  # A rim light behind the subject.
    Panel(-15, -8, 80, 40, 70, (0.16, 0.16, 0.16)),  # A glow on the backdrop.
)


@cache
def studio() -> Environment:
    """Three soft boxes in a grey room, which light a white surface to about 1."""
    azimuths = (np.arange(WIDTH) + 0.5) * 360 / WIDTH - 180
    elevations = 90 - (np.arange(HEIGHT) + 0.5) * 180 / HEIGHT
    # Every layer is a column times a row, so one matrix product paints them all.
    columns = [np.interp(elevations, WALL_ELEVATIONS, WALL_RADIANCES)]
    rows = [np.tile(WALL_TINT, WIDTH)]
    for panel in PANELS:
        columns.append(_band(elevations - panel.elevation, panel.height, panel.blur))
        across = _band((azimuths - panel.azimuth + 180) % 360 - 180, panel.width, panel.blur)
        rows.append(np.outer(across, panel.radiance).ravel())
    pixels = np.array(columns, np.float32).T @ np.array(rows, np.float32)
    return Environment(pixels.reshape(HEIGHT, WIDTH, 3))


def _band(offsets: NDArray[np.floating], width: float, blur: float) -> NDArray[np.float64]:
    """1 within `width`, easing to 0 over `blur`."""
    inside = np.clip((width / 2 - np.abs(offsets)) / blur + 0.5, 0, 1)
    return inside * inside * (3 - 2 * inside)
