"""Transforms of points, directions and normals."""

from pellucid.dsl.language import Record, Vec3
from pellucid.kernel.math.functions import dot


class Affine(Record):
    """A transform: the rows of its matrix, each with its share of the translation."""

    x: Vec3
    dx: float
    y: Vec3
    dy: float
    z: Vec3
    dz: float


def transform_vector(transform: Affine, v: Vec3) -> Vec3:
    return Vec3(dot(transform.x, v), dot(transform.y, v), dot(transform.z, v))


def transform_point(transform: Affine, p: Vec3) -> Vec3:
    return transform_vector(transform, p) + Vec3(transform.dx, transform.dy, transform.dz)


def transform_normal(inverse: Affine, n: Vec3) -> Vec3:
    return inverse.x * n.x + inverse.y * n.y + inverse.z * n.z
