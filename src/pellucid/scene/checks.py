"""Checks that turn what users pass into plain, valid values. Kernels have no bounds checks, so they rely on these."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from pellucid.errors import SceneError
from pellucid.scene.frozen import frozen

Triple = tuple[float, float, float]

LARGEST_VALUE = 1e18  # Its square still fits in float32.
ROUNDED_ZERO = 1e-6  # What an exporter's rounding may leave in the last row of a transform.


def frozen_array(what: str, values: ArrayLike, shape: tuple[int | None, ...], dtype: DTypeLike | None) -> NDArray[Any]:
    """A frozen, finite array of this shape, where None is any length. Input that is not frozen is copied."""
    try:
        with np.errstate(over="ignore"):
            array = np.asarray(values, dtype)
    except (TypeError, ValueError, OverflowError) as error:
        raise SceneError(f"{what} must be an array of numbers: {error}") from None
    if array.dtype.hasobject:
        raise SceneError(f"{what} must be an array of numbers, not of objects")
    array = frozen(array)  # First, so that what is checked is what is kept.
    if array.shape != shape and (
        array.ndim != len(shape) or any(want not in (None, got) for want, got in zip(shape, array.shape, strict=True))
    ):
        wanted = ", ".join("N" if length is None else str(length) for length in shape)
        raise SceneError(f"{what} must have shape ({wanted}), not {array.shape}")
    if array.dtype.kind == "f" and array.size and not -LARGEST_VALUE < array.min() <= array.max() < LARGEST_VALUE:
        raise SceneError(f"{what} must be finite, and smaller than {LARGEST_VALUE:g}")
    return array


def frozen_transforms(what: str, values: ArrayLike, shape: tuple[int | None, ...] = (4, 4)) -> NDArray[np.float64]:
    """One 4×4 transform or many. One that was written for row vectors would silently lose its translation."""
    if type(values) is np.ndarray and values.shape == shape == (4, 4) and values.dtype == np.float64:
        matrix = frozen(values)
        numbers = matrix.ravel().tolist()  # NumPy's own checks take four times as long, for each object that moves.
        if math.hypot(*numbers) < LARGEST_VALUE and not any(numbers[12:15]):
            return matrix
    matrices = frozen_array(what, values, shape, np.float64)
    if ((np.abs(matrices[..., 3, :3]) > ROUNDED_ZERO).any(axis=-1) & ~matrices[..., :3, 3].any(axis=-1)).any():
        raise SceneError(f"{what} has its translation in the last row, not the last column: transpose it")
    return matrices


def finite_or_zero(values: NDArray[Any]) -> NDArray[Any]:
    """`values`, with 0 for those that `frozen_array` would refuse. Exporters write such normals and UVs."""
    return np.where(np.abs(values) < LARGEST_VALUE, values, 0)


def number(what: str, value: Any, low: float = -LARGEST_VALUE, high: float = LARGEST_VALUE) -> float:
    """`value` as a float from `low` to `high`."""
    try:
        result = float(value)
    except (TypeError, ValueError, OverflowError):
        result = math.nan
    if not low <= result <= high:
        bounds = f" from {low:g} to {high:g}" if high < LARGEST_VALUE else f" of at least {low:g}"
        raise SceneError(f"{what} must be a finite number{bounds if low > -LARGEST_VALUE else ''}, not {value!r}")
    return result


def triple(what: str, value: Any, low: float = -LARGEST_VALUE, high: float = LARGEST_VALUE) -> Triple:
    """Three numbers from `low` to `high`. One number stands for all three."""
    values = list(value) if np.iterable(value) and not isinstance(value, str) else [value] * 3
    if len(values) != 3:
        raise SceneError(f"{what} must be three numbers, not {value!r}")
    x, y, z = (number(what, each, low, high) for each in values)
    return x, y, z


def unit_vector(what: str, value: Any) -> Triple:
    """`value` scaled to length 1."""
    x, y, z = triple(what, value)
    length = math.hypot(x, y, z)
    if length == 0:
        raise SceneError(f"{what} must not be zero")
    return x / length, y / length, z / length


def store(instance: object, **fields: object) -> None:
    """Sets the checked fields of a frozen dataclass."""
    vars(instance).update(fields)
