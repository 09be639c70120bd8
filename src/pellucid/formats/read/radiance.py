"""Radiance `.hdr` images: 8-bit RGB with a shared exponent (Ward, "Real Pixels", 1991). Pillow does not read them."""

import re
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pellucid.formats.read.limits import MemoryBudget

HEADER_END = re.compile(rb"\n\r?\n[-+][XY]\s*(\d+)\s*[-+][XY]\s*(\d+)[^\n]*\n")
ENCODED_WIDTHS = range(8, 2**15)  # Scanlines of any other width are never run-length encoded.
RUN = 128  # A code above this repeats one byte. Any other is a count of literal bytes.
SCALES = np.append(0, np.ldexp(1.0, np.arange(1, 256) - 136)).astype(np.float32)  # By exponent, where 0 is black.


def read_radiance(path: Path) -> NDArray[np.float32]:
    """Linear RGB, shape (height, width, 3), in the order that it is stored. Raises `ValueError` if it is damaged."""
    data = path.read_bytes()
    found = HEADER_END.search(data)
    if not found or b"FORMAT=32-bit_rle_rgbe" not in data[: found.start()]:
        raise ValueError("its header does not describe an RGBE image")
    height, width, at = int(found[1]), int(found[2]), found.end()
    MemoryBudget().spend_image("the image", width, height, 12)
    pixels = np.empty((height, width, 3), np.float32)
    for row in pixels:
        planes, at = _scanline(data, at, width)
        np.multiply(planes[:3], SCALES[planes[3]], out=row.T)
    return pixels


def _scanline(data: bytes, at: int, width: int) -> tuple[NDArray[np.uint8], int]:
    """The R, G, B and exponent of the scanline that starts at byte `at`, shape (4, width), and where it ends."""
    size, mark = 4 * width, data[at : at + 4]
    is_encoded = width in ENCODED_WIDTHS and mark[:2] == b"\2\2" and mark[2:3] < b"\x80"
    if not is_encoded:
        if at + size > len(data):
            raise ValueError("it is cut short")
        return np.frombuffer(data, np.uint8, size, at).reshape(width, 4).T, at + size
    planes, end, at = bytearray(), len(data), at + 4
    while len(planes) < size and at < end and (code := data[at]):
        if code > RUN:
            planes += data[at + 1 : at + 2] * (code - RUN)
            at += 2
        else:
            planes += data[at + 1 : at + 1 + code]
            at += 1 + code
    if len(planes) != size or int.from_bytes(mark[2:]) != width:
        raise ValueError("it is damaged or cut short")
    return np.frombuffer(planes, np.uint8).reshape(4, width), at
