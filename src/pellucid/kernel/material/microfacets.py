"""Microfacet distributions: GGX with visible-normal sampling, and the Charlie distribution of sheen."""

from math import pi, sqrt

from pellucid.dsl.language import Record, Vec3
from pellucid.kernel.math.functions import TINY, cos_sin, cross, dot, normalized, orthonormal_basis, power, safe_sqrt

SMOOTH = 1e-3  # A GGX alpha below this is a perfect mirror. Narrower lobes lose precision in float32.


class Ggx(Record):
    """A GGX distribution about `normal`, with `alpha_x` along `tangent`."""

    normal: Vec3
    alpha_x: float
    tangent: Vec3
    alpha_y: float


def isotropic_ggx(normal: Vec3, alpha: float) -> Ggx:
    tangent, _ = orthonormal_basis(normal)
    return Ggx(normal, alpha, tangent, alpha)


def is_rough(ggx: Ggx) -> bool:
    return ggx.alpha_x >= SMOOTH


def to_local(ggx: Ggx, v: Vec3) -> Vec3:
    return Vec3(dot(v, ggx.tangent), dot(v, cross(ggx.normal, ggx.tangent)), dot(v, ggx.normal))


def sample_vndf(ggx: Ggx, wo: Vec3, u1: float, u2: float) -> Vec3:
    """Samples a visible microfacet normal for `wo` (Dupuy and Benyoub 2023)."""
    widths = Vec3(ggx.alpha_x, ggx.alpha_y, 1.0)
    stretched = normalized(to_local(ggx, wo) * widths)
    height = (1.0 - u2) * (1.0 + stretched.z) - stretched.z
    radius = safe_sqrt(1.0 - height * height)
    x, y = cos_sin(u1)
    m = (Vec3(x * radius, y * radius, height) + stretched) * widths
    return normalized(ggx.tangent * m.x + cross(ggx.normal, ggx.tangent) * m.y + ggx.normal * max(m.z, 1e-9))


def smith_terms(ggx: Ggx, direction: Vec3) -> tuple[float, float]:
    """A direction's cosine, and that times 1 + 2 Λ, with Smith's Λ (Heitz 2014)."""
    v = to_local(ggx, direction) * Vec3(ggx.alpha_x, ggx.alpha_y, 1.0)
    return abs(v.z), sqrt(dot(v, v))


def vndf_pdf(ggx: Ggx, wo: Vec3, wm: Vec3) -> float:
    """The pdf of `sample_vndf`, per steradian of microfacet normals."""
    m = to_local(ggx, wm) / Vec3(ggx.alpha_x, ggx.alpha_y, 1.0)
    if m.z <= 0.0:
        return 0.0
    cosine, length = smith_terms(ggx, wo)
    distribution = 1.0 / (pi * ggx.alpha_x * ggx.alpha_y * dot(m, m) * dot(m, m))
    return distribution * max(dot(wo, wm), 0.0) * 2.0 / (cosine + length)


def shadowing(ggx: Ggx, wo: Vec3, wi: Vec3) -> float:
    """Smith's height-correlated G2 / G1: the share of the visible microfacets that `wi` reaches."""
    view_cosine, view_length = smith_terms(ggx, wo)
    light_cosine, light_length = smith_terms(ggx, wi)
    return light_cosine * (view_cosine + view_length) / (view_length * light_cosine + light_length * view_cosine + TINY)


def sheen_brdf(normal: Vec3, roughness: float, wo: Vec3, wi: Vec3) -> float:
    """Estevez and Kulla's fibres (2017), with Neubelt and Pettineo's visibility (2013). It has no cosine."""
    sharpness = 1.0 / max(roughness * roughness, 0.005)
    half_cosine = dot(normal, normalized(wo + wi))
    view_cosine, light_cosine = dot(normal, wo), dot(normal, wi)
    fibres = (2.0 + sharpness) * power(max(1.0 - half_cosine * half_cosine, 1e-8), 0.5 * sharpness) / (2.0 * pi)
    return fibres / max(4.0 * (light_cosine + view_cosine - light_cosine * view_cosine), 1e-4)
