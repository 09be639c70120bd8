"""Directional albedo tables, for the energy compensation of rough lobes (Turquin 2019)."""

from math import pi, sqrt

from pellucid.dsl.intrinsics import advance
from pellucid.dsl.language import Buffer, Record, Table, Vec3, Work, u32
from pellucid.kernel.material.microfacets import SMOOTH, isotropic_ggx, sample_vndf, shadowing, sheen_brdf
from pellucid.kernel.material.optics import fresnel_dielectric, reflect, schlick_weight
from pellucid.kernel.math.functions import TINY, clamp, dot, mix, safe_sqrt, spherical_direction
from pellucid.kernel.math.sampler import Sampler, sample_2d

STEPS = 31  # On each axis. An index of 1.5 then falls on a step.
SHEEN = STEPS**3
ENTRIES = SHEEN + STEPS**2
SAMPLES = 256


class AlbedoJob(Record):
    """The table's axes are the root of the view's cosine, the roughness, and (eta - 1) / (eta + 1).

    It holds the mean of G2 / G1, and the means of Fresnel and of Schlick's weight under it. One more plane
    follows, with the albedo of white sheen.
    """

    entries: Buffer[Vec3]


def fill_albedo(job: AlbedoJob, work: Work) -> None:
    for entry in work:
        step = Vec3(entry % STEPS, entry // STEPS % STEPS, entry // (STEPS * STEPS) % STEPS) / (STEPS - 1.0)
        cosine, up = max(step.x * step.x, 1e-4), Vec3(0.0, 0.0, 1.0)
        wo, ggx = (
            Vec3(safe_sqrt(1.0 - cosine * cosine), 0.0, cosine),
            isotropic_ggx(up, max(step.y * step.y, SMOOTH)),
        )
        eta = (1.0 + step.z) / max(1.0 - step.z, 1e-3)
        total = Vec3(0.0)
        for index in range(SAMPLES):
            u1, u2 = sample_2d(Sampler(u32(0), u32(index)), 0)
            if entry >= SHEEN:
                wi = spherical_direction(up, u2, sqrt(1.0 - u2 * u2), u1)
                total += sheen_brdf(up, step.y, wo, wi) * u2 * (2.0 * pi)
            else:
                wm = sample_vndf(ggx, wo, u1, u2)
                wi, tilt = reflect(wo, wm), dot(wo, wm)
                share = shadowing(ggx, wo, wi) if wi.z > 0.0 else 0.0
                total += Vec3(1.0, fresnel_dielectric(tilt, eta), schlick_weight(tilt)) * share
        job.entries[entry] = total / Vec3(SAMPLES, max(total.x, TINY), max(total.x, TINY))


def in_plane(plane: Table[Vec3], cosine: float, roughness: float) -> Vec3:
    place = clamp(Vec3(safe_sqrt(cosine), roughness, 0.0), 0.0, 0.99999) * (STEPS - 1.0)
    x, y = int(place.x), int(place.y)
    corner, across = advance(plane, y * STEPS + x), place.x - x
    return mix(mix(corner[0], corner[1], across), mix(corner[STEPS], corner[STEPS + 1], across), place.y - y)


def directional_albedo(table: Table[Vec3], cosine: float, alpha: float, eta: float) -> Vec3:
    """For isotropic GGX: the mean of G2 / G1, and the means of Fresnel and of Schlick's weight."""
    place = clamp((eta - 1.0) / (eta + 1.0), 0.0, 0.99999) * (STEPS - 1.0)
    plane = advance(table, int(place) * (STEPS * STEPS))
    lower, upper = in_plane(plane, cosine, sqrt(alpha)), in_plane(advance(plane, STEPS * STEPS), cosine, sqrt(alpha))
    return mix(lower, upper, place - int(place))


def sheen_albedo(table: Table[Vec3], cosine: float, roughness: float) -> float:
    return in_plane(advance(table, SHEEN), cosine, roughness).x
