"""A ray that leaves a triangle does not hit it again, whatever its shape."""

import numpy as np
import pytest

from pellucid import Material, Mesh, Object, placement
from pellucid.dsl.language import Buffer, Record, Table, Vec3, Work
from pellucid.kernel.features import INSTANCES
from pellucid.kernel.geometry.bvh import face_of
from pellucid.kernel.geometry.traversal import NO_HIT, intersect
from pellucid.kernel.integrator.ray import Ray
from pellucid.kernel.integrator.surface import spawn_ray, surface_at
from pellucid.kernel.material.media import AIR, Media
from pellucid.kernel.math.functions import FAR
from pellucid.kernel.world import World
from tests.kernel.launching import packed, run, unit_vectors, world_of

TRIANGLES, RAYS = 150, 30_000


class BounceJob(Record):
    world: World
    origins: Table[Vec3]
    directions: Table[Vec3]
    onward: Table[Vec3]
    hits: Buffer[bool]
    hits_again: Buffer[bool]


def bounce(job: BounceJob, work: Work):
    bvh = job.world.bvh
    for i in work:
        ray = Ray(origin=job.origins[i], direction=job.directions[i], media=Media(top=AIR))
        hit = intersect(bvh, ray.origin, ray.direction, FAR, False)
        if hit.slot != NO_HIT:
            surface = surface_at(job.world, ray, hit, 1.0)
            spawn_ray(surface, ray, job.onward[i])
            hit = intersect(bvh, ray.origin, ray.direction, FAR, False)
            job.hits[i] = True
            job.hits_again[i] = hit.slot != NO_HIT and face_of(bvh.instances[hit.instance], hit.slot) == surface.face


def slivers(rng, width, apex):
    """Their third corners lie `width` beside the line of the other two, `apex` of the way along it."""
    along = unit_vectors(rng, TRIANGLES) * rng.choice([1, 1, 0.05], (TRIANGLES, 3))
    across = np.cross(along, unit_vectors(rng, TRIANGLES))
    corners = np.stack([-along, along, (2 * apex - 1) * along + width * across], axis=1)
    return rng.permuted(np.tile(np.arange(3), (TRIANGLES, 1)), axis=1), corners + rng.normal(size=(TRIANGLES, 1, 3))


@pytest.mark.parametrize("is_instance", [False, True], ids=["merged", "instanced"])
@pytest.mark.parametrize("scale", [1e-3, 1, 1e3])
@pytest.mark.parametrize("apex", [1, 0.5], ids=["needles", "caps"])
@pytest.mark.parametrize("width", [1, 3e-2, 1e-3, 1e-5])
def test_a_ray_that_leaves_a_sliver_is_clear_of_it(backend, width, apex, scale, is_instance):
    rng = np.random.default_rng(0)
    order, corners = slivers(rng, width, apex)
    mesh = Mesh(corners.reshape(-1, 3), order + 3 * np.arange(TRIANGLES)[:, None])
    placed = Object(mesh, Material.mirror(), placement(0, (2, 3, 1), scale))
    scene = packed(backend, [] if is_instance else [placed])
    scene.follow([placed])
    targets = np.einsum("ni,nij->nj", rng.dirichlet((1, 1, 1), RAYS), rng.choice(corners, RAYS))
    directions = unit_vectors(rng, RAYS)
    origins = targets @ placed.transform[:3, :3].T - scale * directions - scene.geometry.origin
    rays = {"origins": origins, "directions": directions, "onward": unit_vectors(rng, RAYS)}
    got = run(backend, bounce, RAYS, INSTANCES * is_instance, world=world_of(scene), **rays)
    assert got.hits.mean() > 0.5
    assert not got.hits_again.any()
