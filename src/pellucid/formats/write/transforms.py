"""Cameras out, as the `transforms.json` that nerfstudio, Instant NGP and Gaussian splatting read."""

import json
import math
import os
from collections.abc import Sequence
from pathlib import Path, PurePath
from typing import Any

from pellucid.errors import OutputError
from pellucid.formats.write.drafts import write_files
from pellucid.scene.camera import Camera

Name = str | os.PathLike[str]


def save_transforms(
    path: Name, cameras: Sequence[Camera], size: tuple[int, int], files: Sequence[Name], depths: Sequence[Name] = ()
) -> None:
    """Writes the cameras of pictures of this size.

    `files` has the picture of each, and `depths` may have its 16-bit depth PNG. Both are relative to `path`'s folder.
    """
    if len(files) != len(cameras) or len(depths) not in (0, len(cameras)):
        raise OutputError(f"cannot write {os.fspath(path)!r}: it needs one file for each of {len(cameras)} cameras")
    lenses = [_lens(each, size) for each in cameras]
    is_shared = bool(lenses) and all(each == lenses[0] for each in lenses)
    frames = [
        {"file_path": PurePath(file).as_posix(), "transform_matrix": camera.transform.tolist()}
        | ({} if is_shared else lens)
        for file, camera, lens in zip(files, cameras, lenses, strict=True)
    ]
    for frame, depth in zip(frames, depths, strict=False):
        frame["depth_file_path"] = PurePath(depth).as_posix()
    document = {"camera_model": "OPENCV", **(lenses[0] if is_shared else {}), "frames": frames}
    write_files({Path(path): lambda file: file.write(json.dumps(document).encode())})


def _lens(camera: Camera, size: tuple[int, int]) -> dict[str, Any]:
    (fx, _, cx), (_, fy, cy), _ = camera.intrinsics(size).tolist()
    width, height = map(int, size)
    # These tools measure from the picture's corner, and OpenCV from the centre of the first pixel.
    lens = {"fl_x": fx, "fl_y": fy, "cx": cx + 0.5, "cy": cy + 0.5, "w": width, "h": height}
    return lens | {"camera_angle_x": 2 * math.atan(width / 2 / fx)}
