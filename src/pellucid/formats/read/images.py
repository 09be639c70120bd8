"""Decoding texture images."""

import io
import os
import threading
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from pellucid.errors import SceneError
from pellucid.formats.libraries import decoding, import_extra
from pellucid.formats.read.files import read_file
from pellucid.formats.read.limits import MemoryBudget
from pellucid.scene.frozen import frozen

Key = TypeVar("Key")
Pixels = NDArray[np.uint8]

KTX2_MAGIC = b"\xabKTX 20\xbb"
# Pillow knows many more, and runs other programs to read some of them.
PILLOW_FORMATS = ("PNG", "JPEG", "WEBP", "BMP", "GIF", "TIFF", "DDS", "PPM", "AVIF", "TGA")
_PILLOW_LIMIT_LOCK = threading.Lock()


def read_images(paths: Iterable[Path], budget: MemoryBudget) -> dict[Path, Pixels]:
    """`decode_images` for files. Each is read once."""
    names = {path: repr(path.name) for path in paths}
    return decode_images({path: (name, read_file(path, name)) for path, name in names.items()}, budget)


def decode_images(images: Mapping[Key, tuple[str, bytes | memoryview]], budget: MemoryBudget) -> dict[Key, Pixels]:
    """Decodes each (description, data) to read-only RGBA, in parallel."""
    if not images:
        return {}
    with _own_size_limit(), ThreadPoolExecutor(os.cpu_count()) as pool:
        tasks = {key: pool.submit(_decode, what, data, budget) for key, (what, data) in images.items()}
        try:
            return {key: task.result() for key, task in tasks.items()}
        finally:
            pool.shutdown(cancel_futures=True)  # After an error or Ctrl-C, the rest are not wanted.


@contextmanager
def _own_size_limit() -> Iterator[None]:
    """Pillow refuses 16K textures, so the budget's check stands in for its own."""
    from PIL import Image

    with _PILLOW_LIMIT_LOCK:
        limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
        try:
            yield
        finally:
            Image.MAX_IMAGE_PIXELS = limit


def _decode(what: str, data: bytes | memoryview, budget: MemoryBudget) -> Pixels:
    with decoding(what):
        pixels = (_decode_ktx2 if data[:8] == KTX2_MAGIC else _decode_with_pillow)(what, data, budget)
    return frozen(pixels)


def _decode_ktx2(what: str, data: bytes | memoryview, budget: MemoryBudget) -> Pixels:
    basisu = import_extra("opengl_basisu", "compressed", "Reading KTX2 textures")
    texture = basisu.open(bytes(data))
    budget.spend_image(what, texture.width, texture.height)
    return texture.transcode(basisu.Target.RGBA8).data


def _decode_with_pillow(what: str, data: bytes | memoryview, budget: MemoryBudget) -> Pixels:
    from PIL import Image, UnidentifiedImageError

    try:
        image: Image.Image = Image.open(io.BytesIO(data), formats=PILLOW_FORMATS)
    except UnidentifiedImageError:
        raise SceneError(f"{what} is damaged, or is not KTX2, {', '.join(PILLOW_FORMATS)}") from None
    budget.spend_image(what, *image.size)
    if image.mode.startswith("I"):  # Pillow would clip 16-bit grey to white, where it should scale it.
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    return np.asarray(image if image.mode == "RGBA" else image.convert("RGBA"))
