"""The kernel's own elementary functions and vector algebra, against NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from pellucid.dsl.language import Buffer, Record, Table, Vec3, Work
from pellucid.kernel.math.functions import (
    atan2_turns,
    cos_sin,
    cross,
    exp2,
    is_finite,
    log2,
    normalized,
    orthonormal_basis,
    power,
    spherical_direction,
)
from tests.kernel.launching import dots, run, unit_vectors

COUNT = 20_000
FEW_ULPS = 8 * np.finfo(np.float32).eps


class ScalarJob(Record):
    x: Table[float]
    y: Table[float]
    exp2: Buffer[float]
    log2: Buffer[float]
    power: Buffer[float]
    turn: Buffer[float]
    circle: Buffer[Vec3]
    finite: Buffer[bool]


def scalar_functions(job: ScalarJob, work: Work):
    for i in work:
        x, y = job.x[i], job.y[i]
        cosine, sine = cos_sin(x)
        job.exp2[i], job.log2[i], job.power[i], job.turn[i] = exp2(x), log2(x), power(x, y), atan2_turns(x, y)
        job.circle[i], job.finite[i] = Vec3(cosine, sine, 0.0), is_finite(Vec3(1.0, x, y))


class VectorJob(Record):
    vectors: Table[Vec3]
    unit: Buffer[Vec3]
    first: Buffer[Vec3]
    second: Buffer[Vec3]
    crossed: Buffer[Vec3]
    tilted: Buffer[Vec3]


def vector_functions(job: VectorJob, work: Work):
    for i in work:
        unit = normalized(job.vectors[i])
        first, second = orthonormal_basis(unit)
        job.unit[i], job.first[i], job.second[i], job.crossed[i] = unit, first, second, cross(first, second)
        job.tilted[i] = spherical_direction(unit, 0.6, 0.8, i * 0.01)


@pytest.fixture
def of(backend):
    def evaluate(x, y=0.0):
        x, y = np.broadcast_arrays(np.float32(x), np.float32(y))
        return x.astype(float), y.astype(float), run(backend, scalar_functions, len(x), x=x, y=y)

    return evaluate


def test_exp2(of):
    x, _, got = of(np.linspace(-125, 125, COUNT))
    assert_allclose(got.exp2, 2**x, rtol=FEW_ULPS)


def test_exp2_is_exact_at_zero_and_saturates(of):
    one, tiny, huge = of([0, -1e30, 1e30])[2].exp2
    assert one == 1
    assert 0 <= tiny < 1e-37
    assert 1e37 < huge < np.inf


def test_log2(of):
    x, _, got = of(np.concatenate([np.geomspace(1e-37, 1e38, COUNT), np.linspace(0.5, 2, COUNT)]))
    assert_allclose(got.log2, np.log2(x), rtol=FEW_ULPS)


def test_power(of):
    x, y, got = of(*np.random.default_rng(0).uniform((0.01, -3), (10, 3), (COUNT, 2)).T)
    assert_allclose(got.power, x**y, rtol=FEW_ULPS * abs(y * np.log2(x)).max())


def test_on_circle(of):
    x, _, got = of(np.linspace(-4, 4, COUNT + 1))
    assert_allclose(got.circle[:, 0] + 1j * got.circle[:, 1], np.exp(2j * np.pi * x), rtol=0, atol=FEW_ULPS)


def test_turn_of(of):
    rng, axes = np.random.default_rng(0), [(1, 0), (0, 1), (-1, 0), (0, -1), (1, 1), (0, 0)]
    x, y, got = of(*np.vstack([rng.normal(size=(COUNT, 2)) * 10 ** rng.uniform(-12, 12, (COUNT, 1)), axes]).T)
    assert_allclose(got.turn, np.arctan2(y, x) / (2 * np.pi), rtol=0, atol=FEW_ULPS / 2)


def test_is_finite(of):
    x, y, got = of([0, 1e38, np.inf, -np.inf, np.nan, np.inf], [0, -1e38, 0, 0, 0, -np.inf])
    assert_array_equal(got.finite, np.isfinite(x) & np.isfinite(y))


def test_a_frame_about_any_vector_is_orthonormal_and_right_handed(backend):
    rng = np.random.default_rng(0)
    unit = np.vstack([unit_vectors(rng, COUNT), np.eye(3), -np.eye(3), (1e-5, 0, -1)])
    got = run(backend, vector_functions, len(unit), vectors=unit * 10 ** rng.uniform(-15, 15, (len(unit), 1)))
    frames = np.stack([got.first, got.second, got.unit], axis=1).astype(float)
    assert abs(frames @ frames.swapaxes(1, 2) - np.eye(3)).max() < FEW_ULPS
    assert_allclose(got.unit, unit, atol=FEW_ULPS)
    assert_allclose(got.crossed, unit, atol=FEW_ULPS)
    assert_allclose(dots(got.tilted, unit), 0.6, atol=FEW_ULPS)
    assert_allclose(np.linalg.norm(got.tilted, axis=1), 1, atol=FEW_ULPS)


def test_zero_stays_zero_when_normalized(backend):
    assert not run(backend, vector_functions, 1, vectors=np.zeros(3)).unit.any()
