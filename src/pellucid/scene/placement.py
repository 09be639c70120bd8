"""Transforms from a position, a rotation and a scale."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pellucid.scene.checks import triple


def placement(position: ArrayLike = 0.0, rotation: ArrayLike = 0.0, scale: ArrayLike = 1.0) -> NDArray[np.float64]:
    """The 4×4 matrix that scales, then rotates, then moves to `position`. One number stands for all three axes.

    `rotation` is in degrees about the fixed X, Y and Z axes, in that order, counter-clockwise as seen from their tips.
    """
    scales, angles = triple("scale", scale), [*map(math.radians, triple("rotation", rotation))]
    (cos_x, cos_y, cos_z), (sin_x, sin_y, sin_z) = map(math.cos, angles), map(math.sin, angles)
    x, y, z = triple("position", position)
    turned = [
        (cos_z * cos_y, cos_z * sin_y * sin_x - sin_z * cos_x, cos_z * sin_y * cos_x + sin_z * sin_x, x),
        (sin_z * cos_y, sin_z * sin_y * sin_x + cos_z * cos_x, sin_z * sin_y * cos_x - cos_z * sin_x, y),
        (-sin_y, cos_y * sin_x, cos_y * cos_x, z),
        (0, 0, 0, 1),
    ]
    return np.multiply(turned, (*scales, 1.0)) + 0.0  # The sum turns -0 into 0.
