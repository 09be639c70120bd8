"""Cameras."""

import math
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pellucid.errors import SceneError
from pellucid.scene.checks import frozen_array, frozen_transforms, number, store, triple, unit_vector
from pellucid.scene.frozen import Immutable, frozen

OPENCV_AXES = np.diag([1.0, -1.0, -1.0, 1.0])  # OpenCV's camera looks down +Z, with +Y down.
RIGID_TOLERANCE = 1e-3  # Rotations that were printed with four digits still pass.


def camera_transforms(values: ArrayLike, shape: tuple[int | None, ...] = (4, 4)) -> NDArray[np.float64]:
    """One checked transform or many, read-only and without their scale."""
    transforms = frozen_transforms("camera transform", values, shape).copy()
    axes = transforms[..., :3, :3]
    lengths = np.linalg.norm(axes, axis=-2, keepdims=True)
    if not (np.abs(np.linalg.det(axes)) > 1e-6 * lengths.prod(axis=(-2, -1))).all():
        raise SceneError("camera transform must not flatten space")
    axes /= lengths
    return frozen(transforms)


@dataclass(frozen=True, eq=False)
class Camera(Immutable):
    """A view down the -Z axis of `transform`, with +Y up. The picture's size sets its width.

    Attributes:
        transform: 4×4, from camera to world. Its scale is ignored, as in glTF.
        fov: The vertical field of view, in degrees.
        ortho_height: Above 0 the camera is orthographic, and sees this many metres from top to bottom.
        near: Camera rays start this far along the axis.
        shift: How far right and down from the picture's middle the axis lies, as shares of its width and height.
        stretch: The horizontal focal length over the vertical one.
    """

    transform: NDArray[np.float64] = field(default_factory=lambda: np.eye(4))
    _: KW_ONLY
    fov: float = 40.0
    ortho_height: float = 0.0
    near: float = 0.0
    shift: tuple[float, float] = (0.0, 0.0)
    stretch: float = 1.0
    name: str = ""

    def __post_init__(self) -> None:
        store(self, transform=camera_transforms(self.transform), fov=number("camera fov", self.fov, 1e-6, 179.9))
        store(self, shift=tuple(frozen_array("camera shift", self.shift, (2,), np.float64).tolist()))
        store(self, stretch=number("camera stretch", self.stretch, 1e-3, 1e3))
        store(self, ortho_height=number("camera ortho_height", self.ortho_height, 0))
        store(self, near=number("camera near", self.near, 0))

    @classmethod
    def look_at(cls, eye: ArrayLike, target: ArrayLike, up: ArrayLike = (0, 1, 0), **lens: Any) -> "Camera":
        """A camera at `eye` that faces `target`. Other keywords are the class's own."""
        position = np.array(triple("eye", eye))
        back = np.array(unit_vector("the distance from eye to target", position - triple("target", target)))
        right = np.cross(unit_vector("up", up), back)
        if np.linalg.norm(right) < 1e-9:  # Looking along `up`, where any roll will do.
            right = np.cross(back, (0, 0, 1) if abs(back[2]) < 0.9 else (0, 1, 0))
        transform = np.eye(4)
        transform[:3] = np.column_stack([right, np.cross(back, right), back, position])
        return cls(transform, **lens)

    @classmethod
    def from_opencv(
        cls,
        intrinsics: ArrayLike,
        size: tuple[int, int],
        *,
        world_to_camera: ArrayLike | None = None,
        camera_to_world: ArrayLike | None = None,
        **lens: Any,
    ) -> "Camera":
        """A camera from OpenCV's 3×3 matrix for pictures of `size`, and one pose: 4×4 or 3×4, in OpenCV's axes.

        As in OpenCV, the centre of the top left pixel is (0, 0). `[R | t]` of `solvePnP` is `world_to_camera`.
        """
        matrix = frozen_array("intrinsics", intrinsics, (3, 3), np.float64)
        width, height = frozen_array("size", size, (2,), np.float64)
        (fx, skew, cx), (zero, fy, cy), last = matrix.tolist()
        if min(fx, fy) <= 0 or skew or zero or last != [0, 0, 1]:
            raise SceneError("intrinsics must be [[fx, 0, cx], [0, fy, cy], [0, 0, 1]], with fx and fy above 0")
        if min(width, height) < 1:
            raise SceneError(f"size must be a width and a height in pixels, not {size!r}")
        pose: NDArray[Any]
        if world_to_camera is None:
            pose = np.eye(4) if camera_to_world is None else _rigid("camera_to_world", camera_to_world)
        elif camera_to_world is None:
            pose = np.linalg.inv(_rigid("world_to_camera", world_to_camera))
        else:
            raise SceneError("give either world_to_camera or camera_to_world, not both")
        shift = (cx + 0.5) / width - 0.5, (cy + 0.5) / height - 0.5
        fov = math.degrees(2 * math.atan(height / 2 / fy))
        return cls(pose @ OPENCV_AXES, fov=fov, shift=shift, stretch=fx / fy, **lens)

    def intrinsics(self, size: tuple[int, int]) -> NDArray[np.float64]:
        """OpenCV's 3×3 matrix for pictures of this width and height."""
        if self.ortho_height:
            raise SceneError("an orthographic camera has no focal length")
        focal = size[1] / 2 / math.tan(math.radians(self.fov) / 2)
        cx, cy = np.add(self.shift, 0.5) * size - 0.5
        return np.array([(focal * self.stretch, 0, cx), (0, focal, cy), (0, 0, 1)])

    @property
    def world_to_camera(self) -> NDArray[np.float64]:
        """OpenCV's 4×4 extrinsic matrix."""
        return np.linalg.inv(self.transform @ OPENCV_AXES).astype(np.float64)

    def stereo(self, baseline: float) -> tuple["Camera", "Camera"]:
        """A rectified pair: this camera as the left one, and a parallel one `baseline` metres to its right."""
        transform = self.transform.copy()
        transform[:3, 3] += transform[:3, 0] * number("baseline", baseline, 0)
        return self, replace(self, transform=transform)

    @property
    def eye(self) -> NDArray[np.float64]:
        """Where the camera is."""
        return self.transform[:3, 3]

    @property
    def forward(self) -> NDArray[np.float64]:
        """The unit vector along which it looks."""
        return -self.transform[:3, 2]


def _rigid(what: str, values: ArrayLike) -> NDArray[np.float64]:
    rows = frozen_array(what, values, (None, 4), np.float64)
    pose = np.vstack([rows, (0, 0, 0, 1)]) if len(rows) == 3 else rows
    turn = pose[:3, :3]
    if len(pose) != 4 or pose[3].tolist() != [0, 0, 0, 1]:
        raise SceneError(f"{what} must be 3×4, or 4×4 with a last row of 0, 0, 0, 1")
    if np.abs(turn @ turn.T - np.eye(3)).max() > RIGID_TOLERANCE or np.linalg.det(turn) < 0:
        raise SceneError(f"{what} must be a rotation and a translation, with no scale or reflection")
    return pose
