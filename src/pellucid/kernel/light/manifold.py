"""The path from a point to a light by way of one plane: manifold next event estimation (Hanika et al. 2015).

For a plane the solution is unique, so it needs no seed path: a mirror has a closed form, and refraction is a root in
one variable. It is only a prediction, which a shadow ray then verifies.
"""

from math import copysign, sqrt

from pellucid.dsl.language import Record, Vec3
from pellucid.kernel.light.records import Deflector
from pellucid.kernel.material.optics import mirrored
from pellucid.kernel.math.functions import FAR, TINY, clamp, dot, length, normalized

NEWTON_STEPS = 6
SOLVED = 2e-3  # The tolerated miss at the light, as a share of the path's length. `aim_at_light` corrects the rest.
BOUNDS_MARGIN = 1.03  # Panes that the prediction leaves out shift the path a little.


class Connection(Record):
    """A solved path from a shading point to a light, by way of one deflector."""

    direction: Vec3  # From the point.
    length: float  # Of the path.
    exit_direction: Vec3  # In which it reaches the light.
    apparent_distance: float  # At which the light, seen directly, would be as bright. It gives the geometry term.
    gain: float  # For a distant light, how much refraction narrows its beam.
    exit_ior: float  # At the light, or 0 if that is the same as at the point.
    is_valid: bool


def connect(deflector: Deflector, point: Vec3, target: Vec3, is_distant: bool, radius: float) -> Connection:
    """Solves the path to `target`: a point on a light, or the direction to a distant one.

    The deflector's bounds are widened by `radius`, since the sample may lie that far from `target`.
    """
    if deflector.thickness == 0.0:
        return reflect_to(deflector, point, target, is_distant, radius)
    return refract_to(deflector, point, target, is_distant, radius)


def height_over(deflector: Deflector, point: Vec3) -> float:
    return dot(point - deflector.centre, deflector.normal)


def is_within(deflector: Deflector, point: Vec3, radius: float) -> bool:
    offset, u, v = point - deflector.centre, deflector.dual_u, deflector.dual_v
    if radius > 0.0:
        return max(abs(dot(offset, u)) - radius * length(u), abs(dot(offset, v)) - radius * length(v)) <= BOUNDS_MARGIN
    return max(abs(dot(offset, u)), abs(dot(offset, v))) <= BOUNDS_MARGIN


def reflect_to(deflector: Deflector, point: Vec3, target: Vec3, is_distant: bool, radius: float) -> Connection:
    normal, height = deflector.normal, height_over(deflector, point)
    target_height = dot(target, normal) if is_distant else height_over(deflector, target)
    if min(height, target_height) <= 0.0:
        return Connection()
    to_image = (target if is_distant else target - point) - normal * (2.0 * target_height)
    if not is_within(deflector, point - to_image * (height / dot(to_image, normal)), radius):
        return Connection()
    distance = length(to_image)
    direction = to_image / distance
    return Connection(direction, distance, mirrored(direction, normal), distance, 1.0, 0.0, True)


def refract_to(deflector: Deflector, point: Vec3, target: Vec3, is_distant: bool, radius: float) -> Connection:
    """The path crosses `air` metres of air and `glass` of glass, along the normal. `slope` is its tangent in air."""
    normal, ior, is_slab = deflector.normal, deflector.ior, deflector.thickness < FAR
    offset, height = target if is_distant else target - point, height_over(deflector, point)
    rise = dot(offset, normal)
    target_height = copysign(0.5 * FAR, rise) if is_distant else height + rise
    depth, target_depth = clamp(-height, 0.0, deflector.thickness), clamp(-target_height, 0.0, deflector.thickness)
    glass = abs(depth - target_depth)
    if glass < 0.99 * deflector.thickness if is_slab else (height < 0.0) == (target_height < 0.0):
        return Connection()
    air, sideways = max(abs(rise) - glass, 0.0), offset - normal * rise
    span, across, up = length(sideways), normalized(sideways), normal * copysign(1.0, rise)
    slope = span / max(abs(rise) if is_distant else air + glass / ior, TINY)
    for _ in range(0 if is_distant else NEWTON_STEPS):  # The span is concave in the slope, so this rises to the root.
        ratio = tangent_ratio(ior, slope)
        slope += (span - slope * (air + glass * ratio)) / (air + glass * ior * ior * ratio * ratio * ratio)
        slope = min(slope, 1e4)
    ratio = tangent_ratio(ior, slope)
    cosine, inner_cosine = 1.0 / sqrt(1.0 + slope * slope), 1.0 / sqrt(1.0 + slope * ratio * slope * ratio)
    in_air, in_glass = (up + across * slope) * cosine, (up + across * (slope * ratio)) * inner_cosine
    starts_inside, ends_inside = not is_slab and height < 0.0, not is_slab and target_height < 0.0

    entry = point + across * (slope * abs(height + depth))
    leaving = entry + across * (slope * ratio * glass)
    is_valid = (starts_inside or is_within(deflector, entry, radius)) and (
        ends_inside or is_within(deflector, leaving, radius)
    )
    path_length, near_cosine = air / cosine + glass / inner_cosine, inner_cosine if starts_inside else cosine
    # The beam's cross-section at the point, for each steradian at the light.
    section = (air + glass * ratio) * (air + glass * ior * ior * ratio * ratio * ratio) * near_cosine
    section *= ior * ior * inner_cosine if ends_inside else cosine
    return Connection(
        in_glass if starts_inside else in_air,
        path_length,
        in_glass if ends_inside else in_air,
        sqrt(section) / (cosine * cosine),
        cosine / near_cosine if is_distant else 1.0,
        0.0 if is_slab else ior if ends_inside else 1.0,
        is_valid and (is_distant or abs(span - slope * (air + glass * ratio)) * cosine <= SOLVED * path_length),
    )


def tangent_ratio(ior: float, slope: float) -> float:
    """By Snell's law, a ray's tangent in the glass over its tangent in air."""
    return 1.0 / sqrt(ior * ior + (ior * ior - 1.0) * slope * slope)
