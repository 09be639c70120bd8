"""Visual importance, for guiding photons: the density of the surface points that the camera's ray tree sees."""

from pellucid.dsl.intrinsics import atomic_add
from pellucid.dsl.language import Buffer, Record, Table, Vec3, Work, u32
from pellucid.kernel.cache.hash_grid import (
    DEPTH_OFFSET,
    MISSING,
    CellSize,
    Grid,
    Key,
    find,
    insert,
    key_of,
    level_of,
    size_of,
    wanted_size,
    whole,
)
from pellucid.kernel.math.functions import length
from pellucid.kernel.math.sampler import hash32

NEAR_POINTS = 8  # How many visible points `proximity` samples.
SOFTENING = 3.0  # Voxels, added to each distance so that `proximity` stays bounded near a visible point.


class Importance(Record):
    """Points where probes have landed, and how many of them each voxel has."""

    grid: Grid
    voxels: CellSize
    points: Table[Vec3]
    counts: Buffer[int]
    point_count: int


def voxel_at(importance: Importance, point: Vec3) -> Key:
    level = level_of(wanted_size(importance.voxels, point))
    place = point * size_of(-level) + DEPTH_OFFSET
    return key_of(0, level, whole(place.x), whole(place.y), whole(place.z))


def count_points(importance: Importance, work: Work) -> None:
    for index in work:
        slot, _ = insert(importance.grid, voxel_at(importance, importance.points[index]))
        atomic_add(importance.counts, slot, 1)


def points_per_area(importance: Importance, point: Vec3) -> float:
    """How densely probes have landed about a point."""
    slot, size = (
        find(importance.grid, voxel_at(importance, point)),
        size_of(level_of(wanted_size(importance.voxels, point))),
    )
    return importance.counts[slot] / (size * size) if slot != MISSING else 0.0


def proximity(importance: Importance, point: Vec3, seed: u32) -> float:
    """A prior for how much a caster at this point matters to the view.

    It falls as the cube of the distance to visible points, so that its integral over an endless plane is finite.
    """
    total = 0.0
    for index in range(NEAR_POINTS):
        visible = importance.points[int(hash32(seed + u32(index)) % u32(importance.point_count))]
        reach = length(point - visible) + SOFTENING * wanted_size(importance.voxels, visible)
        nearness = wanted_size(importance.voxels, importance.points[0]) / reach  # With no unit, so it fits in float32.
        total += nearness * nearness * nearness
    return total
