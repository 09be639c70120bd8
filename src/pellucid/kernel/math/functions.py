"""Vector algebra and elementary functions. The series give the same results on every device, with no maths library."""

from math import copysign, pi, sqrt
from typing import TypeVar

from pellucid.dsl.intrinsics import bits_of, float_from, floor, fma, maximum, minimum
from pellucid.dsl.language import Vec3

Number = TypeVar("Number", float, Vec3)

FAR = 1e30  # Stands for infinity, and leaves room to add to it.
TINY = 1e-30  # Keeps a divisor from being zero.
LOG2_E = 1.4426950408889634
LN_2 = 0.6931471805599453


def dot(a: Vec3, b: Vec3) -> float:
    return a.x * b.x + a.y * b.y + a.z * b.z


def cross(a: Vec3, b: Vec3) -> Vec3:
    return Vec3(a.y, a.z, a.x) * Vec3(b.z, b.x, b.y) - Vec3(a.z, a.x, a.y) * Vec3(b.y, b.z, b.x)


def product_difference(a: Number, b: Number, c: Number, d: Number) -> Number:
    """a × b − c × d, to the last bits even where the two nearly cancel, by Kahan's method."""
    rounded = c * d
    return fma(a, b, -rounded) - fma(c, d, -rounded)


def precise_cross(a: Vec3, b: Vec3) -> Vec3:
    """For vectors that may be nearly parallel, as the edges of a sliver are."""
    return product_difference(Vec3(a.y, a.z, a.x), Vec3(b.z, b.x, b.y), Vec3(a.z, a.x, a.y), Vec3(b.y, b.z, b.x))


def length(v: Vec3) -> float:
    return sqrt(dot(v, v))


def normalized(v: Vec3) -> Vec3:
    """The unit vector, or zero for zero."""
    return v * (1.0 / sqrt(max(dot(v, v), 1e-37)))


def renormalized(v: Vec3) -> Vec3:
    """For a vector that only rounding has taken off unit length. One step of Newton's method needs no division."""
    return v * (1.5 - 0.5 * dot(v, v))


def max_component(v: Vec3) -> float:
    return max(v.x, v.y, v.z)


def min_component(v: Vec3) -> float:
    return min(v.x, v.y, v.z)


def average(v: Vec3) -> float:
    return (v.x + v.y + v.z) * (1.0 / 3.0)


def mix(a: Number, b: Number, share: float) -> Number:
    return a + (b - a) * share


def clamp(x: Number, low: float, high: float) -> Number:
    return minimum(maximum(x, low), high)


def safe_sqrt(x: float) -> float:
    """Zero where rounding has made `x` negative."""
    return sqrt(max(x, 0.0))


def is_finite(v: Vec3) -> bool:
    """Tests the bits, since the compiler may assume that what `min` and `max` saw was a number."""
    return bits_of(v.x + v.y + v.z) & 0x7F800000 != 0x7F800000


def orthonormal_basis(n: Vec3) -> tuple[Vec3, Vec3]:
    """Completes a unit vector to a right-handed frame (Duff et al. 2017)."""
    sign = copysign(1.0, n.z)
    a = -1.0 / (sign + n.z)
    b = n.x * n.y * a
    return Vec3(1.0 + sign * n.x * n.x * a, sign * b, -sign * n.x), Vec3(b, sign + n.y * n.y * a, -n.y)


def spherical_direction(axis: Vec3, cosine: float, sine: float, turn: float) -> Vec3:
    """The unit vector at an angle from `axis`, and at `turn` of a full turn about it."""
    first, second = orthonormal_basis(axis)
    x, y = cos_sin(turn)
    return first * (x * sine) + second * (y * sine) + axis * cosine


def cos_sin(turn: Number) -> tuple[Number, Number]:
    """The cosine and sine of `turn` full turns."""
    half_turns = floor(2.0 * turn + 0.5)
    x = (2.0 * turn - half_turns) * pi
    xx = x * x
    sine = x * (1.0 + xx * (-1 / 6 + xx * (1 / 120 + xx * (-1 / 5040 + xx * (1 / 362880 - xx * (1 / 39916800))))))
    tail = 1 / 40320 + xx * (-1 / 3628800 + xx * (1 / 479001600))
    cosine = 1.0 + xx * (-1 / 2 + xx * (1 / 24 + xx * (-1 / 720 + xx * tail)))
    sign = 1.0 - 2.0 * half_turns + 4.0 * floor(0.5 * half_turns)
    return cosine * sign, sine * sign


def atan2_turns(x: float, y: float) -> float:
    """atan2(y, x) in full turns, from -1/2 to 1/2."""
    ratio = min(abs(x), abs(y)) / max(abs(x), abs(y), TINY)
    # Halving the angle brings the argument below tan(pi/8), where the series is short.
    t = ratio / (1.0 + sqrt(1.0 + ratio * ratio))
    tt = t * t
    turn = t * (1.0 + tt * (-1 / 3 + tt * (1 / 5 + tt * (-1 / 7 + tt * (1 / 9 + tt * (-1 / 11 + tt / 13)))))) / pi
    turn = 0.25 - turn if abs(y) > abs(x) else turn
    return copysign(0.5 - turn if x < 0.0 else turn, y)


def exp2(x: Number) -> Number:
    """2 to the power of each component, from 2^-126 to 2^126."""
    bounded = clamp(x, -126.0, 126.0)
    whole = floor(bounded + 0.5)
    r = (bounded - whole) * LN_2
    fraction = 1.0 + r * (1.0 + r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * (1 / 120 + r * (1 / 720))))))
    return fraction * float_from((int(whole) + 127) << 23)  # type: ignore[call-overload]


def log2(x: float) -> float:
    """For positive `x`. Zero gives -127."""
    exponent = (bits_of(x) - 0x3F3504F3) >> 23  # Leaves a factor from 1/sqrt(2) to sqrt(2).
    factor = float_from(bits_of(x) - (exponent << 23))
    t = (factor - 1.0) / (factor + 1.0)
    tt = t * t
    return float(exponent) + 2.0 * LOG2_E * t * (1.0 + tt * (1 / 3 + tt * (1 / 5 + tt * (1 / 7))))


def power(base: float, exponent: float) -> float:
    return exp2(log2(base) * exponent)


def to_srgb(linear: float) -> float:
    return linear * 12.92 if linear <= 0.0031308 else 1.055 * power(linear, 1 / 2.4) - 0.055
