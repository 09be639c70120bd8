"""Each pass against geometry."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

import pellucid
from pellucid import Camera, Material, NextFrame, Texture, placement, shapes
from pellucid.formats.passes import PASSES
from tests.formats.read.files import TRIANGLE, Gltf

from .props import GLASS, GLOW, MIRROR, QUICK, at_middle, empty, glassware, labels, pixel_grid, projected, slab, wall

FOCAL = 4.5 / np.tan(np.radians(20))


def test_a_pane_before_a_wall(device):
    scene = empty()
    slab(scene, 1.0, 1.1, name="pane"), wall(scene, 2)
    frame = labels(scene, device)
    found, passes = at_middle(frame), frame.passes
    np.testing.assert_allclose(passes["layers"], np.tile([1, 1.1, 2, *[np.inf] * 5], (9, 9, 1)), atol=1e-4)
    assert found["layer_ids"] == ["pane", "pane", "wall", *[""] * 5]
    assert (found["id"], found["surface"], found["seen_id"]) == ("pane", 2, "wall")
    np.testing.assert_allclose(passes["depth"], 1, atol=1e-5)
    np.testing.assert_allclose(passes["opaque_depth"], 2, atol=1e-4)
    np.testing.assert_allclose(passes["range"], np.linalg.norm(passes["position"], axis=2), atol=1e-5)
    assert passes["range"][0, 0] == approx(np.sqrt(1 + 2 * (4 / FOCAL) ** 2), abs=1e-5)
    assert found["normal"] == approx((0, 0, 1)) and found["seen_weight"] == approx([0.96**2] * 3)
    assert found["seen_range"] == approx(2, abs=1e-4)


def test_a_mirror_shows_the_wall_behind_the_camera(device):
    scene = empty()
    wall(scene, 2, Material.mirror(base_color=(0.9, 0.8, 0.7)), "mirror"), wall(scene, -1)
    frame = labels(scene, device)
    found = at_middle(frame)
    assert (found["id"], found["surface"], found["seen_id"]) == ("mirror", 3, "wall")
    assert (found["seen_range"], found["opaque_depth"]) == approx((5, 2), abs=1e-4)
    assert found["seen_position"] == approx((0, 0, 1), abs=1e-5) and found["seen_normal"] == approx((0, 0, -1))
    assert found["seen_weight"] == approx((0.9, 0.8, 0.7)) and found["albedo"] == approx((0.9, 0.8, 0.7))
    assert not frame.passes["refractive_flow"].any()


def test_a_slab_at_45_degrees_shifts_the_seen_point(device):
    scene = empty()
    slab(scene, 2.5, 3.5, size=4, turn=45), wall(scene, 6)
    found = at_middle(labels(scene, device))
    assert found["seen_position"] == approx((-0.329, 0, -6), abs=5e-4)
    assert found["refractive_flow"] == approx((-0.3291 / 6 * FOCAL, 0), abs=1e-3)
    assert found["layers"][:3] == approx((3 - 0.5**0.5, 3 + 0.5**0.5, 6), abs=1e-4)


def test_refractive_flow_in_a_mirror_leads_to_the_mirror_image(device):
    scene = empty()
    wall(scene, 2, MIRROR, "mirror", size=1, turn=45)  # Sends the middle ray along +X.
    scene.add(shapes.box(1, 2, 2), GLASS, placement((2, 0, -2), (0, 45, 0)))
    scene.add(shapes.plane(9, 9), GLOW, placement((4, 0, -2), (0, 0, 90)))
    found = at_middle(labels(scene, device))
    aside = found["seen_position"][2] + 2
    assert abs(aside) == approx(0.329, abs=5e-4)
    assert found["refractive_flow"] == approx((-aside / 6 * FOCAL, 0), abs=1e-3)


def test_total_reflection_turns_the_seen_ray(device):
    scene = empty()
    corners = [(x, y, z) for y in (-1, 1) for x, z in ((-1, -1), (1, -1), (1, -3))]
    faces = [(0, 2, 1), (3, 4, 5), (0, 1, 4), (0, 4, 3), (1, 2, 5), (1, 5, 4), (2, 0, 3), (2, 3, 5)]
    scene.add(pellucid.Mesh(np.float64(corners), np.array(faces)), GLASS, name="prism")
    scene.add(shapes.plane(9, 9), GLOW, placement((3, 0, -2), (0, 0, 90)), "side")
    found = at_middle(labels(scene, device))
    assert found["seen_id"] == "side" and found["seen_range"] == approx(5, abs=1e-4)
    assert found["seen_weight"] == approx([0.96**2] * 3, abs=1e-5)


def test_the_seen_weight_has_the_absorption(device):
    scene = empty()
    slab(scene, 1, 3, Material.glass(attenuation_color=(1, 0.5, 0.25), attenuation_distance=1)), wall(scene, 4)
    assert at_middle(labels(scene, device))["seen_weight"] == approx(0.96**2 * np.array([1, 1 / 4, 1 / 16]), rel=1e-3)


def test_a_miss(device):
    for name, values in labels(empty(), device).passes.items():
        expected = np.inf if PASSES[name].meaning == "distance" else name == "seen_weight"
        assert (values == expected).all(), name
        assert values.dtype == PASSES[name].dtype


def test_facing_mirrors_show_nothing(device):
    scene = empty()
    wall(scene, 1, MIRROR), wall(scene, -1, MIRROR)
    found = at_middle(labels(scene, device))
    assert (found["seen_id"], found["seen_range"], found["seen_weight"].max()) == ("", np.inf, 0)


@pytest.mark.parametrize("passes", ["all", "depth,id"])
def test_cut_outs_and_culled_faces_are_not_there(device, passes):
    scene = empty()
    half = Texture(np.uint8([[(255, 0, 0, 0), (255, 0, 0, 255)]]), nearest=True)
    wall(scene, 0.5, replace(GLOW, double_sided=False), turn=180)
    wall(scene, 1, Material(base_color=1, base_color_texture=half, alpha_mode="mask"), "leaf"), wall(scene, 2)
    frame = labels(scene, device, passes, size=(8, 8))
    np.testing.assert_allclose(frame.passes["depth"], np.tile([2] * 4 + [1] * 4, (8, 1)), atol=1e-4)
    assert [frame.names[each] for each in frame.passes["id"][0, 3:5]] == ["wall", "leaf"]
    if passes == "all":
        assert frame.passes["albedo"][0, -1] == approx((1, 0, 0))


@pytest.mark.parametrize("passes", ["all", "depth,id"])
def test_a_camera_inside_a_solid_skips_the_faces_that_it_hides(device, passes):
    scene = empty()
    slab(scene, -1, 2, Material.glass(priority=1), "block"), slab(scene, 1, 3, Material.preset("water"), "water", 10)
    found = at_middle(labels(scene, device, passes))
    assert (found["depth"], found["id"]) == (approx(2, abs=1e-4), "block")
    if passes == "all":
        assert found["layers"][:3] == approx((2, 3, np.inf), abs=1e-4)


def test_glass_that_rests_on_a_wall_has_both_layers(device):
    scene = empty()
    slab(scene, 1, 2), wall(scene, 2)
    frame = labels(scene, device)
    assert (frame.passes["layer_ids"][..., :4] == (1, 1, 2, 0)).all() and (frame.passes["seen_id"] == 2).all()


def test_opaque_depth_looks_past_the_last_layer(device):
    scene = empty(near=0.5)
    for depth in 0.2, 1, 2, 3:
        wall(scene, depth, Material.glass(solid=False))
    wall(scene, 4)
    passes = labels(scene, device, layer_count=2).passes
    np.testing.assert_allclose(passes["layers"], np.tile([1, 2], (9, 9, 1)), atol=1e-4)
    np.testing.assert_allclose(passes["opaque_depth"], 4, atol=1e-4)


def test_each_pass_alone_is_as_it_is_among_the_others(device):
    renderer = pellucid.Renderer(glassware(), device=device, **QUICK | {"size": (32, 24)})
    together = renderer.render(passes="all")
    assert set(together.passes["surface"].flat) == {0, 1, 2, 3}
    np.testing.assert_array_equal(together.color, renderer.render().color)
    for name, values in together.passes.items():
        alone = renderer.render(passes=[name], samples=2, aperture=0.1, seed=5).passes
        assert list(alone) == [name]
        np.testing.assert_allclose(alone[name], values, atol=1e-5, err_msg=name)


def test_positions_in_the_world_and_in_the_object(device):
    far = placement((100, 20, -50))
    scene = pellucid.Scene(cameras=[Camera(far)])
    ball = scene.add(shapes.sphere(1, 32), GLOW, far @ placement((0, 0, -4), (20, 40, 60), (2, 3, 2.5)))
    passes = labels(scene, device).passes
    np.testing.assert_allclose(np.linalg.norm(passes["object_position"], axis=2), 1, atol=0.01)
    placed = passes["object_position"] @ ball.transform[:3, :3].T + ball.transform[:3, 3]
    np.testing.assert_allclose(placed, passes["position"], atol=1e-4)


def test_motion_of_an_object_and_the_camera(device):
    scene = glassware()
    ball, camera, size = scene.objects[1], Camera.look_at((0.5, 1.1, 2.8), (0, 0.4, 0), fov=45), (32, 24)
    later = placement((-0.2, 0.5, 0.1), (0, 20, 0), 1.1)
    passes = labels(scene, device, size=size, next_frame=NextFrame(camera=camera, transforms={ball: later})).passes
    on_ball = passes["object_position"] @ later[:3, :3].T + later[:3, 3]
    points = np.where(passes["id"][..., None] == 2, on_ball, passes["position"])
    expected, hit = projected(camera, size, points) - pixel_grid(size), passes["id"] > 0
    np.testing.assert_allclose(passes["motion"][hit], expected[hit], atol=1e-3)
    assert np.abs(labels(scene, device).passes["motion"]).max() < 1e-5


def test_the_sky_moves_only_when_the_camera_turns(device):
    turned = NextFrame(camera=Camera(placement((5, 0, 0), (0, 10, 0))))
    motion = at_middle(labels(empty(), device, "motion", next_frame=turned))["motion"]
    assert motion == approx((np.tan(np.radians(10)) * FOCAL, 0), abs=1e-4)


@pytest.mark.parametrize("is_instance", [False, True])
def test_motion_of_a_deforming_mesh(device, is_instance):
    scene = glassware()
    renderer, ball = pellucid.Renderer(scene, device=device, **QUICK | {"size": (32, 24)}), scene.objects[1]
    if is_instance:
        ball.transform = placement((-0.3, 0.5, 0), scale=(-1, 1, 1))
    sheared = np.array([(1, 0.3, 0), (0, 1.2, 0), (0, 0, 1)])
    bent = replace(ball.mesh, positions=ball.mesh.positions @ sheared.T)
    frame = renderer.render(passes="all", next_frame=NextFrame(meshes={ball: bent}))
    points = frame.passes["object_position"] @ (ball.transform[:3, :3] @ sheared).T + ball.transform[:3, 3]
    expected, on_ball = projected(frame.camera, (32, 24), points) - pixel_grid((32, 24)), frame.passes["id"] == 2
    assert np.abs(expected[on_ball]).max() > 0.5
    np.testing.assert_allclose(frame.passes["motion"], expected * on_ball[..., None], atol=1e-3)


def test_bad_requests_are_named():
    scene = glassware()
    stranger = pellucid.Object(shapes.box(), name="stranger")
    for settings, cause in [
        ({"passes": "dept"}, "did you mean 'depth'"),
        ({"passes": 3}, "list of names"),
        ({"next_frame": NextFrame(transforms={stranger: np.eye(4)})}, "stranger.*not an object of the scene"),
        ({"next_frame": NextFrame(meshes={scene.objects[1]: shapes.box()})}, "'ball': next mesh"),
        ({"next_frame": NextFrame(camera=[Camera()] * 2)}, "2 camera"),
    ]:
        with pytest.raises(pellucid.PellucidError, match=cause):
            labels(scene, "cpu", **settings)


@pytest.mark.parametrize("with_camera", [False, True])
def test_animation_fills_in_the_next_frame(device, tmp_path, with_camera):
    gltf = Gltf()
    gltf.animate(gltf.shown(TRIANGLE * 40 - (10, 10, 2)), "translation", [0, 1], [(0, 0, 0), (1, 0, 0)])
    camera = gltf.add("nodes", camera=gltf.add("cameras", perspective={"yfov": np.radians(40), "znear": 0.1}))
    gltf.animate(camera, "translation", [0, 1], [(0, 0, 0), (0, int(with_camera), 0)])
    scene = gltf.load(tmp_path)
    motion = labels(scene, device, "motion", time=0.5, motion_step=0.25).passes["motion"]
    np.testing.assert_allclose(motion, np.tile(np.array([1, with_camera]) * 0.25 / 2 * FOCAL, (9, 9, 1)), atol=1e-3)
    assert scene.objects[0].transform[0, 3] == 0.5
