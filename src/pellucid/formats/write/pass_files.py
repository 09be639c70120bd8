"""Single passes, in the formats that depth and flow tools read."""

import os
import struct
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from pellucid.errors import Notice, OutputError
from pellucid.formats.passes import PASSES

LARGEST_16_BIT = 2**16 - 1
UNKNOWN_FLOW = 1e10  # Middlebury's readers take anything over 1e9 as unknown.

Writer = Callable[[NDArray[Any], BinaryIO], None]


def write_pixels(pixels: NDArray[Any], file: BinaryIO) -> None:
    """A PNG of 8-bit colour, or of 16-bit grey."""
    from PIL import Image

    Image.fromarray(pixels).save(file, "PNG", compress_level=3)


def write_millimetres(metres: NDArray[Any], file: BinaryIO) -> None:
    """As depth cameras do, it has 0 where there is no reading."""
    millimetres = np.maximum(np.rint(metres.astype(np.float64) * 1000), 1)
    is_beyond = millimetres > LARGEST_16_BIT
    if np.isfinite(metres[is_beyond]).any():
        message = "a 16-bit PNG ends at 65.535 m, so farther surfaces were written as 0: .npz and .exr keep them"
        warnings.warn(message, Notice, stacklevel=2)
    write_pixels(np.where(is_beyond, 0, millimetres).astype(np.uint16), file)


def write_ids(ids: NDArray[Any], file: BinaryIO) -> None:
    if ids.max() > LARGEST_16_BIT:
        raise OSError(f"a 16-bit PNG cannot hold id {ids.max()}: use .npy")
    write_pixels(ids.astype(np.uint16), file)


def write_flo(flow: NDArray[Any], file: BinaryIO) -> None:
    """The format of the Middlebury benchmark."""
    file.write(struct.pack("<4sii", b"PIEH", flow.shape[1], flow.shape[0]))
    file.write(np.where(np.isfinite(flow), flow, UNKNOWN_FLOW).astype("<f4").tobytes())


def write_array(values: NDArray[Any], file: BinaryIO) -> None:
    np.save(file, values)


_OWN_FORMATS: dict[str, dict[str, Writer]] = {
    "distance": {".png": write_millimetres},
    "id": {".png": write_ids},
    "surface": {".png": write_ids},
    "flow": {".flo": write_flo},
}


def writers(name: str) -> dict[str, Writer]:
    """The formats that can hold a pass, by suffix. The first is the usual one."""
    kind = PASSES[name]
    return ({} if kind.layered else _OWN_FORMATS.get(kind.meaning, {})) | {".npy": write_array}


def default_suffix(name: str, largest_id: int) -> str:
    """The usual format for a pass of a scene with so many objects."""
    return ".npy" if PASSES[name].meaning == "id" and largest_id > LARGEST_16_BIT else next(iter(writers(name)))


def writer(name: str, path: str | os.PathLike[str]) -> Writer:
    """What writes a pass in the format that the suffix of `path` names."""
    choices, suffix = writers(name), Path(path).suffix.lower()
    if suffix not in choices:
        raise OutputError(f"cannot write {os.fspath(path)!r}: the pass {name} needs {' or '.join(choices)}")
    return choices[suffix]
