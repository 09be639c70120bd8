"""Rough surfaces as tiny facets: GGX with visible-normal sampling, and the fibres of sheen."""

from math import pi, sqrt

from pellucid.dsl.language import Record, Vec3
from pellucid.kernel.math.functions import TINY, cos_sin, cross, dot, normalized, orthonormal_basis, power, safe_sqrt

SMOOTH = 1e-3  # A GGX alpha below this is a perfect mirror. Narrower lobes lose precision in float32.


class Ggx(Record):
    """A GGX distribution about `normal`, with its widths along and across `tangent`."""

    normal: Vec3
    along: float
    tangent: Vec3
    across: float


def isotropic_ggx(normal: Vec3, alpha: float) -> Ggx:
    tangent, _ = orthonormal_basis(normal)
    return Ggx(normal, alpha, tangent, alpha)


def is_rough(facets: Ggx) -> bool:
    return facets.along >= SMOOTH


def in_frame(facets: Ggx, v: Vec3) -> Vec3:
    return Vec3(dot(v, facets.tangent), dot(v, cross(facets.normal, facets.tangent)), dot(v, facets.normal))


def sample_vndf(facets: Ggx, view: Vec3, first: float, second: float) -> Vec3:
    """A facet's normal, in proportion to its area as seen from `view` (Dupuy and Benyoub 2023)."""
    widths = Vec3(facets.along, facets.across, 1.0)
    stretched = normalized(in_frame(facets, view) * widths)
    height = (1.0 - second) * (1.0 + stretched.z) - stretched.z
    radius = safe_sqrt(1.0 - height * height)
    x, y = cos_sin(first)
    m = (Vec3(x * radius, y * radius, height) + stretched) * widths
    return normalized(
        facets.tangent * m.x + cross(facets.normal, facets.tangent) * m.y + facets.normal * max(m.z, 1e-9)
    )


def masking_length(facets: Ggx, direction: Vec3) -> tuple[float, float]:
    """A direction's cosine, and that times 1 + 2 Λ, with Smith's Λ (Heitz 2014)."""
    v = in_frame(facets, direction) * Vec3(facets.along, facets.across, 1.0)
    return abs(v.z), sqrt(dot(v, v))


def vndf_pdf(facets: Ggx, view: Vec3, facet: Vec3) -> float:
    """The density of `sample_vndf`, per steradian of facet normals."""
    m = in_frame(facets, facet) / Vec3(facets.along, facets.across, 1.0)
    if m.z <= 0.0:
        return 0.0
    cosine, length = masking_length(facets, view)
    distribution = 1.0 / (pi * facets.along * facets.across * dot(m, m) * dot(m, m))
    return distribution * max(dot(view, facet), 0.0) * 2.0 / (cosine + length)


def shadowing(facets: Ggx, view: Vec3, light: Vec3) -> float:
    """The share of the visible facets that `light` reaches: G2 / G1, with correlated heights."""
    view_cosine, view_length = masking_length(facets, view)
    light_cosine, light_length = masking_length(facets, light)
    return light_cosine * (view_cosine + view_length) / (view_length * light_cosine + light_length * view_cosine + TINY)


def sheen_brdf(normal: Vec3, roughness: float, view: Vec3, light: Vec3) -> float:
    """Estevez and Kulla's fibres (2017), with Neubelt and Pettineo's visibility (2013). It has no cosine."""
    sharpness = 1.0 / max(roughness * roughness, 0.005)
    half_cosine = dot(normal, normalized(view + light))
    view_cosine, light_cosine = dot(normal, view), dot(normal, light)
    fibres = (2.0 + sharpness) * power(max(1.0 - half_cosine * half_cosine, 1e-8), 0.5 * sharpness) / (2.0 * pi)
    return fibres / max(4.0 * (light_cosine + view_cosine - light_cosine * view_cosine), 1e-4)
