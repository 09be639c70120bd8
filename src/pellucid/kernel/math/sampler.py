"""Random numbers that depend only on what they are for, so that a picture is the same on any number of threads."""

from pellucid.dsl.intrinsics import reverse_bits, select
from pellucid.dsl.language import Record, Table, u32

BELOW_ONE = 1.0 - 2.0**-24


class Sampler(Record):
    """One sample of a low-discrepancy sequence. The samples of a pixel share their seed."""

    seed: u32
    index: u32


def hash32(x: u32) -> u32:
    """Mixes the bits, with the multipliers of Wellons's low-bias hash."""
    x = u32(x)
    x = (x ^ x >> 16) * 0x7FEB352D
    x = (x ^ x >> 15) * 0x846CA68B
    return x ^ x >> 16


def unit_float(bits: u32) -> float:
    return float(int(bits >> 8)) * 2.0**-24


def owen_scramble(x: u32, seed: u32) -> u32:
    """A permutation in which each bit depends only on those below it (Laine and Karras 2011, Vegdahl 2021)."""
    x ^= x * 0x3D20ADEA
    x = (x + seed) * (seed >> 16 | 1)
    x ^= x * 0x05526C56
    return x ^ x * 0x53A22864


def sample_2d(sampler: Sampler, dimension: int) -> tuple[float, float]:
    """Two numbers in [0, 1): a point of Sobol's sequence, shuffled and Owen-scrambled as Burley does it (2020)."""
    seed = hash32(sampler.seed + u32(dimension) * 0x9E3779B9)
    first = reverse_bits(owen_scramble(reverse_bits(sampler.index), seed))
    # Sobol's second matrix is Pascal's triangle modulo 2, which factors into five shifts.
    second = first ^ (first >> 1 & 0x55555555)
    second ^= second >> 2 & 0x33333333
    second ^= second >> 4 & 0x0F0F0F0F
    second ^= second >> 8 & 0x00FF00FF
    second ^= second >> 16
    seed_x = hash32(seed)
    x, y = owen_scramble(first, seed_x), owen_scramble(second, hash32(seed_x))
    return unit_float(reverse_bits(x)), unit_float(reverse_bits(y))


def choose(number: float, share: float) -> tuple[bool, float]:
    """A Bernoulli trial with probability `share`, and the number remapped to [0, 1) for the next one."""
    chosen = number < share
    return chosen, min(number / share if chosen else (number - share) / (1.0 - share), BELOW_ONE)


def sample_cdf(cumulative: Table[float], count: int, number: float) -> tuple[int, float, float]:
    """Inverts a discrete CDF of `count` + 1 entries. Gives the index, its pmf, and the number remapped to [0, 1)."""
    low, high = 0, count
    while high - low > 1:
        middle = (low + high) >> 1
        is_above = cumulative[middle] <= number
        low, high = select(is_above, middle, low), select(is_above, high, middle)
    share = cumulative[low + 1] - cumulative[low]
    return low, share, min((number - cumulative[low]) / share, BELOW_ONE)
