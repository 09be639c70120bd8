"""The BVH against brute force, in every layout and with both traversals."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from pellucid import DeviceError, Material, Mesh, Object, placement, shapes
from pellucid.accel import build as builder
from pellucid.backends.cpu.device import Cpu, cpu_target, host_target
from pellucid.backends.cpu.layout import WideLayout
from pellucid.backends.cuda import device as cuda
from pellucid.backends.wgpu.device import Wgpu
from pellucid.backends.wgpu.target import wgsl_target
from pellucid.dsl.intrinsics import any_lane, batch_size, claim, claim_together, local_for_batch
from pellucid.dsl.language import Buffer, Record, Table, Vec3, Work
from pellucid.kernel.features import INSTANCES
from pellucid.kernel.geometry.bvh import FINISHED, MAX_LEVELS, part_of
from pellucid.kernel.geometry.traversal import (
    NO_HIT,
    TraversalState,
    begin_traversal,
    has_twin,
    intersect,
    intersect_batch,
    traversal_scratch,
)
from pellucid.kernel.world import World
from tests.kernel.launching import dots, packed, run, unit_vectors, world_of

BLOCKER, SHEET = Material.emitter(1), Material.glass(solid=False)
TOLERANCE = 1e-5  # Of the scene's size. A ray this near an edge may go either way.


class RayJob(Record):
    world: World
    origins: Table[Vec3]
    directions: Table[Vec3]
    t_max: float
    any_hit: bool
    distance: Buffer[float]
    owner: Buffer[int]
    twinned: Buffer[bool]


def store_hit(job, i, hit):
    job.distance[i], job.owner[i] = hit.distance, -1
    if hit.slot != NO_HIT:
        job.twinned[i] = has_twin(job.world.bvh, hit)
        job.owner[i] = job.world.parts[part_of(job.world.bvh.instances[hit.instance], hit.slot)].owner


def shoot(job: RayJob, work: Work):
    for i in work:
        store_hit(job, i, intersect(job.world.bvh, job.origins[i], job.directions[i], job.t_max, job.any_hit))


def shoot_in_batches(job: RayJob, work: Work):
    traversals, items, scratch, busy = (
        local_for_batch(TraversalState, 1),
        local_for_batch(int, 1),
        traversal_scratch(),
        True,
    )
    for index in range(batch_size()):
        traversals[index], items[index] = TraversalState(link=FINISHED, any_hit=job.any_hit), -1
    while any_lane(busy):
        busy = False
        for index in range(batch_size()):
            state = traversals[index]
            item = claim_together(work, state.link == FINISHED)
            if state.link == FINISHED:
                if items[index] >= 0:
                    store_hit(job, items[index], state.hit)
                items[index] = item
                if items[index] >= 0:
                    state.origin, state.direction = job.origins[items[index]], job.directions[items[index]]
                    begin_traversal(state, job.t_max)
            busy |= items[index] >= 0
        intersect_batch(job.world.bvh, traversals, scratch)


@cache
def target_for(layout):
    """LLVM splits vectors that are wider than the processor's, so every layout runs on any machine."""
    host = host_target()
    if layout == "8 lanes" and "+avx2" in host.features.split(","):
        return cpu_target(host.triple, "haswell", "+avx2,+fma")
    if layout == "GPU traversal":
        bindings = {name: bound for name, bound in cuda.TARGET.bindings.items() if name is not claim}
        return replace(
            cuda.TARGET, triple=host.triple, processor=host.processor, features=host.features, bindings=bindings
        )
    lanes = int(layout.split()[0])
    return replace(host, lanes=lanes, layout=WideLayout(lanes, lanes))


ON_CPU = ["16 lanes", "8 lanes", "GPU traversal"]


@pytest.fixture(scope="module", params=[*ON_CPU, "cuda", "cuda before Ampere", "wgpu", "wgpu the other way"])
def tracer(request):
    if "wgpu" in request.param:
        adapter = request.getfixturevalue("adapter")
        other_way = wgsl_target("subgroup" in adapter.features, halves=False, persistent=adapter.kind != "software")
        return Wgpu(None if request.param == "wgpu" else other_way)
    if request.param in ON_CPU:
        return Cpu(target=target_for(request.param))
    try:
        return cuda.Cuda(None if request.param == "cuda" else cuda.TARGET_BEFORE_AMPERE)
    except DeviceError as error:
        pytest.skip(str(error))


@pytest.fixture(params=[False, True], ids=["merged", "instanced"])
def build(request, tracer):
    def make(objects):
        """Objects that come after the first build are instances. Where there are several, one stays merged."""
        scene = packed(tracer, objects[: len(objects) > 1] if request.param else objects)
        scene.follow(objects)
        assert bool(scene.features & INSTANCES) == request.param
        return scene

    return make


def cast(tracer, scene, origins, directions, t_max=1e30, any_hit=False):
    rays = {"origins": origins - scene.geometry.origin, "directions": directions, "any_hit": any_hit}
    alone, batched = (
        run(tracer, kernel, len(origins), scene.features & INSTANCES, world=world_of(scene), t_max=t_max, **rays)
        for kernel in (shoot, shoot_in_batches)
    )
    np.testing.assert_array_equal(batched.owner >= 0, alone.owner >= 0)
    if not any_hit:
        np.testing.assert_allclose(batched.distance, alone.distance, rtol=TOLERANCE)
    return batched


def corners_of(objects):
    return np.concatenate(
        [(x.mesh.positions @ x.transform[:3, :3].T + x.transform[:3, 3])[x.mesh.triangles] for x in objects]
    )


def brute_force(objects, origins, directions, margin):
    """The distance to the nearest triangle, if each is grown by `margin` as the ray sees it."""
    corners = corners_of(objects)
    a, b, c = corners.swapaxes(0, 1)
    normals, moments = np.cross(b - a, c - a), np.cross(origins, directions)
    with np.errstate(all="ignore"):
        slants = directions @ normals.T
        distances = (dots(a, normals) - origins @ normals.T) / slants
        inside = np.isfinite(distances) & (distances > 0)
        for start, end in (a, b), (b, c), (c, a):  # Plücker's test of the side on which a line passes an edge.
            side = (directions @ np.cross(start, end).T + moments @ (end - start).T) * np.sign(slants)
            inside &= side >= -margin * np.linalg.norm(end - start, axis=1)
    return np.where(inside, distances, np.inf).min(axis=1)


def rays_at(objects, rng, count=300):
    """Half are aimed at triangles, and some of the others run along the axes."""
    corners = corners_of(objects)
    size = np.abs(corners).max() or 1.0
    origins, directions = rng.uniform(-size, size, (count, 3)), unit_vectors(rng, count)
    targets = np.einsum("ni,nij->nj", rng.dirichlet((1, 1, 1), count), rng.choice(corners, count))
    directions[1::4] = rng.choice(np.vstack([np.eye(3), -np.eye(3)]), len(directions[1::4]))
    origins[::2] = (targets - size * directions)[::2]
    return origins, directions, size


def assert_finds_nearest(tracer, scene, objects):
    origins, directions, size = rays_at(objects, np.random.default_rng(1))
    got = cast(tracer, scene, origins, directions)
    found = np.where(got.owner >= 0, got.distance, np.inf)
    least, most = (brute_force(objects, origins, directions, sign * TOLERANCE * size) for sign in (1, -1))
    slack = 100 * TOLERANCE * size  # Rays at a slant magnify the error in distance.
    assert (found >= least - slack).all()
    assert (found <= most + slack).all()
    return got


def loose(corners):
    return Mesh(np.reshape(corners, (-1, 3)), np.arange(np.size(corners) // 3).reshape(-1, 3))


def soup(rng, count):
    return loose(rng.uniform(-1, 1, (count, 1, 3)) + rng.normal(size=(count, 3, 3)) * 0.1)


def scattered(rng, meshes):
    scales = rng.uniform(0.5, 1.5, (len(meshes), 3)) * rng.choice([-1, 1], (len(meshes), 3))
    places = [placement(rng.uniform(-1, 1, 3), rng.uniform(0, 360, 3), scale) for scale in scales]
    return [Object(mesh, BLOCKER, place) for mesh, place in zip(meshes, places, strict=True)]


@pytest.mark.parametrize(("objects", "triangles"), [(1, 1), (1, 17), (2, 600), (8, 30), (9, 30), (17, 30), (40, 30)])
def test_the_nearest_hit_is_that_of_brute_force(tracer, build, objects, triangles):
    rng = np.random.default_rng(triangles)
    objects = scattered(rng, [soup(rng, triangles), soup(rng, triangles)] * objects)[:objects]
    assert (assert_finds_nearest(tracer, build(objects), objects).owner >= 0).mean() >= 0.45


def test_a_shadow_ray_is_stopped_by_any_blocker_within_its_range(tracer, build):
    rng = np.random.default_rng(0)
    objects = scattered(rng, [soup(rng, 200) for _ in range(4)])
    objects[2].material = objects[3].material = SHEET
    origins, directions, size = rays_at(objects, rng)
    got = cast(tracer, build(objects), origins, directions, t_max=0.9 * size, any_hit=True)
    nearest, blocker = (brute_force(some, origins, directions, 0) for some in (objects, objects[:2]))
    np.testing.assert_array_equal(got.owner >= 0, nearest < 0.9 * size)
    is_blocked, is_sheet = np.isin(got.owner, (0, 1)), got.owner >= 2
    assert is_blocked.any()
    assert (blocker[is_blocked] < 0.9 * size).all()
    np.testing.assert_allclose(got.distance[is_sheet], nearest[is_sheet], atol=100 * TOLERANCE * size)


@pytest.mark.parametrize("scale", [1e-4, 1, 1e4])
@pytest.mark.parametrize("rotation", [0, (17, 41, 73)], ids=["upright", "turned"])
@pytest.mark.parametrize("mesh", [shapes.sphere(1, 40), shapes.box(2, 1, 3)], ids=["ball", "box"])
def test_no_ray_slips_through_a_shared_edge_or_vertex(tracer, build, mesh, rotation, scale):
    rng, count = np.random.default_rng(0), 40_000
    objects = [Object(mesh, BLOCKER, placement(0, rotation, scale))]
    corners, shares = rng.choice(corners_of(objects), count), rng.choice([0, 0.5, 1, *rng.random(5)], (count, 1))
    targets = corners[:, 0] + (corners[np.arange(count), rng.integers(1, 3, count)] - corners[:, 0]) * shares
    origins = rng.choice([0, 0.4], (count, 1)) * scale * unit_vectors(rng, count)
    distances = np.linalg.norm(targets - origins, axis=1)
    got = cast(tracer, build(objects), origins, (targets - origins) / distances[:, None])
    assert (got.owner == 0).all()
    np.testing.assert_allclose(got.distance, distances, rtol=TOLERANCE)


@pytest.mark.parametrize("distance", [0.05, 1, 300])
@pytest.mark.parametrize("slope", [0, 1e-6, 2e-4, 1e-2, 1])
def test_rays_that_graze_the_boxes_find_what_is_in_them(tracer, build, slope, distance):
    """Squares that face an axis fill their boxes, and the rays pass just inside their rims."""
    rng, count = np.random.default_rng(0), 20_000
    centres = rng.uniform(-1, 1, (500, 3)) * rng.choice([0.1, 1], (500, 1))
    square = np.array([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, -1, 0), (1, 1, 0), (-1, 1, 0)]) * 0.01
    objects = [Object(loose(centres[:, None] + square), BLOCKER)]
    inset = 0.01 - 1e-6 * (1 + distance)
    targets = rng.choice(centres, count) + rng.choice([-inset, inset], (count, 3)) * (1, 1, 0)
    directions = rng.normal(size=(count, 3)).clip(-1, 1) * (slope, slope, 0) + rng.choice([-1, 1], (count, 1)) * (
        0,
        0,
        1,
    )
    got = cast(tracer, build(objects), targets - directions * distance, directions)
    assert (got.distance <= distance + 1e-5 * (1 + distance)).all()


def fan(count=1000):
    """A tilted disc of slivers, as a lathe makes the bottom of a glass."""
    turn, spoke = np.linspace(0, 2 * np.pi, count + 1), np.arange(count)
    positions = np.vstack([np.column_stack([np.cos(turn), 0 * turn, np.sin(turn)]), (0, 0, 0)])
    mesh = Mesh(positions, np.column_stack([spoke + 1, spoke, np.full(count, count + 1)]))
    return Object(mesh, BLOCKER, placement(0, (30, 20, 40)))


def slot_count(scene):
    return (scene.geometry.blas_and_instance(0)[0].group.blases._topology.order >= 0).sum()


def test_sliced_slivers_are_hit_everywhere_and_only_once(tracer, build):
    rng, objects = np.random.default_rng(0), [fan()]
    scene, corners = build(objects), rng.choice(corners_of(objects), 30_000)
    assert slot_count(scene) > 3 * len(objects[0].mesh.triangles)
    targets = np.einsum("ni,nij->nj", 0.05 + 0.85 * rng.dirichlet((1, 1, 1), len(corners)), corners)
    directions = objects[0].transform[:3, 1] + 0.5 * unit_vectors(rng, len(corners))
    got = cast(tracer, scene, targets - directions, directions)
    np.testing.assert_allclose(got.distance, 1, atol=TOLERANCE)
    assert not got.twinned.any()


def test_slicing_keeps_to_its_budget(tracer, monkeypatch):
    monkeypatch.setattr(builder, "MIN_SLICE_BUDGET", 5000)
    objects = [fan()]
    scene = packed(tracer, objects)
    assert 0 < slot_count(scene) - len(objects[0].mesh.triangles) <= 5000
    assert_finds_nearest(tracer, scene, objects)


def test_a_sliced_mesh_can_be_deformed(tracer, build):
    objects = [fan()]
    scene = build(objects)
    for _ in range(2):
        objects[0].mesh = replace(objects[0].mesh, positions=objects[0].mesh.positions[:, ::-1] + 0.3)
        scene.follow(objects)
        assert slot_count(scene) == len(objects[0].mesh.triangles)
        assert_finds_nearest(tracer, scene, objects)


def test_a_refitted_tree_follows_its_mesh(tracer, build):
    rng = np.random.default_rng(0)
    objects = scattered(rng, [soup(rng, 400), soup(rng, 400)])
    scene = build(objects)
    for _ in range(3):
        objects[1].mesh = replace(objects[1].mesh, positions=soup(rng, 400).positions * 1.5 + rng.normal(size=3))
        scene.follow(objects)
        assert_finds_nearest(tracer, scene, objects)


TRIANGLE = np.array([(1, 0, 0), (0, 1, 0.2), (-1, -1, 0.1)])
STEPS = np.arange(600)[:, None, None]
AWKWARD = {
    "all the same": TRIANGLE + 0 * STEPS,
    "one centre": (TRIANGLE - (0, 0, 0.1)) * (1 + STEPS),
    "on one line": TRIANGLE + STEPS * (0.01, 0, 0),
    "in one plane": (TRIANGLE * 0.1 + np.random.default_rng(0).normal(size=(600, 1, 3))) * (1, 1, 0),
    "growing geometrically": (TRIANGLE + 3) * 1.05 ** (STEPS - 300),
    "slivers": TRIANGLE * (100, 0.01, 0.01) + STEPS * (0, 0.01, 0.01),
    "mostly points": TRIANGLE * (STEPS % 50 == 0) + STEPS * (0, 0, 0.01),
    "a speck in a stadium": np.vstack([TRIANGLE * 1e-6 + STEPS * 1e-7, TRIANGLE[None] * 1e6]),
    "a last bit apart": TRIANGLE + 1 + STEPS % 2 * 2.0**-23,
}


@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_meshes_are_built_and_traced(tracer, build, name):
    objects = [Object(loose(AWKWARD[name]), BLOCKER)]
    assert (assert_finds_nearest(tracer, build(objects), objects).owner == 0).any()


def test_no_tree_is_deeper_than_the_stacks_allow(tracer):
    sizes = np.repeat(2.0 ** np.arange(-40, 40), 8)[:, None, None]  # Each cut is cheapest if it parts the largest.
    objects = [Object(loose(sizes * (TRIANGLE + 1e3 * np.eye(3)[np.arange(len(sizes)) % 3, None]) / 1e3), BLOCKER)]
    scene = packed(tracer, objects)
    links = scene.geometry.blas_and_instance(0)[0].group.blases._topology.links.reshape(
        -1, tracer.target.layout.node_width
    )
    nodes, levels = [0], 0
    while len(nodes):
        nodes, levels = links[nodes][links[nodes] >= 0], levels + 1
    assert levels <= MAX_LEVELS
    assert (assert_finds_nearest(tracer, scene, objects).owner == 0).any()


def test_of_many_copies_in_one_place_only_the_first_two_are_traced(tracer):
    mesh = loose(TRIANGLE)
    objects = [Object(mesh, BLOCKER) for _ in range(1000)]
    scene = packed(tracer, objects)
    assert scene.geometry.tables(False)["nodes"].read().nbytes <= 512  # One node.
    assert set(assert_finds_nearest(tracer, scene, objects).owner) <= {-1, 0, 1}
    objects[-1].transform = placement((0, 0, 0.5))
    scene.follow(objects)
    assert 999 in assert_finds_nearest(tracer, scene, objects).owner


def test_a_thousand_meshes_in_one_place(tracer, build):
    objects = [Object(loose(TRIANGLE), BLOCKER) for _ in range(1000)]
    assert (assert_finds_nearest(tracer, build(objects), objects).owner >= 0).any()


def test_nothing_is_hit_in_an_empty_scene(tracer):
    directions = np.vstack([np.eye(3), unit_vectors(np.random.default_rng(0), 20)])
    assert (cast(tracer, packed(tracer, []), -directions, directions).owner == -1).all()
