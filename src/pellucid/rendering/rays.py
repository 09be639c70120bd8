"""Rays that the user gives in place of a camera."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pellucid.errors import SettingsError
from pellucid.rendering.packing.view import pack_rays
from pellucid.rendering.shot import Shot
from pellucid.scene.checks import LARGEST_VALUE

RAY_WIDTH = 2e-3  # Of the median range, as a pixel of a small picture is. Textures and stored light are this sharp.
WIDEST_SPACING = 0.02  # Of the median range. Rays whose hits lie further apart are no fan.
SPACED_PAIRS = 1000  # How many the spacing is judged from.
SHORTEST_DIRECTION = 1e-15  # Its square still fits in float32.


class Rays(NamedTuple):
    """Checked rays, in rows of three, which start about the kernel's origin. `shape` is how they were laid out."""

    origins: NDArray[np.float32]
    directions: NDArray[np.float32]
    shape: tuple[int, ...]

    @classmethod
    def of(cls, origins: ArrayLike, directions: ArrayLike, zero: NDArray[np.float64]) -> "Rays":
        """From arrays in the world, whose point `zero` is the kernel's origin."""
        starts, headings = _vectors("origins", origins), _vectors("directions", directions)
        try:
            shape = np.broadcast_shapes(starts.shape, headings.shape)
        except ValueError:
            raise SettingsError(f"origins {starts.shape} and directions {headings.shape} do not match") from None
        recentred = np.empty(shape, np.float32)
        with np.errstate(over="ignore"):
            for axis in range(3):  # NumPy is several times slower along rows of three.
                np.subtract(starts[..., axis], zero[axis], recentred[..., axis])
            headings = np.array(np.broadcast_to(headings, shape), np.float32, order="C").reshape(-1, 3)
        # The copies are checked, since the caller may still write to the originals.
        for what, array in ("origins", recentred), ("directions", headings):
            if not -LARGEST_VALUE < float(array.min()) <= float(array.max()) < LARGEST_VALUE:
                raise SettingsError(f"{what} must be finite, and smaller than {LARGEST_VALUE:g}")
        if (np.square(headings) @ np.ones(3, np.float32)).min() < SHORTEST_DIRECTION**2:
            raise SettingsError("directions must not be zero")
        return cls(recentred.reshape(-1, 3), headings, shape[:-1])


def shot_of_rays(shot: Shot, rays: Rays, ranges: NDArray[np.float32]) -> Shot:
    """The shot with a view for each ray. They need not be neighbours, so none is denoised or sampled by another."""
    width = _footprint(rays, ranges.reshape(-1))
    settings = replace(shot.settings, size=(1, 1), denoise=False, transparent=False, history=False)
    views = pack_rays(shot.packed, rays.origins, rays.directions, width)
    return replace(
        shot, views=views, settings=settings, preset=replace(shot.preset, adaptive=False, filters_photons=False)
    )


def _footprint(rays: Rays, ranges: NDArray[np.float32]) -> float:
    """How wide the rays are. Those of a dense fan are as wide as their spacing, so no caustic falls between them."""
    hits = np.flatnonzero(np.isfinite(ranges))
    if len(hits) < 2:
        return RAY_WIDTH * float(ranges[hits[0]] if len(hits) else 1)
    first = np.arange(0, len(hits) - 1, len(hits) // SPACED_PAIRS + 1)
    pairs = hits[[first, first + 1]]
    directions = rays.directions[pairs].astype(float)
    points = rays.origins[pairs] + directions * (ranges[pairs] / np.linalg.norm(directions, axis=2))[..., None]
    spacing, distance = np.median(np.linalg.norm(points[1] - points[0], axis=1)), np.median(ranges[hits])
    return float(max(RAY_WIDTH * distance, 0.6 * spacing * (spacing < WIDEST_SPACING * distance)))


def _vectors(what: str, values: ArrayLike) -> NDArray[Any]:
    try:
        array = np.asarray(values)
    except (TypeError, ValueError) as error:
        raise SettingsError(f"{what} must be an array of numbers: {error}") from None
    if array.dtype.kind not in "fiu" or array.shape[-1:] != (3,) or not array.size:
        raise SettingsError(f"{what} must be numbers of shape (..., 3), not {array.dtype} of shape {array.shape}")
    return array
