"""A ray tree, drawn over a picture of its scene."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pellucid.rendering.frame import Frame
from pellucid.rendering.inspector.ray_tree import RayKind, RayTree
from pellucid.scene.camera import Camera
from pellucid.scene.placement import placement

COLORS: dict[RayKind, str] = {
    "camera": "#ffffff",
    "straight": "#ffffff",
    "dispersed": "#ffffff",
    "reflected": "#ff9f43",
    "refracted": "#35d0ff",
    "scattered": "#c58cff",
    "shadow": "#f7ef5a",
}
LOOSE_END = 0.3  # Of the tree's size: how much is drawn of a ray that hits nothing.
THINNEST, THICKEST = 0.9, 3.2  # Pixels, in a picture 540 high.
FAINTEST = 0.3
SHADOW_WEIGHT = 0.02  # Shadow rays are drawn as if they were this heavy.
HEAVY = 0.1  # Lighter rays may leave a side view.
SIDE_TURN, SIDE_RISE = 32.0, 12.0  # Degrees. Further round, a wall or the back of a mirror is often in the way.
SIDE_MARGIN = 1.3
SUPERSAMPLING = 3
VEIL = 0.65  # The picture is dimmed to this, so that the rays stand out.


class Stroke(NamedTuple):
    """A ray as a line in a picture, in pixels from its top left corner."""

    start: tuple[float, float]
    end: tuple[float, float]
    color: str
    width: float
    opacity: float


def ray_strokes(tree: RayTree, camera: Camera, size: tuple[int, int]) -> list[Stroke]:
    """The lines that show a tree to this camera, the faintest first."""
    hits = np.array([ray.hit.point for ray in tree.rays if ray.hit] or [tree.rays[0].origin])
    first = tree.rays[0].hit
    reach = LOOSE_END * max(float(np.linalg.norm(np.ptp(hits, axis=0))), 0.3 * first.distance if first else 10.0)
    ends = np.array(
        [(x.origin, x.hit.point if x.hit else np.add(x.origin, np.multiply(x.direction, reach))) for x in tree.rays]
    )
    strokes = []
    for ray, local in zip(tree.rays, (ends - camera.eye) @ camera.transform[:3, :3], strict=True):
        if (line := _projected(local, camera, size, nearest=0.01 * reach)) is not None:
            strength = (SHADOW_WEIGHT if ray.kind == "shadow" else min(sum(ray.weight) / 3, 1)) ** 0.5
            width = (THINNEST + (THICKEST - THINNEST) * strength) * size[1] / 540
            start, end = map(tuple, line.tolist())
            strokes.append(Stroke(start, end, COLORS[ray.kind], width, FAINTEST + (1 - FAINTEST) * strength))
    return sorted(strokes, key=lambda stroke: stroke.width)


def side_view(tree: RayTree, camera: Camera) -> Camera:
    """A view of a tree from beside `camera`, which took its picture and so sees its first ray as a dot."""
    # Where rays end is often far off, so the view closes in on the surfaces that send them on.
    forks = {0, *(x.parent or 0 for x in tree.rays if x.kind != "shadow" and max(x.weight) >= HEAVY)}
    points = np.array([hit.point for index in forks if (hit := tree.rays[index].hit)])
    if not len(points):
        return camera
    centre = (points.min(axis=0) + points.max(axis=0)) / 2
    back = camera.eye - centre
    turn = -SIDE_TURN if back @ camera.transform[:3, 0] > 0 else SIDE_TURN  # Towards the middle of the picture.
    axes = placement(rotation=(0, turn, 0))[:3, :3] @ Camera.look_at(camera.eye, centre).transform[:3, :3]
    distance = float(np.linalg.norm(back))
    eye = centre + axes @ placement(rotation=(-SIDE_RISE, 0, 0))[:3, 2] * distance
    fov = math.degrees(2 * math.atan(SIDE_MARGIN * np.linalg.norm(points - centre, axis=1).max() / distance))
    return Camera.look_at(eye, centre, fov=float(np.clip(fov, camera.fov * 0.6, max(camera.fov, 70))))


def draw_rays(tree: RayTree, frame: Frame, camera: Camera) -> Frame:
    """A copy of `frame`, which `camera` took, with the tree drawn over it. Heavier rays are thicker."""
    from PIL import Image, ImageColor, ImageDraw

    height, width = frame.color.shape[:2]
    size = width * SUPERSAMPLING, height * SUPERSAMPLING
    canvas = Image.fromarray((frame.to_srgb()[..., :3] * VEIL).astype(np.uint8)).resize(size, Image.Resampling.NEAREST)
    pen = ImageDraw.Draw(canvas, "RGBA")
    for stroke in ray_strokes(tree, camera, size):
        color = (*ImageColor.getrgb(stroke.color), round(255 * stroke.opacity))
        pen.line([stroke.start, stroke.end], color, math.ceil(stroke.width))
    linear = ((np.asarray(canvas.reduce(SUPERSAMPLING)) / 255) ** 2.2).astype(np.float32)
    return replace(frame, color=linear, alpha=None, exposure=1.0, tonemap="none")


def _projected(
    ends: NDArray[np.float64], camera: Camera, size: tuple[int, int], nearest: float
) -> NDArray[np.float64] | None:
    """The pixels of a line's two ends, given in the camera's space, as far as it lies in front of the camera."""
    depths = -ends[:, 2]
    if depths.max() <= nearest:
        return None
    if depths.min() < nearest:
        ends[depths.argmin()] = ends[0] + (ends[1] - ends[0]) * (nearest - depths[0]) / (depths[1] - depths[0])
    heights = camera.ortho_height or -ends[:, 2:] * 2 * math.tan(math.radians(camera.fov) / 2)
    return np.add(camera.shift, 0.5) * size + ends[:, :2] * (camera.stretch, -1) * size[1] / heights
