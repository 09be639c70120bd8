"""Each lobe's samples follow its density, carry its value, and keep its energy."""

import numpy as np
import pytest

from pellucid import Material, Object, shapes
from pellucid.dsl.language import Buffer, Record, Table, Vec3, Work
from pellucid.kernel.features import LAYERS, LIT, TEXTURES
from pellucid.kernel.material.bsdf import (
    BsdfSample,
    ShadingFrame,
    diffuse_pdf,
    diffuse_weight,
    eval_base,
    eval_coat,
    make_bsdf,
    sample_base,
    sample_coat,
    sample_diffuse,
)
from pellucid.kernel.world import World
from tests.kernel.chi_square import DEVIATIONS, DIRECTIONS, SOLID_ANGLES, assert_distributed
from tests.kernel.launching import packed, run, world_of

COUNT = 50_000
QUADRATURE = 1e-3  # The error of integrating a lobe with an edge.
TABULATED = 0.01  # Rough lobes are rescaled by interpolated tables of their albedo.


class LobeJob(Record):
    world: World
    view: Vec3
    eta: float
    thin: bool
    given: Table[Vec3]
    matte: Buffer[BsdfSample]
    reflected: Buffer[BsdfSample]
    refracted: Buffer[BsdfSample]
    coat: Buffer[BsdfSample]


def bsdf_at(job):
    up = Vec3(0.0, 0.0, 1.0)
    frame = ShadingFrame(up, up, Vec3(1.0, 0.0, 0.0))
    return make_bsdf(job.world.albedo, job.world.materials[0], frame, job.view, job.eta, job.thin)


def sample_lobes(job: LobeJob, work: Work):
    bsdf = bsdf_at(job)
    for i in work:
        first, second = job.given[i].x, job.given[i].y
        sample_base(bsdf, first, second, False, job.reflected[i], job.refracted[i])
        job.matte[i], job.coat[i] = sample_diffuse(bsdf, first, second), sample_coat(bsdf, first, second, False)


def evaluate_lobes(job: LobeJob, work: Work):
    """Leaves each lobe's value where a sample has its weight."""
    bsdf = bsdf_at(job)
    for i in work:
        light = job.given[i]
        value, pdf = eval_base(bsdf, light)
        if light.z > 0.0:
            job.reflected[i] = BsdfSample(light, pdf, value)
            job.matte[i] = BsdfSample(light, diffuse_pdf(bsdf, light))
            job.matte[i].weight = diffuse_weight(bsdf, light) * diffuse_pdf(bsdf, light)
        else:
            job.refracted[i] = BsdfSample(light, pdf, value)
        coat, pdf = eval_coat(bsdf, light)
        job.coat[i] = BsdfSample(light, pdf, Vec3(coat))


# A white material, the relative index, and its rough lobes.
CASES = {
    "matte": (Material.matte(1), 1.5, ["matte"]),
    "sheen": (Material.matte(1, sheen_color=1, sheen_roughness=0.6), 1.5, ["matte"]),
    "metal": (Material.mirror(roughness=0.45), 1.5, ["reflected"]),
    "roughest metal": (Material.mirror(roughness=1), 1.5, ["reflected"]),
    "plastic": (Material(base_color=1, roughness=0.5), 1.5, ["matte", "reflected"]),
    "anisotropic": (Material.mirror(roughness=0.4, anisotropy=0.8), 1.5, ["reflected"]),
    "coat": (Material.matte(1, clearcoat=1, clearcoat_roughness=0.5), 1.5, ["matte", "coat"]),
    "into glass": (Material.glass(roughness=0.7), 1.5, ["reflected", "refracted"]),
    "out of glass": (Material.glass(roughness=0.6), 1 / 1.5, ["reflected", "refracted"]),
    "thin glass": (Material.glass(roughness=0.6, solid=False), 1.5, ["reflected", "refracted"]),
}


@pytest.fixture(scope="module", params=[5, 45, 80], ids="{} degrees".format)
def view(request):
    sine, cosine = np.sin(np.radians(request.param)), np.cos(np.radians(request.param))
    return 0.8 * sine, 0.6 * sine, cosine


@pytest.fixture(scope="module", params=CASES)
def bsdf(request, backend, view):
    """For each rough lobe, its samples and its values over the sphere."""
    material, eta, names = CASES[request.param]
    scene = packed(backend, [Object(shapes.box(), material)])
    job = {"world": world_of(scene), "view": view, "eta": eta, "thin": not material.solid}
    job["features"] = LIT | TEXTURES | LAYERS
    sampled = run(backend, sample_lobes, COUNT, given=np.random.default_rng(0).random((COUNT, 3)), **job)
    evaluated = run(backend, evaluate_lobes, len(DIRECTIONS), given=DIRECTIONS, **job)
    return [(getattr(sampled, name), getattr(evaluated, name)) for name in names]


def noise_of(weights):
    return DEVIATIONS * weights.std(axis=0, dtype=float) / np.sqrt(COUNT)


def test_samples_follow_the_pdf(bsdf):
    for samples, values in bsdf:
        assert_distributed(samples["direction"][samples["weight"].any(axis=1)], values["pdf"], COUNT)


def test_weights_average_to_the_integral_of_the_value(bsdf):
    """Weighing both by the direction as well compares their shapes."""
    for samples, values in bsdf:
        weights = samples["weight"][:, :1] * np.insert(samples["direction"], 0, 1, axis=1)
        integrals = (values["weight"][:, 0] * SOLID_ANGLES) @ np.insert(DIRECTIONS, 0, 1, axis=1)
        assert (abs(weights.mean(axis=0, dtype=float) - integrals) < noise_of(weights) + QUADRATURE).all()


def test_a_white_material_keeps_all_energy(bsdf):
    weights = sum(samples["weight"][:, 0] for samples, _ in bsdf)
    assert weights.mean(dtype=float) == pytest.approx(1, abs=noise_of(weights) + TABULATED)
