"""OpenEXR images."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pellucid.formats.read.limits import MemoryBudget

CHANNEL_ORDER = ("r", "red", "g", "green", "b", "blue", "y", "real", "imag", "a", "alpha", "ar", "ag", "ab", "z")


def read_exr(path: Path) -> NDArray[np.float32]:
    """The first part's colour, shape (height, width, 3), or its one grey channel, shape (height, width, 1)."""
    import OpenEXR

    with path.open("rb") as file:
        budget, headers = MemoryBudget(), [part.header for part in OpenEXR.File(file, header_only=True).parts]
        for header in headers:  # The library decodes every part.
            low, high = header["dataWindow"]
            width, height = (int(last) - int(first) + 1 for first, last in zip(low, high, strict=True))
            budget.spend_image("the image", width, height, 4 * len(header["channels"]))
            if header["type"] in (OpenEXR.deepscanline, OpenEXR.deeptile):
                raise ValueError("it is a deep image")
        file.seek(0)
        parts = OpenEXR.File(file, separate_channels=True).parts
    if len(parts) != len(headers):  # The library skips a part that it cannot decode.
        raise ValueError("it is damaged or cut short")
    channels = parts[0].channels
    if any((each.xSampling, each.ySampling) != (1, 1) for each in channels.values()):
        raise ValueError("it has subsampled channels: save it as RGB")
    names = _in_order(channels)
    return np.stack([channels[name].pixels for name in names[: 3 if len(names) >= 3 else 1]], axis=2, dtype=np.float32)


def _in_order(names: Iterable[str]) -> list[str]:
    """By layer, the unnamed one first, and within a layer as R, G, B or as X, Y, Z. The file sorts them by name."""
    lowered = {name.lower() for name in names}

    def rank(name: str) -> tuple[str, int, str]:
        layer, dot, channel = name.rpartition(".")
        order = ("x", "y", "z") if f"{layer}{dot}x".lower() in lowered else CHANNEL_ORDER
        return layer, order.index(channel.lower()) if channel.lower() in order else len(order), channel

    return sorted(names, key=rank)
