"""Fresnel, Snell and Beer as properties of seeded random interfaces."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from pellucid.dsl.language import Buffer, Record, Table, Vec3, Work
from pellucid.kernel.material.optics import (
    fresnel_dielectric,
    index_at,
    reflect,
    refract,
    thin_film_reflectance,
    transmittance,
)
from pellucid.kernel.math.functions import dot
from tests.kernel.integrator.formulas import reflectance
from tests.kernel.launching import dots, run, unit_vectors

COUNT = 20_000
ROUNDING = 1e-4  # Float32's, as a square root magnifies it up to `CRITICAL` from the critical angle.
CRITICAL = 0.01


class InterfaceJob(Record):
    views: Table[Vec3]
    normals: Table[Vec3]
    etas: Table[float]
    share: Buffer[float]
    share_back: Buffer[float]
    reflected: Buffer[Vec3]
    refracted: Buffer[Vec3]
    returned: Buffer[Vec3]
    film: Buffer[Vec3]


def meet_interfaces(job: InterfaceJob, work: Work):
    for i in work:
        view, normal, eta = job.views[i], job.normals[i], job.etas[i]
        cosine, refracted = dot(view, normal), refract(view, normal, eta)
        job.share[i], job.reflected[i] = fresnel_dielectric(cosine, eta), reflect(view, normal)
        job.share_back[i] = fresnel_dielectric(-dot(refracted, normal), 1.0 / eta)
        job.refracted[i], job.returned[i] = refracted, refract(refracted, -normal, 1.0 / eta)
        job.film[i] = thin_film_reflectance(cosine, max(eta, 1.0), i * 0.1, Vec3(0.0, 0.04, 1.0))


class MediumJob(Record):
    numbers: Table[float]
    index: Buffer[float]
    kept: Buffer[Vec3]


def cross_media(job: MediumJob, work: Work):
    for i in work:
        job.index[i] = index_at(1.6, 20.0 / 40.0, job.numbers[i])
        job.kept[i] = transmittance(Vec3(0.0, 1.0, 0.25), job.numbers[i])


@pytest.fixture(scope="module")
def hits(backend):
    rng = np.random.default_rng(0)
    views, normals, etas = unit_vectors(rng, COUNT), unit_vectors(rng, COUNT), 3 ** rng.uniform(-1, 1, COUNT)
    views *= np.sign(dots(views, normals))[:, None]
    got = run(backend, meet_interfaces, COUNT, views=views, normals=normals, etas=etas)
    got.views, got.normals, got.etas, got.cosines = views, normals, etas, dots(views, normals)
    far_cosine_squared = 1 - (1 - got.cosines**2) / etas**2
    got.passes = (far_cosine_squared > CRITICAL) & (got.cosines**2 > CRITICAL)
    got.is_total = far_cosine_squared < -CRITICAL
    return got


def test_fresnel_matches_the_textbook(hits):
    expected = reflectance(hits.etas, np.degrees(np.arccos(hits.cosines)))
    assert_allclose(hits.share[hits.passes], expected[hits.passes], atol=ROUNDING)


def test_reflectance_is_a_share_and_total_beyond_the_critical_angle(hits):
    assert ((hits.share >= 0) & (hits.share <= 1)).all()
    assert set(hits.share[hits.is_total]) == {1}


def test_light_can_retrace_its_path_with_the_same_share(hits):
    assert_allclose(hits.returned[hits.passes], hits.views[hits.passes], atol=ROUNDING)
    assert_allclose(hits.share_back[hits.passes], hits.share[hits.passes], atol=ROUNDING)


def test_reflection_keeps_the_angle(hits):
    assert_allclose(np.cross(hits.reflected, hits.normals), -np.cross(hits.views, hits.normals), atol=ROUNDING)
    assert_allclose(dots(hits.reflected, hits.normals), hits.cosines, atol=ROUNDING)


def test_refraction_obeys_snell(hits):
    refracted, normals, views = hits.refracted[hits.passes], hits.normals[hits.passes], hits.views[hits.passes]
    assert_allclose(
        np.cross(refracted, normals) * hits.etas[hits.passes, None], -np.cross(views, normals), atol=ROUNDING
    )
    assert_allclose(np.linalg.norm(refracted, axis=1), 1, atol=ROUNDING)
    assert (dots(refracted, normals) < 0).all()


def test_a_thin_film_creates_no_energy(hits):
    assert hits.film.min() >= 0
    assert hits.film.max() <= 1 + ROUNDING


def test_an_index_of_one_reflects_nothing_even_at_grazing_angles(backend):
    cosines = np.geomspace(1e-6, 1, 50)
    views, up = np.column_stack([np.sqrt(1 - cosines**2), 0 * cosines, cosines]), np.tile((0, 0, 1), (50, 1))
    got = run(backend, meet_interfaces, 50, views=views, normals=up, etas=np.ones(50))
    assert_allclose(got.share, 0, atol=1e-12)
    assert_allclose(got.refracted, -views, rtol=1e-6)


def test_dispersion_has_the_given_index_and_abbe_number(backend):
    f, d, c = run(backend, cross_media, 3, numbers=[486.13, 587.56, 656.27]).index.astype(float)
    assert d == pytest.approx(1.6, abs=1e-5)
    assert (d - 1) / (f - c) == pytest.approx(40, rel=1e-3)


def test_absorption_is_exponential(backend):
    distances = np.linspace(0, 50, 101)
    got = run(backend, cross_media, len(distances), numbers=distances)
    assert_allclose(got.kept, 0.5 ** np.outer(distances, (0, 1, 0.25)), rtol=1e-6)
