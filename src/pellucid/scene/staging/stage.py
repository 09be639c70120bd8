"""A floor and two mirrors, sized to fit any model."""

from functools import cache
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from pellucid.scene import shapes
from pellucid.scene.material import Material
from pellucid.scene.object import Object
from pellucid.scene.placement import placement
from pellucid.scene.scene import Scene
from pellucid.scene.staging.subject import Subject
from pellucid.scene.texture import Texture

StageKind = Literal["none", "floor", "mirrors"]

# The range of good viewing heights, in degrees. From lower down the floor hardly shows; from higher up, the mirrors.
ELEVATIONS = {"none": (0, 90), "floor": (12, 90), "mirrors": (12, 22)}
MIRROR_TURN = 36.0  # Degrees by which each mirror turns in from facing the viewer.

# In units of the model's size.
FLOOR_WIDTH = 40.0
FLOOR_GAP = 2e-4  # Keeps the floor from coinciding with a model's own base.
TILE_WIDTH = 0.25
TILE_FADE_DISTANCE = 2.5
FRAME_WIDTH = 0.018
MIRROR_CLEARANCE = 0.2  # Between the model and a mirror.
MIRROR_MARGIN = 0.1  # Around the model's image.
VIEWING_DISTANCES = (2.5, 12.0)  # The mirrors show the whole model from anywhere between these.

TILE_MEAN, TILE_SWING = (198, 198, 196), (26, 21, 15)  # sRGB: ivory and slate.

MIRROR = Material.mirror(name="stage mirror", base_color=(0.92, 0.95, 0.95), double_sided=False)
FRAME = Material.matte((0.05, 0.035, 0.025), name="stage frame")


def stage_objects(scene: Scene, kind: StageKind) -> list[Object]:
    """The objects to add to `scene` to set it on a stage. The scene is not changed."""
    if kind == "none":
        return []
    subject = Subject.of(scene)
    objects = [_floor(subject)]
    if kind == "mirrors":
        for name, wall in zip(("stage left mirror", "stage right mirror"), _walls(subject), strict=True):
            objects += _framed_mirror(name, wall, *_mirror_extent(subject, wall), FRAME_WIDTH * subject.size.max())
    return objects


def is_stage(placed: Object) -> bool:
    """Whether `stage_objects` made it."""
    material = placed.materials[0]
    return material.name.startswith("stage") and any(material is each for each in (MIRROR, FRAME, _floor_material()))


def viewing_axes(subject: Subject, kind: StageKind) -> NDArray[np.float64]:
    """Columns that point right, up and back for the best view of the subject on this stage."""
    return subject.axes(float(np.clip(subject.elevation, *ELEVATIONS[kind])))


def points_to_show(subject: Subject, kind: StageKind) -> NDArray[np.float64]:
    """The subject's (3, N) points, with their images in the stage's mirrors."""
    points = [subject.points]
    for wall in _walls(subject) if kind == "mirrors" else ():
        normal, foot = wall[:3, 2:3], wall[:3, 3:]
        points.append(subject.points - 2 * normal * (normal.T @ (subject.points - foot)))
    return np.hstack(points)


def _floor_centre(subject: Subject) -> NDArray[np.float64]:
    return subject.centre - (0, subject.size[1] / 2 + FLOOR_GAP * subject.size.max(), 0)


@cache
def _floor_material() -> Material:
    return Material.matte(1.0, name="stage floor", base_color_texture=_tiles(), double_sided=False)


def _floor(subject: Subject) -> Object:
    width = FLOOR_WIDTH * subject.size.max()
    transform = placement(_floor_centre(subject), rotation=(0, subject.azimuth + 45, 0))
    return Object(shapes.plane(width, width), _floor_material(), transform, "stage floor")


@cache
def _tiles() -> Texture:
    """A texel for each tile. Their straight edges show how glass bends the view, and they fade to a calm distance."""
    count = round(FLOOR_WIDTH / TILE_WIDTH)
    rows, columns = np.indices((count, count))
    distance = np.hypot(rows - (count - 1) / 2, columns - (count - 1) / 2) * TILE_WIDTH
    contrast = (-1) ** (rows + columns) * np.exp(-((distance / TILE_FADE_DISTANCE) ** 2))
    return Texture(np.rint(TILE_MEAN + contrast[..., None] * TILE_SWING).astype(np.uint8), nearest=True)


def _walls(subject: Subject) -> list[NDArray[np.float64]]:
    """The planes of the left and the right mirror, as transforms that face +Z. They start where the planes meet."""
    foot = _floor_centre(subject)
    across, _, towards = subject.axes().T @ (subject.points - foot[:, None])
    sine, cosine = np.sin(np.radians(MIRROR_TURN)), np.cos(np.radians(MIRROR_TURN))
    # Far enough to clear the subject, and for its images to stand beside it.
    clear = (np.abs(across) * sine - towards * cosine).max() + MIRROR_CLEARANCE * subject.size.max()
    distance = max(clear, 0.68 * np.ptp(across) / sine)
    corner = placement(foot, rotation=(0, subject.azimuth, 0)) @ placement((0, 0, -distance / cosine))
    return [corner @ placement(rotation=(0, turn, 0)) for turn in (MIRROR_TURN, -MIRROR_TURN)]


def _mirror_extent(subject: Subject, wall: NDArray[np.float64]) -> tuple[float, float, float]:
    """The left edge, right edge and top of the part of a wall in which the viewer sees the subject."""
    size, axes, origin = subject.size.max(), wall[:3, :3], wall[:3, 3]
    points = axes.T @ (subject.points - origin[:, None])
    crossings = []
    for distance in VIEWING_DISTANCES:
        eye = axes.T @ (subject.centre + viewing_axes(subject, "mirrors")[:, 2] * distance * size - origin)
        crossings.append((points[:2] * eye[2] + eye[:2, None] * points[2]) / (eye[2] + points[2]))
    along, up = np.hstack(crossings)
    margin = MIRROR_MARGIN * size
    side = np.sign(along.mean())  # Each mirror keeps to its own side of the corner.
    edges = side * np.maximum(side * np.array([along.min() - margin, along.max() + margin]), 2 * FRAME_WIDTH * size)
    return edges[0], edges[1], up.max() + margin


def _framed_mirror(
    name: str, wall: NDArray[np.float64], left: float, right: float, top: float, rim: float
) -> list[Object]:
    """From behind, one sees through the mirror, so it never hides the subject."""
    middle, width = (left + right) / 2, right - left
    glass = Object(shapes.plane(width, top), MIRROR, wall @ placement((middle, top / 2, 0), (90, 0, 0)), name)
    bars = [((x, (top + rim) / 2, 0), (rim, top + rim, rim)) for x in (left - rim / 2, right + rim / 2)]
    bars += [((middle, y + rim / 2, 0), (width, rim, rim)) for y in (0, top)]
    bar = shapes.box()
    return [glass, *(Object(bar, FRAME, wall @ placement(at, scale=size), f"{name} frame") for at, size in bars)]
