"""Ray-triangle intersection, for one triangle or for a vector of them."""

from math import copysign

from pellucid.dsl.intrinsics import fma, maximum, select
from pellucid.dsl.language import Lanes, Record, Vec3
from pellucid.kernel.geometry.bvh import BOX_PADDING, node_width
from pellucid.kernel.math.functions import cross, max_component, product_difference


class TraversalRay(Record):
    """A ray in object space, with what the box and triangle tests precompute, as in Embree's `TravRay`."""

    origin: Vec3
    direction: Vec3
    inverse: Vec3
    near_shift: Vec3  # With `inverse`, takes a plane's coordinate to its t in one multiply-add.
    far_shift: Vec3
    across: Vec3  # With `up`, the axes of the plane that triangles are projected onto.
    up: Vec3
    near_x: int  # Which of a box's six planes the ray enters by on each axis, times the node's width.
    near_y: int
    near_z: int


def make_traversal_ray(origin: Vec3, direction: Vec3) -> TraversalRay:
    size = abs(direction)
    sign = Vec3(copysign(1.0, direction.x), copysign(1.0, direction.y), copysign(1.0, direction.z))
    inverse = sign / maximum(size, max_component(size) * 1e-15)
    padding = sign * (max_component(abs(origin)) * BOX_PADDING)
    across = select(size.x > size.z, Vec3(-direction.y, direction.x, 0.0), Vec3(0.0, -direction.z, direction.y))
    return TraversalRay(
        origin,
        direction,
        inverse,
        -(origin + padding) * inverse,
        -(origin - padding) * inverse,
        across,
        cross(direction, across),
        int(sign.x < 0.0) * node_width(),
        (2 + int(sign.y < 0.0)) * node_width(),
        (4 + int(sign.z < 0.0)) * node_width(),
    )


Point = tuple[Lanes, Lanes, Lanes]  # One corner of a triangle, or of several.


def project(ray: TraversalRay, x: Lanes, y: Lanes, z: Lanes) -> tuple[Lanes, Lanes]:
    """Projects a vertex along the ray onto a plane, in which the ray is at (0, 0)."""
    x, y, z = x - ray.origin.x, y - ray.origin.y, z - ray.origin.z
    across, up = ray.across, ray.up
    return fma(x, across.x, fma(y, across.y, z * across.z)), fma(x, up.x, fma(y, up.y, z * up.z))


def intersects_triangle(ray: TraversalRay, a: Point, b: Point, c: Point) -> Lanes:
    """Whether the ray's line passes through a triangle, its edges included. `distance_to_plane` says where.

    This is watertight for the reason that Woop, Benthin and Wald give (2013): a corner lands on the same point
    for each triangle that has it, and comparing two rounded products can make a tie but never reverse an order.
    """
    (ax, ay, az), (bx, by, bz), (cx, cy, cz) = a, b, c
    au, av = project(ray, ax, ay, az)
    bu, bv = project(ray, bx, by, bz)
    cu, cv = project(ray, cx, cy, cz)
    ab, ba, bc, cb, ca, ac = au * bv, bu * av, bu * cv, cu * bv, cu * av, au * cv
    # A triangle that is edge-on, or has no area, passes both tests.
    return ((ab >= ba) & (bc >= cb) & (ca >= ac)) ^ ((ab <= ba) & (bc <= cb) & (ca <= ac))


def distance_to_plane(ray: TraversalRay, a: Point, b: Point, c: Point) -> Lanes:
    """The ray's parameter t at a triangle's plane. It is not finite where the two are parallel."""
    (ax, ay, az), (bx, by, bz), (cx, cy, cz) = a, b, c
    ux, uy, uz, vx, vy, vz = bx - ax, by - ay, bz - az, cx - ax, cy - ay, cz - az
    # With plain products, a sliver's plane would tilt so far that rays which leave it would hit it again.
    nx = product_difference(uy, vz, uz, vy)
    ny = product_difference(uz, vx, ux, vz)
    nz = product_difference(ux, vy, uy, vx)
    origin, direction = ray.origin, ray.direction
    height = nx * (ax - origin.x) + ny * (ay - origin.y) + nz * (az - origin.z)
    return height / (nx * direction.x + ny * direction.y + nz * direction.z)
