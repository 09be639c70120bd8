"""The irradiance cache, which ends paths at their second diffuse hit.

The first hit acts as a final gather over many cells, so single cells do not show. As in Ward, Rubinstein and Clear
(1988), light is not shared near other geometry: a cell there may reach under a wall and leak, so the path goes on
instead.
"""

from pellucid.dsl.intrinsics import advance, atomic_add
from pellucid.dsl.language import Buffer, Record, Vec3, u32
from pellucid.kernel.cache.hash_grid import MISSING, Grid, Key, add_light, find, summed_light

CACHE_WORDS = 8  # For each cell: the sums of red, green and blue, then these two counts.
PROBES, NEAR_HITS = 6, 7
LEAST_PROBES = 24  # A cell with fewer is not trusted.
PROBES_PER_NEAR_HIT = 32  # Nor is one where more than 1 in this many probes hit geometry within a cell's width.


class IrradianceCache(Record):
    grid: Grid
    sums: Buffer[u32]
    cell_angle: float  # A cell's width over the length of the ray that reads it. 0 if there is no cache.


def add_irradiance(cache: IrradianceCache, slot: int, light: Vec3, has_near_hit: bool) -> None:
    """`light` is irradiance over π."""
    sums = advance(cache.sums, slot * CACHE_WORDS)
    add_light(cache.grid, sums, light)
    atomic_add(sums, PROBES, u32(1))
    if has_near_hit:
        atomic_add(sums, NEAR_HITS, u32(1))


def cached_irradiance(cache: IrradianceCache, key: Key) -> tuple[Vec3, bool]:
    """A cell's irradiance over π, and whether it can be trusted."""
    slot = find(cache.grid, key)
    if slot == MISSING:
        return Vec3(0.0), False
    sums = advance(cache.sums, slot * CACHE_WORDS)
    is_trusted = sums[PROBES] >= max(u32(LEAST_PROBES), sums[NEAR_HITS] * PROBES_PER_NEAR_HIT)
    return summed_light(cache.grid, sums) / float(sums[PROBES]), is_trusted
