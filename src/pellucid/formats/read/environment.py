"""Reading environment images."""

import os
from pathlib import Path

import numpy as np

from pellucid.errors import SceneError
from pellucid.formats.libraries import blamed_on, located
from pellucid.formats.read.files import check_file
from pellucid.formats.read.limits import Budget
from pellucid.scene.environment import Environment

MAGIC = {".hdr": b"#?", ".exr": b"v/1\x01"}
BRIGHTEST = 1e12  # Far above the sun's disc in any units, and far below overflow.


def names_environment_file(value: object) -> bool:
    """Whether an `env` setting is the name of an image, and not a built-in or a radiance."""
    return isinstance(value, str) and value.lower().endswith(tuple(MAGIC))


def load_environment(path: str | os.PathLike[str]) -> Environment:
    """Reads an equirectangular `.hdr` or `.exr` image."""
    path = Path(path)
    with located(repr(str(path))):
        if path.suffix.lower() not in MAGIC:
            raise SceneError(f"an environment must be {' or '.join(MAGIC)}")
        check_file(path)
        with blamed_on("the image"), path.open("rb") as file:
            # OpenImageIO would try every format that it knows, and some of those are not linear.
            if not file.read(4).startswith(MAGIC[path.suffix.lower()]):
                raise SceneError(f"it is not an {path.suffix.lower()} image")
            pixels = _read_pixels(path)
        # Lossy compression leaves negative values, and half floats overflow on the sun.
        if not 0 <= pixels.min() <= pixels.max() <= BRIGHTEST:
            if not (finite := np.isfinite(pixels)).all():
                pixels = np.nan_to_num(pixels, posinf=pixels.max(where=finite, initial=0))
            pixels = pixels.clip(0, BRIGHTEST)
        return Environment(pixels)


def _read_pixels(path: Path) -> np.ndarray:
    import OpenImageIO

    image = OpenImageIO.ImageInput.open(str(path))
    if image is None:
        raise ValueError(OpenImageIO.geterror())
    try:
        spec = image.spec()
        Budget().spend_image("the image", spec.width, spec.height, 4 * spec.nchannels)
        pixels = image.read_image(0, 0, 0, 3 if spec.nchannels >= 3 else 1, "float")
        if pixels is None:
            raise ValueError(image.geterror())
    finally:
        image.close()
    # The view is read-only, so `Environment` need not copy it.
    return np.broadcast_to(pixels, (spec.height, spec.width, 3))
