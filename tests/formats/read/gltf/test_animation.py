"""Node animation, skins and morph targets."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from pellucid import Material, Scene, SceneError, Texture, placement
from tests.formats.read.files import QUAD, QUAD_UVS, TRIANGLE, world_positions

SLIDE = [(0, 0, 0), (4, 0, 0)]


def turn_about_z(degrees):
    return np.array([0, 0, np.sin(np.radians(degrees / 2)), np.cos(np.radians(degrees / 2))])


def x_at(scene, time, index=0):
    scene.pose(time)
    return scene.objects[index].transform[0, 3]


@pytest.mark.parametrize(
    ("interpolation", "values", "expected"),
    [
        ("STEP", SLIDE, [0, 0, 0, 4, 4]),
        ("LINEAR", SLIDE, [0, 1, 2, 4, 4]),
        # x = (t - 1)³ / 2, whose slopes at the two keys are 0 and 6.
        ("CUBICSPLINE", [(x, 0, 0) for x in (9, 0, 0, 6, 4, 9)], [0, 1 / 16, 0.5, 4, 4]),
    ],
)
def test_interpolation(gltf, tmp_path, interpolation, values, expected):
    gltf.animate(
        gltf.add("nodes", mesh=gltf.mesh(), translation=[7, 0, 0]), "translation", [1, 3], values, interpolation
    )
    scene = gltf.load(tmp_path)
    assert (scene.duration, scene.objects[0].transform[0, 3]) == (3, 7)
    assert [x_at(scene, time) for time in (0, 1.5, 2, 3, 9, None)] == pytest.approx([*expected, 7])


def test_rotation_is_steady_and_takes_the_short_way(gltf, tmp_path):
    gltf.animate(gltf.shown(), "rotation", [0, 1], [turn_about_z(0), -turn_about_z(160)])
    scene = gltf.load(tmp_path)
    scene.pose(0.25)
    assert_allclose(scene.objects[0].transform, placement(rotation=(0, 0, 40)), atol=1e-6)


def test_children_lights_and_cameras_follow_and_nothing_else_is_touched(gltf, tmp_path):
    gltf.json["extensions"] = {"KHR_lights_punctual": {"lights": [{"type": "point"}]}}
    camera = gltf.add("cameras", perspective={"yfov": 1})
    light = {"KHR_lights_punctual": {"light": 0}}
    child = gltf.add("nodes", mesh=gltf.mesh(), camera=camera, extensions=light, translation=[1, 0, 0])
    gltf.shown()
    gltf.animate(gltf.add("nodes", children=[child]), "translation", [0, 1], SLIDE)
    scene = gltf.load(tmp_path)
    still = scene.objects[1].transform
    for time in 0.25, 0.5:
        assert x_at(scene, time) == scene.lights[0].position[0] == scene.cameras[0].eye[0] == 1 + 4 * time
    moving = scene.objects[0].transform
    scene.pose(0.5)
    assert scene.objects[0].transform is moving
    assert scene.objects[1].transform is still


def test_animations_that_fight_are_played_one_at_a_time(gltf, tmp_path):
    first, second = gltf.shown(), gltf.shown()
    gltf.animate(first, "translation", [0, 1], SLIDE, name="walk")
    gltf.animate(first, "translation", [0, 8], SLIDE, name="creep")
    gltf.animate(second, "translation", [0, 2], SLIDE, name="wave")
    scene = gltf.load(tmp_path)
    assert (scene.duration, x_at(scene, 1), x_at(scene, 1, 1)) == (2, 4, 2)
    scene.play("creep")
    assert (scene.duration, x_at(scene, 1), x_at(scene, 1, 1)) == (8, 0.5, 0)
    assert gltf.load(tmp_path, animation="1").duration == 8


def test_morph_targets(gltf, tmp_path):
    targets = [{"POSITION": gltf.accessor([shift] * 3)} for shift in ((1, 0, 0), (0, 0, 1))]
    node = gltf.add("nodes", mesh=gltf.add("meshes", primitives=[gltf.primitive(targets=targets)], weights=[0.5, 0]))
    gltf.animate(node, "weights", [0, 1], [0, 0, 0, 2])
    scene = gltf.load(tmp_path)
    rest = scene.objects[0].mesh
    assert_allclose(rest.positions - TRIANGLE, [(0.5, 0, 0)] * 3)
    scene.pose(0.5)
    assert_allclose(scene.objects[0].mesh.positions - TRIANGLE, [(0, 0, 1)] * 3)
    assert scene.objects[0].mesh.triangles is rest.triangles


def add_arm(gltf, joints=((0, 0, 0, 0), (0, 1, 0, 0), (1, 0, 0, 0))):
    """A triangle on two joints, the second of which turns about (1, 0, 0)."""
    elbow = gltf.add("nodes", translation=[1, 0, 0])
    shoulder = gltf.add("nodes", children=[elbow], translation=[0, 0, 5])
    binds = gltf.accessor([np.eye(4), placement((-1, 0, 0)).T])
    weights = [(1, 0, 0, 0), (0.5, 0.5, 0, 0), (2, 0, 0, 0)]
    mesh = gltf.mesh(JOINTS_0=gltf.accessor(joints, np.uint8), WEIGHTS_0=weights, NORMAL=[(1, 0, 0)] * 3)
    skin = gltf.add("skins", joints=[shoulder, elbow], inverseBindMatrices=binds)
    gltf.add("nodes", mesh=mesh, skin=skin, translation=[100, 0, 0])
    gltf.animate(elbow, "rotation", [0, 1], [turn_about_z(0), turn_about_z(90)])


def test_skins_follow_their_joints_and_ignore_their_node(gltf, tmp_path):
    add_arm(gltf)
    scene = gltf.load(tmp_path)
    (arm,) = scene.objects
    triangles = arm.mesh.triangles
    assert_allclose(world_positions(arm) - TRIANGLE, [(0, 0, 5)] * 3)
    scene.pose(1)
    assert_allclose(world_positions(arm), [(0, 0, 5), (1, 0, 5), (0, -1, 5)], atol=1e-6)
    assert_allclose(arm.mesh.normals, [(1, 0, 0), (0.5**0.5, 0.5**0.5, 0), (0, 1, 0)], atol=1e-6)
    assert arm.mesh.triangles is triangles


def test_a_joint_out_of_range_is_named(gltf, tmp_path):
    add_arm(gltf, [(2, 0, 0, 0)] * 3)
    with pytest.raises(SceneError, match="skin 0: joint 2 does not exist"):
        gltf.load(tmp_path)


def test_included_scenes_move_where_they_were_put(gltf, tmp_path):
    gltf.animate(gltf.shown(), "translation", [0, 1], SLIDE)
    add_arm(gltf)
    model, scene = gltf.load(tmp_path), Scene()
    for x in 10, 20:
        scene.include(model, placement((x, 0, 0)))
    assert (x_at(scene, 1), x_at(scene, 1, 2), model.objects[0].transform[0, 3]) == (14, 24, 0)
    assert_allclose(world_positions(scene.objects[3])[2], (20, -1, 5), atol=1e-6)


@pytest.mark.parametrize("when", ["loading", "afterwards"])
def test_a_bent_mesh_can_be_given_a_normal_map(gltf, tmp_path, when):
    folded, faces, shifts = QUAD + np.outer([0, 1, 0, 1], (0, 0, 1)), [(0, 1, 2), (0, 2, 3)], QUAD * (1, 2, 0)
    node = gltf.shown(folded, faces, TEXCOORD_0=QUAD_UVS, targets=[{"POSITION": gltf.accessor(shifts)}])
    gltf.animate(node, "weights", [0, 1], [0, 1])
    bumpy = Material(normal_texture=Texture(np.full((1, 1, 3), 128, np.uint8)))
    scene = gltf.load(tmp_path, material=bumpy if when == "loading" else ())
    scene.objects[0].material = bumpy
    scene.pose(1)
    mesh = scene.objects[0].mesh
    assert_allclose(mesh.positions[mesh.triangles], (folded + shifts)[faces])
    assert_allclose(np.linalg.norm(mesh.tangents[:, :3], axis=1), 1, rtol=1e-6)
