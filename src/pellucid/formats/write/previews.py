"""Shows the label passes in colour."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pellucid.formats.passes import PASSES, Meaning
from pellucid.formats.write.tonemap import to_srgb

Floats = NDArray[np.floating]

NEAR_TO_FAR = np.array([(1.0, 0.96, 0.7), (0.98, 0.56, 0.2), (0.76, 0.2, 0.42), (0.3, 0.12, 0.55), (0.08, 0.08, 0.25)])
SURFACE_COLORS = np.array([(0, 0, 0), (0.55, 0.55, 0.55), (0.25, 0.75, 1.0), (1.0, 0.75, 0.2)])
GOLDEN_RATIO = 0.618034  # Hue steps of this fraction of a turn keep neighbouring ids far apart.
OUTLIER_PERCENT = 2  # The percentage at each end of a scale that is left out of it.
MIN_FLOW = 0.1  # Pixels. Flows are scaled to at least this, so that rounding does not show as motion.


def preview(name: str, values: NDArray[Any]) -> NDArray[np.uint8]:
    """A pass as an RGB picture, scaled to its own contents. Layers show the second surface, where there is one."""
    kind = PASSES[name]
    if kind.layered:
        first, second = values[..., 0], values[..., min(1, values.shape[-1] - 1)]
        values = np.where(np.isfinite(second) & (second > 0), second, first)
    if kind.meaning == "color":
        return to_srgb(values, None, 1.0, "none")
    return np.rint(255 * _COLOR_MAPS[kind.meaning](values).clip(0, 1)).astype(np.uint8)


def _normalized(values: Floats, is_known: NDArray[np.bool_]) -> Floats:
    """Maps the known values to 0..1 by percentiles, so that outliers do not flatten the rest."""
    if not is_known.any():
        return np.zeros_like(values)
    low, high = np.percentile(values[is_known], [OUTLIER_PERCENT, 100 - OUTLIER_PERCENT], axis=0)
    return (values - low) / np.maximum(high - low, 1e-4 * np.abs(high).max() + 1e-30)


def _distance_colors(values: Floats) -> Floats:
    is_hit = np.isfinite(values)
    farness = _normalized(-1 / np.where(is_hit, np.maximum(values, 1e-12), 1), is_hit)  # Inverse depth.
    stops = np.linspace(0, 1, len(NEAR_TO_FAR))
    return np.dstack([np.interp(farness, stops, channel) * is_hit for channel in NEAR_TO_FAR.T])


def _position_colors(values: Floats) -> Floats:
    is_hit = np.abs(values).max(axis=2) > 0
    return _normalized(values, is_hit) * is_hit[..., None]


def _hue_wheel(turn: Floats, saturation: Floats | float) -> Floats:
    hue = 0.5 + 0.5 * np.cos(2 * np.pi * (turn[..., None] - np.arange(3, dtype=turn.dtype) / 3))
    return 1 - np.asarray(saturation)[..., None] * (1 - hue)


def _id_colors(ids: NDArray[np.integer]) -> Floats:
    palette = _hue_wheel(np.arange(ids.max(initial=0) + 1) * GOLDEN_RATIO, 0.85).astype(np.float32)
    palette[0] = 0
    return palette.take(ids, axis=0, mode="clip")


def _flow_colors(values: Floats) -> Floats:
    """Hue is the direction, and white is no flow."""
    is_known = np.isfinite(values.sum(axis=2))
    x, y = np.moveaxis(np.where(is_known[..., None], values, 0), 2, 0)
    speed = np.hypot(x, y)
    fastest = np.percentile(np.append(speed[speed > MIN_FLOW], MIN_FLOW), 100 - OUTLIER_PERCENT)
    return _hue_wheel(np.arctan2(y, x) / (2 * np.pi), np.sqrt(np.minimum(speed / fastest, 1))) * is_known[..., None]


_COLOR_MAPS: dict[Meaning, Callable[[Any], Floats]] = {
    "distance": _distance_colors,
    "id": _id_colors,
    "surface": lambda kinds: SURFACE_COLORS[kinds],
    "normal": lambda normals: (0.5 + 0.5 * normals) * normals.any(axis=2, keepdims=True),
    "position": _position_colors,
    "flow": _flow_colors,
}
