"""The laws at a smooth interface. Directions point away from the surface, and `eta` is n_far / n_near."""

from math import sqrt

from pellucid.dsl.intrinsics import lane, root
from pellucid.dsl.language import Vec3
from pellucid.kernel.math.functions import TINY, cos_sin, dot, exp2, safe_sqrt

FILM_STEPS = 4  # Wavelengths for each colour.


def fresnel_dielectric(cosine: float, eta: float) -> float:
    """Unpolarised reflectance. It is exactly 1 under total internal reflection."""
    # Snell's law gives g = eta × cos_t. Factoring keeps precision near eta = 1.
    g_squared = (eta - 1.0) * (eta + 1.0) + cosine * cosine
    if g_squared <= 0.0:
        return 1.0
    g = sqrt(g_squared)
    scaled = eta * eta * cosine
    r_s, r_p = (cosine - g) / (cosine + g), (scaled - g) / (scaled + g)
    return 0.5 * (r_s * r_s + r_p * r_p)


def normal_reflectance(eta: float) -> float:
    amplitude = (eta - 1.0) / (eta + 1.0)
    return amplitude * amplitude


def schlick_weight(cosine: float) -> float:
    """How far a metal's reflectance has risen from its colour towards white (Schlick 1994)."""
    x = max(1.0 - cosine, 0.0)
    return x * x * x * x * x


def reflect(wo: Vec3, normal: Vec3) -> Vec3:
    return normal * (2.0 * dot(wo, normal)) - wo


def refract(wo: Vec3, normal: Vec3, eta: float) -> Vec3:
    """Snell's law. The result means nothing under total internal reflection."""
    cosine = dot(wo, normal)
    return (normal * (cosine - safe_sqrt((eta - 1.0) * (eta + 1.0) + cosine * cosine)) - wo) / eta


def mirrored(direction: Vec3, normal: Vec3) -> Vec3:
    """The same direction on the other side of a plane."""
    return direction - normal * (2.0 * dot(direction, normal))


def transmittance(absorption: Vec3, distance: float) -> Vec3:
    """The Beer-Lambert law, with `absorption` in halvings a metre."""
    return exp2(absorption * -distance)


def wavelengths(number: float) -> Vec3:
    """One each from the triangular responses of red, green and blue, which overlap. They are in nanometres."""
    offset = sqrt(2.0 * number) - 1.0 if number < 0.5 else 1.0 - sqrt(2.0 - 2.0 * number)
    return Vec3(612.0, 545.0, 458.0) + 55.0 * offset


def wavelength_of(channel: int, number: float) -> float:
    return lane(wavelengths(number), channel)


def channel_mask(channel: int) -> Vec3:
    return Vec3(float(channel == 0), float(channel == 1), float(channel == 2))


def index_at(ior: float, dispersion: float, wavelength: float) -> float:
    """Cauchy's law through the index at the d line and the Abbe number, as KHR_materials_dispersion gives it."""
    return max(ior + (ior - 1.0) * (dispersion / 20.0) * (523655.0 / (wavelength * wavelength) - 1.5168), 1.0)


def thin_film_reflectance(cosine: float, film_ior: float, thickness: float, base_f0: Vec3) -> Vec3:
    """Airy's sum for a thin film on a base, over the spectrum. `thickness` is in nanometres.

    As in KHR_materials_iridescence, the base acts as the dielectric that reflects `base_f0` head-on in air.
    """
    amplitude = root(base_f0) * 0.9999
    base_ior = (1.0 + amplitude) / (1.0 - amplitude)
    inside = safe_sqrt(1.0 - (1.0 - cosine * cosine) / (film_ior * film_ior))
    top = -sqrt(fresnel_dielectric(cosine, film_ior))
    bottom = (film_ior - base_ior) / (film_ior + base_ior)  # Its sign is the phase change.
    path = 2.0 * film_ior * thickness * inside
    total = Vec3(0.0)
    for index in range(FILM_STEPS):
        phase, _ = cos_sin(path / wavelengths((index + 0.5) / FILM_STEPS))
        beat = bottom * phase * (2.0 * top)
        total += (bottom * bottom + top * top + beat) / (bottom * bottom * (top * top) + beat + (1.0 + TINY))
    return total / FILM_STEPS
