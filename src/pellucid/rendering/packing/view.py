"""Packs cameras and rays as views."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pellucid.errors import SettingsError
from pellucid.kernel.film.view import View
from pellucid.rendering.packing.world import PackedWorld
from pellucid.scene.camera import Camera, camera_transforms
from pellucid.scene.transforms import Floats

Cameras: TypeAlias = Sequence[Camera] | ArrayLike


@dataclass(frozen=True, eq=False)
class CameraTable(Sequence[Camera]):
    """Many cameras, with their transforms in one array. `lenses` has a camera for each, or one for them all."""

    transforms: Floats
    lenses: Sequence[Camera]

    @classmethod
    def of(cls, given: Cameras | Camera, lens: Camera | None = None) -> "CameraTable":
        """From cameras, or from an array of their transforms with the one `lens` that they share."""
        listed: Any = [given] if isinstance(given, Camera) else given
        if not hasattr(listed, "__len__") or getattr(listed, "ndim", 1) == 0 or not len(listed):
            raise SettingsError(f"cameras must be a list of Cameras or an array of 4×4 transforms, not {given!r}")
        if all(isinstance(each, Camera) for each in listed):
            return cls(np.array([each.transform for each in listed]), tuple(listed))
        return cls(camera_transforms(listed, (None, 4, 4)), (lens or Camera(),))

    def __len__(self) -> int:
        return len(self.transforms)

    def __getitem__(self, index: Any) -> Any:
        if len(self.lenses) == len(self) and (self.lenses[index].transform == self.transforms[index]).all():
            return self.lenses[index]
        return replace(self.lenses[0], transform=self.transforms[index])


def pack_views(
    world: PackedWorld, cameras: CameraTable, size: tuple[int, int], aperture: float, focus: ArrayLike
) -> NDArray[Any]:
    """A table of `View` for pictures of this size, about the world's origin."""
    width, height = size
    right, up, back, eye = cameras.transforms[:, :3].transpose(2, 0, 1)
    lenses = np.array([(x.fov, x.ortho_height, x.near, x.stretch, *x.shift) for x in cameras.lenses])
    fov, ortho_height, near, stretch, shift_x, shift_y = lenses.T[..., None]
    is_orthographic = ortho_height > 0
    pixel = np.where(is_orthographic, ortho_height, 2 * np.tan(np.radians(fov) / 2)) / height
    across, down, eye = right * (pixel / stretch), up * -pixel, eye - world.geometry.origin
    to_middle = across * (width * -shift_x) + down * (height * -shift_y)
    half_sides = across * (width / 2), down * (height / 2)
    scale = np.where(is_orthographic, 1, near)
    start, reach = eye - back * near + to_middle * scale, sum(map(np.abs, half_sides)) * scale + aperture

    views = np.zeros(len(cameras), View.dtype)
    views["eye"], views["forward"], views["corner"] = eye, -back, to_middle - sum(half_sides)
    views["right"], views["down"], views["near"] = across, down, near[:, 0]
    views["width"], views["spread"] = (pixel * is_orthographic)[:, 0], (pixel * ~is_orthographic)[:, 0]
    views["aperture"], views["focus"] = aperture, focus
    views["enclosed"] = world.parts.may_enclose(np.stack([start - reach, start + reach], axis=1))
    return views


def pack_rays(world: PackedWorld, origins: NDArray[Any], directions: NDArray[Any], width: float) -> NDArray[Any]:
    """A table of `View` in which each ray, about the world's origin, is an orthographic picture of one pixel."""
    views = np.zeros(len(origins), View.dtype)
    views["eye"], views["forward"], views["width"], views["focus"] = origins, directions, width, 1
    views["enclosed"] = world.parts.may_enclose(np.broadcast_to(origins[:, None], (len(origins), 2, 3)))
    return views
