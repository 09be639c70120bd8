"""Unit vectors in 32 bits, by the octahedral map (Cigolle et al. 2014). They come back within 0.004°."""

from math import copysign

from pellucid.dsl.intrinsics import floor, maximum, root
from pellucid.dsl.language import Vec3, u32
from pellucid.kernel.math.functions import TINY

STEPS = 32767.0
NO_NORMAL = 0  # Stands for the zero vector.


def packed_normal(v: Vec3) -> u32:
    size = abs(v.x) + abs(v.y) + abs(v.z)
    if not size > TINY:
        return u32(NO_NORMAL)
    x, y = v.x / size, v.y / size
    if v.z < 0.0:
        x, y = copysign(1.0 - abs(y), x), copysign(1.0 - abs(x), y)
    return u32(floor(x * STEPS + 32768.5)) | u32(floor(y * STEPS + 32768.5)) << 16


def unpacked_normals(a: u32, b: u32, c: u32) -> tuple[Vec3, Vec3, Vec3]:
    """Three at once, with a component of the vectors for each."""
    x = (Vec3(int(a & 65535), int(b & 65535), int(c & 65535)) - 32768.0) / STEPS
    y = (Vec3(int(a >> 16), int(b >> 16), int(c >> 16)) - 32768.0) / STEPS
    z = 1.0 - abs(x) - abs(y)
    fold = maximum(-z, 0.0)
    x, y = x - copysign(fold, x), y - copysign(fold, y)  # type: ignore[arg-type]
    scale = Vec3(a != NO_NORMAL, b != NO_NORMAL, c != NO_NORMAL) / root(x * x + y * y + z * z)
    x, y, z = x * scale, y * scale, z * scale
    return Vec3(x.x, y.x, z.x), Vec3(x.y, y.y, z.y), Vec3(x.z, y.z, z.z)
