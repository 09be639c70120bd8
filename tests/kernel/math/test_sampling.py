"""The random numbers, and the sampling of the sky."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from pellucid import Environment
from pellucid.dsl.language import Buffer, Record, Table, Vec3, Work, u32
from pellucid.kernel.light.environment import band_pdf, eval_environment, sample_band, within_band
from pellucid.kernel.math.sampler import Sampler, choose, sample_2d
from pellucid.kernel.world import World
from tests.kernel.chi_square import DEVIATIONS, DIRECTIONS, assert_distributed
from tests.kernel.launching import packed, run, world_of


class PairJob(Record):
    seeds: Table[u32]
    indices: Table[u32]
    dimension: int
    x: Buffer[float]
    y: Buffer[float]
    chosen: Buffer[bool]
    reused: Buffer[float]


def draw_pairs(job: PairJob, work: Work):
    for i in work:
        x, y = sample_2d(Sampler(job.seeds[i], job.indices[i]), job.dimension)
        job.x[i], job.y[i] = x, y
        job.chosen[i], job.reused[i] = choose(x, 0.25)


def pairs(backend, seeds, indices, dimension=0):
    seeds, indices = np.broadcast_arrays(seeds, indices)
    return run(backend, draw_pairs, len(seeds), seeds=seeds, indices=indices, dimension=dimension)


def counts(x, y, across, down):
    return np.histogram2d(x, y, (across, down), [(0, 1), (0, 1)])[0]


@pytest.mark.parametrize("bits", [1, 4, 10])
@pytest.mark.parametrize(("seed", "dimension", "block"), [(0, 0, 0), (12345, 3, 0), (2**32 - 1, 40, 7)])
def test_each_block_of_a_sequence_has_one_point_in_every_elementary_interval(backend, bits, seed, dimension, block):
    got = pairs(backend, seed, np.arange(2**bits) + block * 2**bits, dimension)
    for across in range(bits + 1):
        assert_array_equal(counts(got.x, got.y, 2**across, 2 ** (bits - across)), 1)


@pytest.mark.parametrize("over", ["seeds", "indices"])
def test_dimensions_are_uniform_and_independent(backend, over):
    """Neighbouring members of a sequence are stratified, not independent, so only one in 64 is taken."""
    many, side = np.arange(2**14), 8
    first, second = (pairs(backend, *((many, 5) if over == "seeds" else (5, many * 64)), each) for each in (3, 4))
    for x, y in (first.x, first.y), (first.x, second.x), (first.y, second.y):
        expected = len(many) / side**2
        statistic = ((counts(x, y, side, side) - expected) ** 2 / expected).sum()
        assert statistic < side**2 + DEVIATIONS * np.sqrt(2 * side**2)


def test_a_number_is_still_stratified_after_a_choice(backend):
    got = pairs(backend, 1, np.arange(256))
    assert_array_equal(np.histogram(got.reused[got.chosen], 64, (0, 1))[0], 1)
    assert_array_equal(np.histogram(got.reused[~got.chosen], 64, (0, 1))[0], 3)


class SkyJob(Record):
    world: World
    band: int
    numbers: Table[Vec3]
    sampled: Buffer[Vec3]
    weight: Buffer[Vec3]
    looked_up: Buffer[Vec3]
    pdf: Buffer[float]  # Of `numbers`, taken as a direction.


def sample_sky(job: SkyJob, work: Work):
    sky, band = job.world.lights.environment, job.world.lights.bands[job.band]
    for i in work:
        direction, radiance, pdf = sample_band(sky, band, job.numbers[i].x, job.numbers[i].y)
        job.sampled[i], job.weight[i] = direction, radiance / pdf
        job.looked_up[i] = within_band(band, eval_environment(sky, direction, 0.0)) / band_pdf(sky, band, direction)


def weigh_sky(job: SkyJob, work: Work):
    for i in work:
        job.pdf[i] = band_pdf(job.world.lights.environment, job.world.lights.bands[job.band], job.numbers[i])


@pytest.mark.parametrize("rotation", [0, 37.5])
@pytest.mark.parametrize(("sun", "band"), [(0, 0), (5000, 0), (5000, 1)], ids=["plain", "around a sun", "sun"])
def test_the_sky_is_sampled_by_its_density(backend, sun, band, rotation):
    rng, count, scene = np.random.default_rng(0), 100_000, packed(backend, [])
    pixels = rng.random((48, 96, 3)) ** 4
    pixels[30:, :40] = 0
    pixels[11:13, 59:61] += sun
    job = {"world": world_of(scene, Environment(pixels), rotation), "band": band}
    got = run(backend, sample_sky, count, numbers=rng.random((count, 3)), **job)
    # The sky's pole is +Y. With the test's pole there too, the steps of the density fall between its points.
    pdf = run(backend, weigh_sky, len(DIRECTIONS), numbers=np.roll(DIRECTIONS, -1, axis=1), **job).pdf
    assert_distributed(np.roll(got.sampled, 1, axis=1), pdf, count)
    # Rounding moves a few directions into the next texel.
    assert_allclose(np.quantile(abs(got.looked_up - got.weight), 0.99) / got.weight.mean(), 0, atol=1e-3)
