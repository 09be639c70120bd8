"""Reading environment images."""

import os
from pathlib import Path

import numpy as np

from pellucid.errors import SceneError
from pellucid.formats.libraries import decoding, error_context
from pellucid.formats.read.exr import read_exr
from pellucid.formats.read.files import check_file
from pellucid.formats.read.radiance import read_radiance
from pellucid.scene.environment import Environment

FORMATS = {".hdr": (b"#?", read_radiance), ".exr": (b"v/1\x01", read_exr)}  # The magic number and the reader.
BRIGHTEST = 1e12  # Far above the sun's disc in any units, and far below overflow.


def names_environment_file(value: object) -> bool:
    """Whether an `env` setting is the name of an image, and not a built-in or a radiance."""
    return isinstance(value, str) and value.lower().endswith(tuple(FORMATS))


def load_environment(path: str | os.PathLike[str]) -> Environment:
    """Reads an equirectangular `.hdr` or `.exr` image."""
    path = Path(path)
    with error_context(repr(str(path))):
        if path.suffix.lower() not in FORMATS:
            raise SceneError(f"an environment must be {' or '.join(FORMATS)}")
        check_file(path)
        magic, read = FORMATS[path.suffix.lower()]
        with decoding("the image"):
            with path.open("rb") as file:
                if file.read(len(magic)) != magic:
                    raise SceneError(f"it is not an {path.suffix.lower()} image")
            pixels = read(path)
        # Lossy compression leaves negative values, and half floats overflow on the sun.
        if not 0 <= pixels.min() <= pixels.max() <= BRIGHTEST:
            if not (finite := np.isfinite(pixels)).all():
                pixels = np.nan_to_num(pixels, posinf=pixels.max(where=finite, initial=0))
            pixels = pixels.clip(0, BRIGHTEST)
        return Environment(np.broadcast_to(pixels, (*pixels.shape[:2], 3)))
