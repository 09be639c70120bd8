"""Where a model is, and the side from which it is best seen."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pellucid.scene.placement import placement
from pellucid.scene.scene import Scene, object_boxes

# Past these counts, the corners of each object's box stand in for its vertices.
MAX_VERTICES = 1_000_000
MAX_OBJECTS = 2000

FLAT = 0.3  # A model is flat if one side of its box is less than this share of both others.
CHART_OBJECTS = 7  # Fewer are more likely the parts of one thing.

BOX_CORNERS = np.indices((2, 2, 2)).reshape(3, -1).T


@dataclass(frozen=True, eq=False)
class Subject:
    """A model's extent and best viewing angles, for automatic framing.

    Attributes:
        points: (3, N) points in the world whose hull holds the model.
        centre, size: Of the box around them.
        azimuth: The best side, in degrees from +Z towards +X.
        elevation: The best height, in degrees above the horizon.
    """

    points: NDArray[np.float64]
    centre: NDArray[np.float64]
    size: NDArray[np.float64]
    azimuth: float
    elevation: float

    @classmethod
    def of(cls, scene: Scene) -> "Subject":
        """All the objects of a scene. A scene with no extent counts as a two-metre cube."""
        points = hull_points(scene)
        if not np.ptp(points, axis=1).any():
            points = points[:, :1] + BOX_CORNERS.T * 2 - 1
        low, high = points.min(axis=1), points.max(axis=1)
        side = (0, 0) if _is_chart_before_backdrop(scene) else _best_side(*(high - low))
        return cls(points, (low + high) / 2, high - low, *side)

    def axes(self, elevation: float = 0.0) -> NDArray[np.float64]:
        """Columns that point right, up and back for a viewer on the best side, at this elevation."""
        return placement(rotation=(-elevation, self.azimuth, 0))[:3, :3]


def hull_points(scene: Scene) -> NDArray[np.float64]:
    """(3, N) points in the world whose hull holds every object: the vertices, unless there are too many."""
    objects = scene.objects
    if not objects:
        return np.zeros((3, 1))
    if len(objects) <= MAX_OBJECTS and sum(len(each.mesh.positions) for each in objects) <= MAX_VERTICES:
        return np.hstack([each.transform[:3, :3] @ each.mesh.positions.T + each.transform[:3, 3:] for each in objects])
    corners = np.array([each.mesh.bounds for each in objects])[:, BOX_CORNERS, np.arange(3)]
    transforms = np.array([each.transform for each in objects])
    return np.hstack(transforms[:, :3, :3] @ corners.mT + transforms[:, :3, 3:])


def _is_chart_before_backdrop(scene: Scene) -> bool:
    """Whether many objects stand in one upright plane, once the largest is left out."""
    if not CHART_OBJECTS <= len(scene.objects) <= MAX_OBJECTS:
        return False
    boxes = object_boxes(scene.objects)
    rest = np.delete(boxes, np.ptp(boxes, axis=1).sum(axis=1).argmax(), axis=0)
    return _best_side(*np.ptp(rest, axis=(0, 1))) == (0, 0)


def _best_side(width: float, height: float, depth: float) -> tuple[float, float]:
    if depth < FLAT * min(width, height):
        return 0, 0
    if width < FLAT * min(depth, height):
        return 90, 0
    if height < FLAT / 3 * min(width, depth):
        return 0, 50
    return (0, 10) if width > 1.8 * depth else (25, 18)
