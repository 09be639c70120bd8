"""A camera's projection, and which of its pixels the film holds."""

from pellucid.dsl.intrinsics import float_from
from pellucid.dsl.language import Record, Vec3
from pellucid.kernel.math.functions import dot

NAN_BITS = 0x7FC00000
ALL_PIXELS = 0  # In place of a checkerboard. With 1 or 2, the film has only the pixels of that colour, side by side.


class View(Record):
    """A camera. The point at (x, y), in pixels, lies at corner + x right + y down on the plane one unit ahead."""

    eye: Vec3
    near: float
    forward: Vec3
    aperture: float
    corner: Vec3
    focus: float
    right: Vec3
    width: float  # With `spread`, a pixel's cone.
    down: Vec3
    spread: float  # 0 for an orthographic camera.
    enclosed: bool  # Whether its rays may start inside a solid.


def through_pixel(view: View, x: float, y: float) -> tuple[Vec3, Vec3]:
    """Where the ray of a point in the picture starts, from the eye, and its step to one unit ahead."""
    sideways = view.corner + view.right * x + view.down * y
    return (sideways, view.forward) if view.spread == 0.0 else (Vec3(0.0), view.forward + sideways)


def pixel_of(view: View, point: Vec3, direction: Vec3, is_near: bool) -> Vec3:
    """Where a point, or else the sky in a direction, lies in a view's picture. It is NaN if it has no place there."""
    offset = point - view.eye if is_near else direction
    depth, is_orthographic = dot(offset, view.forward), view.spread == 0.0
    if not (is_near if is_orthographic else depth > 0.0):
        return Vec3(float_from(NAN_BITS))
    sideways = (offset if is_orthographic else offset / depth) - view.corner
    x = dot(sideways, view.right) / dot(view.right, view.right)
    return Vec3(x, dot(sideways, view.down) / dot(view.down, view.down), 0.0)


def film_width(width: int, checkerboard: int) -> int:
    return width if checkerboard == ALL_PIXELS else (width + 1) >> 1


def is_traced(x: int, y: int, checkerboard: int) -> bool:
    return checkerboard == ALL_PIXELS or (x + y + checkerboard) & 1 == 0
