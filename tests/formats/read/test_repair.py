"""Glass as people model it."""

import warnings
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from pellucid import Camera, Material, Mesh, Notice, Scene, render, shapes
from pellucid.scene.normals import area_vectors
from tests.formats.read.files import GLASS, volume

CLEAR, OPAQUE = Material.glass(), Material()


def cube(size=1, at=0):
    mesh = shapes.box(size, size, size)
    return replace(mesh, positions=mesh.positions + at)


def inverted(mesh):
    return replace(mesh, triangles=mesh.triangles[:, ::-1], normals=-mesh.normals)


def part(mesh, faces):
    return replace(mesh, triangles=mesh.triangles[faces])


def together(*parts):
    return replace(Mesh.joined(parts, "thing"), slots=None)


def repaired(mesh, notice, material=CLEAR):
    with pytest.warns(Notice, match=notice):
        return Scene().add(mesh, material)


def assert_normals_follow_faces(mesh):
    assert (
        (area_vectors(mesh.positions[mesh.triangles])[:, None] * mesh.normals[mesh.triangles]).sum(axis=2) > 0
    ).all()


SOUND = {
    "split along seams": shapes.sphere(1, 16),
    "spread over slots": Mesh.joined([part(cube(), [face]) for face in range(12)]),
    "with a bubble": together(cube(), inverted(cube(0.5))),
    "with overlapping parts": together(cube(), cube(1, 0.3), cube(0.1)),
    "with a bead in a bubble": together(cube(), inverted(cube(0.5)), cube(0.25)),
    "far from the origin": cube(0.01, 1e6),
}


@pytest.mark.parametrize("name", SOUND)
def test_sound_glass_is_left_alone(name):
    assert Scene().add(SOUND[name], CLEAR).mesh is SOUND[name]


def test_opaque_meshes_are_left_alone():
    mesh = inverted(cube())
    assert Scene().add(mesh).mesh is mesh


@pytest.mark.parametrize(
    ("mesh", "notice", "expected"),
    [
        (together(inverted(cube())), "'thing'.*inside out", 1),
        (together(inverted(cube()), cube(0.5)), "inside out", 1 - 0.125),
        (together(cube(), inverted(cube(0.5, 2))), "inside out", 1 + 0.125),
        (together(cube(), cube()), "12 duplicated", 1),
        (together(inverted(cube()), cube()), "12 duplicated", 1),
        (together(cube(), inverted(part(cube(), [3]))), "1 duplicated", 1),
        (together(cube(), inverted(cube()), cube(0.5), inverted(cube(0.5))), "24 duplicated", 1 - 0.125),
        (together(part(cube(), slice(2, None)), inverted(part(cube(), [0, 1]))), "2 faces.*against", 1),
    ],
)
def test_faults_are_repaired(mesh, notice, expected):
    better = repaired(mesh, notice).mesh
    assert volume(better) == pytest.approx(expected)
    assert_normals_follow_faces(better)


def test_an_inverted_bead_in_the_hole_of_a_ring_is_no_bubble():
    ring = shapes.lathe([(2, -1), (3, -1), (3, 1), (2, 1), (2, -1)], 12)
    assert volume(repaired(together(ring, inverted(cube())), "inside out").mesh) == pytest.approx(volume(ring) + 1)


def test_the_wall_between_mirrored_halves_goes():
    half = cube(1, (0.5, 0, 0))
    other = replace(half, positions=half.positions * (-1, 1, 1), triangles=half.triangles[:, ::-1])
    mesh = Scene().add(together(half, other), CLEAR).mesh
    assert (len(mesh.triangles), volume(mesh)) == (20, pytest.approx(2))


def test_a_drink_may_share_faces_with_its_glass():
    mesh = Mesh.joined([together(cube(), inverted(cube(0.5))), cube(0.5)])
    assert Scene().add(mesh, [CLEAR, Material.preset("water")]).mesh is mesh


def test_a_sheet_becomes_a_thin_wall_and_the_solid_beside_it_stays():
    placed = repaired(together(cube(1, 3), shapes.plane()), "open sheet")
    assert [placed.materials[slot].solid for slot in placed.mesh.slots] == [True] * 12 + [False] * 2


def test_a_level_sheet_of_water_is_a_pool():
    assert repaired(shapes.plane(), "pool", Material.preset("water")).material.solid


def test_a_solid_with_a_hole_stays_solid():
    mesh = part(cube(), slice(1, None))
    assert repaired(mesh, "holes").mesh is mesh


def test_opaque_faces_close_a_solid_but_not_a_window():
    mesh = Mesh.joined([part(cube(), slice(2, None)), part(cube(), [0, 1])])
    assert Scene().add(mesh, [CLEAR, OPAQUE]).mesh is mesh
    assert not repaired(mesh, "open sheet", [OPAQUE, CLEAR]).materials[-1].solid


def test_the_inner_wall_of_a_bowl_with_no_rim_keeps_facing_in():
    outer = part(cube(), slice(2, None))
    inner = inverted(replace(outer, positions=outer.positions * 0.9 + (0, 0.05, 0)))
    mesh = together(outer, inner)
    assert repaired(mesh, "holes").mesh is mesh


def test_instances_share_one_repair_and_one_notice(gltf, tmp_path):
    bad = inverted(cube())
    mesh = gltf.mesh(bad.positions, bad.triangles, material=gltf.add("materials", **GLASS))
    gltf.add("nodes", mesh=mesh)
    gltf.add("nodes", mesh=mesh)
    with pytest.warns(Notice, match="inside out") as caught:
        first, second = gltf.load(tmp_path).objects
    assert first.mesh is second.mesh
    assert (len(caught), volume(first.mesh)) == (1, pytest.approx(1))


def test_a_solid_cut_into_objects_is_joined_but_panes_side_by_side_are_not(gltf, tmp_path):
    glass, box = gltf.add("materials", **GLASS), cube()
    for shift in 5, 6:
        gltf.shown(shapes.plane().positions + np.array((shift, 0, 0)), shapes.plane().triangles, material=glass)
    for faces in np.split(box.triangles, 6):
        gltf.shown(box.positions, faces, material=glass)
    with pytest.warns(Notice) as caught:
        *panes, solid = gltf.load(tmp_path).objects
    assert ["pieces of one solid" in str(each.message) for each in caught] == [True, False, False]
    assert [each.materials[-1].solid for each in (*panes, solid)] == [False, False, True]
    assert volume(solid.mesh) == pytest.approx(1)


def test_an_inside_out_opaque_object_is_shown_unless_it_is_a_room(gltf, tmp_path):
    room = inverted(cube(4))
    gltf.shown(room.positions, room.triangles, NORMAL=room.normals)
    with pytest.warns(Notice, match="double-sided"):
        assert gltf.load(tmp_path).objects[0].material.double_sided
    gltf.shown()
    assert not gltf.load(tmp_path).objects[0].material.double_sided


@pytest.mark.parametrize("faulty", [inverted(cube()), together(cube(), inverted(cube()))])
def test_repaired_glass_absorbs_as_a_sound_cube_does(faulty):
    scene = Scene(cameras=[Camera.look_at((0, 0, 5), (0, 0, 0), fov=1)])
    with pytest.warns(Notice):
        scene.add(faulty, Material.glass(ior=1, attenuation_color=(0.5, 0.25, 1), attenuation_distance=1))
    color = render(scene, size=(8, 8), env=1, quality="realtime", device="cpu").color
    assert_allclose(color.mean(axis=(0, 1)), (0.5, 0.25, 1), atol=0.01)


@pytest.mark.parametrize("seed", range(20))
def test_any_mix_of_turned_and_doubled_faces_gives_the_ball_back(seed):
    random, ball = np.random.default_rng(seed), shapes.sphere(1, 12)
    triangles = np.vstack([ball.triangles, ball.triangles[random.random(len(ball.triangles)) < random.random()]])
    turned = random.random(len(triangles)) < random.random()
    triangles[turned] = triangles[turned, ::-1]
    with warnings.catch_warnings(action="ignore", category=Notice):
        mesh = Scene().add(replace(ball, triangles=random.permutation(triangles)), CLEAR).mesh
    assert len(mesh.triangles) == len(ball.triangles)
    assert_allclose(volume(mesh), volume(ball))
    assert_array_equal(mesh.normals, ball.normals)
