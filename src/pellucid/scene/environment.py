"""The light that arrives from far away."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pellucid.errors import SceneError
from pellucid.scene.checks import Triple, frozen_array, store, triple
from pellucid.scene.frozen import Immutable


@dataclass(frozen=True, eq=False, repr=False)
class Environment(Immutable):
    """Linear radiance in an equirectangular image of shape (height, width, 3).

    Row 0 is straight up. The middle column lies along -Z, and +X is a quarter of the width to its right.
    """

    pixels: NDArray[np.float32]

    def __post_init__(self) -> None:
        pixels = frozen_array("environment pixels", self.pixels, (None, None, 3), np.float32)
        if not pixels.size or pixels.min() < 0:
            raise SceneError("environment pixels must not be empty or negative")
        store(self, pixels=pixels)

    def __repr__(self) -> str:
        return f"<Environment {self.pixels.shape[1]}×{self.pixels.shape[0]}>"

    @classmethod
    def uniform(cls, radiance: Triple | float) -> "Environment":
        """The same radiance from every direction."""
        return cls(np.array([[triple("env", radiance, 0)]], np.float32))
