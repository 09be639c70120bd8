"""Images on surfaces."""

from dataclasses import KW_ONLY, dataclass
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

from pellucid.errors import SceneError
from pellucid.scene.checks import frozen_array, number, store
from pellucid.scene.frozen import Immutable, frozen

Wrap = Literal["repeat", "clamp", "mirror"]


@dataclass(frozen=True, eq=False, repr=False)
class Texture(Immutable):
    """An 8-bit image and the way it lies on a surface. Its use decides its encoding: colours are sRGB, data is linear.

    Attributes:
        pixels: (height, width, 3 or 4) uint8, row 0 at the top. A texture made from another's pixels shares them.
        uv_set: 0 for a mesh's `uvs`, 1 for its `uvs2`.
        wrap: What lies beyond the image, along u and along v.
        nearest: Show magnified texels as squares.
        offset, rotation, scale: As in KHR_texture_transform, but the rotation is in degrees.
    """

    pixels: NDArray[np.uint8]
    _: KW_ONLY
    uv_set: int = 0
    wrap: tuple[Wrap, Wrap] = ("repeat", "repeat")
    nearest: bool = False
    offset: tuple[float, float] = (0.0, 0.0)
    rotation: float = 0.0
    scale: tuple[float, float] = (1.0, 1.0)

    def __post_init__(self) -> None:
        pixels = frozen_array("texture pixels", self.pixels, (None, None, None), None)
        if pixels.dtype != np.uint8 or pixels.shape[2] not in (3, 4) or not pixels.size:
            raise SceneError(f"texture pixels must be uint8 RGB or RGBA, not {pixels.dtype} of shape {pixels.shape}")
        if pixels.shape[2] == 3:
            pixels = frozen(np.pad(pixels, ((0, 0), (0, 0), (0, 1)), constant_values=255))
        if self.uv_set not in (0, 1):
            raise SceneError(f"texture uv_set must be 0 or 1, not {self.uv_set!r}")
        if len(self.wrap) != 2 or not set(self.wrap) <= set(get_args(Wrap)):
            raise SceneError(f"texture wrap must be two of {get_args(Wrap)}, not {self.wrap!r}")
        store(self, uv_set=int(self.uv_set), wrap=tuple(self.wrap), nearest=bool(self.nearest))
        store(self, pixels=pixels, rotation=number("texture rotation", self.rotation))
        for name in "offset", "scale":
            store(self, **{name: tuple(frozen_array(f"texture {name}", getattr(self, name), (2,), float).tolist())})

    def __repr__(self) -> str:
        return f"<Texture {self.pixels.shape[1]}×{self.pixels.shape[0]}>"
