"""OpenCV cameras, stereo pairs, many cameras in one call, and free rays."""

import numpy as np
import pytest
from pytest import approx

import pellucid
from pellucid import Camera, Material, NextFrame, placement

from .props import QUICK, empty, glassware, labels, pixel_grid, projected, slab, wall

SIZE = 24, 16
INTRINSICS = np.array([(30, 0, 9.25), (0, 22, 10.5), (0, 0, 1)])


@pytest.fixture
def renderer(device):
    return pellucid.Renderer(glassware(), device=device, **QUICK | {"size": SIZE})


def test_an_opencv_camera_sees_each_point_where_opencv_projects_it(renderer):
    extrinsics = placement((0.1, 0.3, 3), (200, 15, 5))
    camera = Camera.from_opencv(INTRINSICS, SIZE, world_to_camera=extrinsics[:3])
    passes = renderer.render(camera=camera, passes="position,depth,id").passes
    hit = passes["id"] > 0
    local = passes["position"][hit] @ extrinsics[:3, :3].T + extrinsics[:3, 3]
    assert hit.mean() > 0.3
    np.testing.assert_allclose((local @ INTRINSICS.T)[:, :2] / local[:, 2:], pixel_grid(SIZE)[hit], atol=1e-3)
    np.testing.assert_allclose(local[:, 2], passes["depth"][hit], atol=1e-4)
    np.testing.assert_allclose(camera.intrinsics(SIZE), INTRINSICS)
    np.testing.assert_allclose(camera.world_to_camera, extrinsics, atol=1e-12)
    inverted = Camera.from_opencv(INTRINSICS, SIZE, camera_to_world=np.linalg.inv(extrinsics))
    np.testing.assert_allclose(inverted.transform, camera.transform, atol=1e-12)


@pytest.mark.parametrize(
    ("intrinsics", "pose", "cause"),
    [
        (INTRINSICS.T, {}, "intrinsics must be"),
        (INTRINSICS, {"world_to_camera": placement(scale=2)}, "no scale"),
        (INTRINSICS, {"camera_to_world": placement(1).T}, "last row"),
        (INTRINSICS, {"camera_to_world": np.eye(4), "world_to_camera": np.eye(4)}, "not both"),
    ],
)
def test_a_bad_opencv_camera_is_refused(intrinsics, pose, cause):
    with pytest.raises(pellucid.SceneError, match=cause):
        Camera.from_opencv(intrinsics, SIZE, **pose)


def test_an_orthographic_camera_has_parallel_rays(device):
    scene = empty(ortho_height=9, near=0.5)
    wall(scene, 2)
    passes = labels(scene, device, next_frame=NextFrame(camera=Camera(placement((2, 0, 0)), ortho_height=9))).passes
    np.testing.assert_allclose(passes["range"], 2, atol=1e-5)
    assert passes["position"][0, 0] == approx((-4, 4, -2), abs=1e-4)
    assert passes["motion"][0, 0] == approx((-2, 0), abs=1e-4)


def test_a_stereo_pair_has_the_disparity_of_its_depth(renderer):
    left, right = renderer.camera().stereo(0.2)
    passes = renderer.render_views([left, right], passes="position,depth,id")[0].passes
    hit = passes["id"] > 0
    disparity = (pixel_grid(SIZE) - projected(right, SIZE, passes["position"]))[hit]
    np.testing.assert_allclose(disparity[:, 0], left.intrinsics(SIZE)[0, 0] * 0.2 / passes["depth"][hit], atol=1e-3)
    np.testing.assert_allclose(disparity[:, 1], 0, atol=1e-3)


def test_many_cameras_give_their_single_frames(renderer):
    cameras = [Camera.look_at((x, 1, 3), (0, 0.4, 0), fov=40 + 5 * x) for x in (-1, 0, 2)]
    cameras += [Camera(placement((0, 0.5, 3)), ortho_height=2), Camera(placement((-0.3, 0.45, 0)))]
    frames = renderer.render_views(cameras, passes="all", transparent=True)
    assert (len(frames), frames.color.shape, frames.passes["layers"].shape) == (5, (5, 16, 24, 3), (5, 16, 24, 8))
    for camera, frame in zip(cameras, frames, strict=True):
        single = renderer.render(camera=camera, passes="all", transparent=True)
        assert frame.camera is camera
        np.testing.assert_array_equal(frame.to_linear(), single.to_linear())
        np.testing.assert_equal(frame.passes, single.passes)


def test_cameras_may_be_an_array_of_transforms(renderer):
    poses = np.array([placement((x, 0.5, 3)) for x in (-1, 1)])
    frames = renderer.render_views(poses, fov=55, passes="motion", next_frame=NextFrame(camera=poses[::-1]))
    cameras = [Camera(pose, fov=55) for pose in poses]
    expected = renderer.render_views(cameras, passes="motion", next_frame=NextFrame(camera=cameras[::-1]))
    np.testing.assert_array_equal(frames.color, expected.color)
    np.testing.assert_array_equal(frames.passes["motion"], expected.passes["motion"])
    assert frames[-1].camera.eye == approx((1, 0.5, 3))
    for cameras, cause in ([], "cameras must be"), (np.eye(4), "shape"), (np.zeros((2, 4, 4)), "flatten"):
        with pytest.raises(pellucid.PellucidError, match=cause):
            renderer.render_views(cameras)


def test_the_rays_of_a_camera_give_its_frame(renderer):
    frame = renderer.render(passes="all")
    pixels = np.dstack([pixel_grid(SIZE), np.ones(SIZE[::-1])])
    directions = 7 * pixels @ np.linalg.inv(frame.camera.intrinsics(SIZE)).T @ frame.camera.world_to_camera[:3, :3]
    hits = renderer.trace_rays(frame.camera.eye, directions, passes="all")
    assert np.quantile(np.abs(hits.color - frame.color), 0.98) < 1e-3
    assert hits.names == frame.names and "motion" not in hits.passes
    for name in "range", "id", "layer_ids", "seen_id", "normal", "object_position", "seen_weight":
        np.testing.assert_allclose(hits.passes[name], frame.passes[name], atol=2e-3, err_msg=name)
    lean = renderer.trace_rays(frame.camera.eye, directions, color=False, passes=["range", "id"])
    assert lean.color is None
    np.testing.assert_equal(lean.passes, {name: hits.passes[name] for name in ("range", "id")})


@pytest.mark.parametrize("quality", ["realtime", "standard"])
def test_rays_find_the_light_on_a_matte_floor(device, quality):
    scene = pellucid.Scene()
    scene.add(pellucid.shapes.plane(50, 50), Material.matte(0.5))
    origins = np.random.default_rng(0).uniform(0.5, 2, (200, 3))
    hits = pellucid.Renderer(scene, device=device, env=1, threads=1).trace_rays(origins, (0, -1, 0), quality=quality)
    assert hits.color.shape == (200, 3) and not hits.passes
    assert hits.color.mean() == approx(0.5, abs=0.03)


def test_a_ray_may_start_inside_glass(device):
    scene = empty()
    slab(scene, -1, 1, Material.glass(attenuation_color=0.5, attenuation_distance=1)), wall(scene, 2)
    hits = pellucid.Renderer(scene, device=device, **QUICK).trace_rays((0, 0, 0), (0, 0, -1), passes="all")
    assert hits.passes["range"] == approx(1) and hits.passes["seen_weight"] == approx([0.48] * 3, rel=1e-3)


@pytest.mark.parametrize(
    ("origins", "directions", "settings", "cause"),
    [
        ((0, 0, 0), [(0, 0, 1), (0, 0, 0)], {}, "not be zero"),
        ((0, np.nan, 0), (0, 0, 1), {}, "origins must be finite"),
        (np.zeros((2, 3)), np.ones((3, 3)), {}, "do not match"),
        ((0, 0), (0, 0, 1), {}, "shape"),
        ((0, 0, 0), (0, 0, 1), {"passes": "motion"}, "no pixels"),
        ((0, 0, 0), (0, 0, 1), {"color": False}, "ask for some passes"),
    ],
)
def test_bad_rays_are_refused(origins, directions, settings, cause):
    with pytest.raises(pellucid.SettingsError, match=cause):
        pellucid.Renderer(empty(), device="cpu").trace_rays(origins, directions, **settings)
