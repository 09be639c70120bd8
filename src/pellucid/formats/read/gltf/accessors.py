"""Typed arrays from a glTF file's bytes."""

from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray

from pellucid.errors import SceneError
from pellucid.formats.libraries import error_context
from pellucid.formats.read.gltf.document import Document
from pellucid.formats.read.gltf.schema import Accessor, Sparse, label, pick
from pellucid.scene.checks import LARGEST_VALUE
from pellucid.scene.frozen import frozen

COMPONENT_TYPES = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5124: "<i4", 5125: "<u4", 5126: "<f4"}
WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT2": 4, "MAT3": 9, "MAT4": 16}


def read_floats(
    document: Document, index: int, types: Collection[str], decoded: np.ndarray | None = None, *, mend: bool = False
) -> NDArray[np.float32]:
    """An accessor as finite floats, shape (count, width). It is a view of the file's bytes where it can be.

    `decoded` stands in for the stored values of a compressed primitive. With `mend`, NaN and infinity become 0.
    """
    accessor = pick(document.gltf.accessors, index, "accessor")
    key = index, mend, *types
    if decoded is None and key in document.arrays:
        return document.arrays[key]
    with error_context(label("accessor", index, accessor.name)):
        stored = _stored(document, accessor, types, decoded)
        values = np.ascontiguousarray(stored, np.float32)
        if accessor.normalized and stored.dtype.kind in "iu":
            values = np.maximum(values / np.float32(np.iinfo(stored.dtype).max), -1)
        if values.size and not -LARGEST_VALUE < values.min() <= values.max() < LARGEST_VALUE:
            sound = np.abs(values) < LARGEST_VALUE
            if not mend:
                raise SceneError(f"element {sound.all(axis=1).argmin()} is NaN, infinite or over {LARGEST_VALUE:g}")
            values = np.where(sound, values, np.float32(0))
    values = frozen(values)
    document.arrays[key] = values
    return values


def read_indices(
    document: Document, index: int, type: str, limit: int, decoded: np.ndarray | None = None
) -> NDArray[np.int32]:
    """An accessor as integers below `limit`, shape (count, width)."""
    accessor = pick(document.gltf.accessors, index, "accessor")
    with error_context(label("accessor", index, accessor.name)):
        stored = _stored(document, accessor, [type], decoded)
        if stored.dtype.kind not in "iu":
            raise SceneError("indices must be integers")
        _check_range(stored, limit)
    return stored.view(np.int32) if stored.dtype == np.uint32 else stored.astype(np.int32)


def _check_range(indices: np.ndarray, limit: int) -> None:
    for extreme in (indices.min(), indices.max()) if indices.size else ():
        if not 0 <= extreme < limit:
            raise SceneError(f"index {extreme} is out of range: there are {limit:,} items")


def _stored(document: Document, accessor: Accessor, types: Collection[str], decoded: np.ndarray | None) -> np.ndarray:
    if accessor.type not in types:
        raise SceneError(f"its type must be {' or '.join(types)}, not {accessor.type}")
    shape, dtype = (accessor.count, WIDTHS[accessor.type]), np.dtype(COMPONENT_TYPES[accessor.component_type])
    if decoded is not None:
        if decoded.shape[1:] != shape[1:]:
            raise SceneError(f"its compressed data is not {accessor.type}")
        document.budget.spend("it", 4 * decoded.size)
        return decoded
    if accessor.buffer_view is not None:
        values = _strided(document, accessor.buffer_view, accessor.byte_offset, shape, dtype)
    else:
        values = np.broadcast_to(np.zeros((), dtype), shape)
    document.budget.spend("it", 4 * values.size)
    return values if accessor.sparse is None else _substituted(document, values, accessor.sparse)


def _substituted(document: Document, values: np.ndarray, sparse: Sparse) -> np.ndarray:
    where, what = sparse.indices, sparse.values
    index_type = np.dtype(COMPONENT_TYPES[where.component_type])
    rows = _strided(document, where.buffer_view, where.byte_offset, (sparse.count, 1), index_type)[:, 0]
    _check_range(rows, len(values))
    changes = _strided(document, what.buffer_view, what.byte_offset, (sparse.count, values.shape[1]), values.dtype)
    values = values.copy()
    values[rows] = changes
    return values


def _strided(document: Document, view: int, offset: int, shape: tuple[int, int], dtype: np.dtype) -> np.ndarray:
    data, size = document.view(view), shape[1] * dtype.itemsize
    stride = document.gltf.buffer_views[view].byte_stride or size
    if not shape[0]:
        return np.empty(shape, dtype)
    if (end := offset + stride * (shape[0] - 1) + size) > len(data):
        raise SceneError(f"it ends at byte {end:,}, but buffer view {view} has only {len(data):,}")
    return np.ndarray(shape, dtype, data, offset, (stride, dtype.itemsize))
