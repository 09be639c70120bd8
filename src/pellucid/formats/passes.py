"""The label passes: what each one holds."""

from typing import Any, Literal, NamedTuple

import numpy as np

Meaning = Literal["distance", "id", "surface", "normal", "position", "color", "flow"]


class Pass(NamedTuple):
    """A kind of label. A `layered` one has a value for each surface along the ray."""

    meaning: Meaning
    layered: bool = False

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(np.int32 if self.meaning in ("id", "surface") else np.float32)

    @property
    def channels(self) -> str:
        """A letter for each number of one value, as EXR files name them."""
        return {"distance": "Z", "normal": "XYZ", "position": "XYZ", "color": "RGB", "flow": "XY"}.get(
            self.meaning, "V"
        )

    def shape(self, layer_count: int) -> tuple[int, ...]:
        """Of what one ray gives."""
        return (layer_count,) if self.layered else (len(self.channels),) if len(self.channels) > 1 else ()


PASSES = {
    "depth": Pass("distance"),
    "range": Pass("distance"),
    "normal": Pass("normal"),
    "position": Pass("position"),
    "object_position": Pass("position"),
    "albedo": Pass("color"),
    "id": Pass("id"),
    "surface": Pass("surface"),
    "layers": Pass("distance", layered=True),
    "layer_ids": Pass("id", layered=True),
    "opaque_depth": Pass("distance"),
    "seen_id": Pass("id"),
    "seen_position": Pass("position"),
    "seen_normal": Pass("normal"),
    "seen_range": Pass("distance"),
    "seen_weight": Pass("color"),
    "refractive_flow": Pass("flow"),
    "motion": Pass("flow"),
}
