"""Frames with `history=True`: closer to the truth in motion, no ghosts, and `standard` quality at rest."""

from dataclasses import replace

import numpy as np
import pytest

from pellucid import Material, Texture, placement, shapes
from tests.kernel.integrator.props import GLOW, MIRROR, add_sheet, bench, still_life

LIVE = {"quality": "realtime", "history": True}
SIZE = (64, 48)


def error(picture, truth):
    """As it is displayed."""
    return np.sqrt(np.mean((np.sqrt(picture.clip(0, 1)) - np.sqrt(truth.clip(0, 1))) ** 2))


def orbiting(camera, degrees):
    return replace(camera, transform=placement(rotation=(0, degrees, 0)) @ camera.transform)


def test_a_moving_view_is_nearer_the_truth_than_a_lone_frame(renderer):
    scene = still_life(lit=False)
    live = renderer(scene, size=SIZE, env=0.3)
    for degrees in range(8):
        camera = orbiting(scene.cameras[0], degrees)
        moving = live.render(camera=camera, **LIVE).color
    truth = live.render(camera=camera, quality="reference", samples=128).color
    assert error(moving, truth) < error(live.render(camera=camera, quality="realtime").color, truth)


@pytest.mark.parametrize("lit", [False, True])
def test_a_still_view_refines_to_standard_quality(renderer, lit):
    live = renderer(still_life(lit), size=SIZE, env=0.3)
    truth = live.render(quality="reference", samples=512).color
    errors = [error(live.render(**LIVE).color, truth) for _ in range(96)]
    assert errors[-1] < errors[16] < errors[0]
    assert errors[-1] < error(live.render(samples=16).color, truth)


@pytest.mark.parametrize("in_mirror", [False, True])
def test_a_thing_that_has_moved_leaves_no_ghost(renderer, in_mirror):
    scene = bench(None, width=4)
    if in_mirror:
        add_sheet(scene, -1, MIRROR)
    spot = scene.add(shapes.box(1, 1, 1), GLOW, placement((-1, 0, 7 if in_mirror else 0)))
    live = renderer(scene, size=(32, 32))
    for _ in range(6):
        before = live.render(**LIVE).color
    spot.transform = placement((2, 0, 0)) @ spot.transform
    after = live.render(**LIVE).color
    np.testing.assert_allclose(before[14:18, 6:10], 1, atol=1e-3)
    np.testing.assert_allclose(after[:, :16], 0, atol=1e-6)
    np.testing.assert_allclose(after[14:18, 22:26], 1, atol=1e-3)


def test_what_a_mirror_shows_is_followed_as_the_camera_moves(renderer):
    """Stripes finer than the filter stay in register only if they are reprojected by their depth behind the mirror."""
    pictures = {}
    for name, depth in ("direct", -9), ("mirrored", 7):
        scene = bench(None)
        scene.cameras[0] = replace(scene.cameras[0], ortho_height=0, fov=12)
        if name == "mirrored":
            add_sheet(scene, -1, MIRROR)
        for x in np.arange(-3, 3, 0.3):
            scene.add(shapes.plane(0.15, 6), GLOW, placement((x, 0, depth), (90, 0, 0)))
        live = renderer(scene, size=(48, 16))
        for step in range(8):
            camera = replace(scene.cameras[0], transform=placement((0.07 * step, 0, 5)))
            moving = live.render(camera=camera, **LIVE).color
        pictures[name] = moving
    np.testing.assert_allclose(pictures["mirrored"], pictures["direct"], atol=0.01)


@pytest.mark.parametrize("size", [(1, 1), (1, 7), (7, 1), (2, 2), (5, 3), (33, 18)])
def test_a_moving_frame_has_every_pixel_in_its_place(renderer, size):
    """It traces half of them, on each colour of the chessboard in turn."""
    scene = bench(None, width=1)
    ramp = Texture(np.linspace(60, 255, 256).astype(np.uint8)[None, :, None].repeat(3, axis=2))
    add_sheet(scene, -1, replace(GLOW, emission_texture=ramp), size=16)
    live = renderer(scene, size=size)
    for step in range(3):
        camera = replace(scene.cameras[0], transform=placement((0.01 * step, 0, 5)))
        moving = live.render(camera=camera, **LIVE)
        np.testing.assert_allclose(moving.color, live.render(camera=camera, quality="realtime").color, rtol=0.07)
    assert moving.stats.samples == pytest.approx((size[0] + 1) // 2 / size[0] if min(size) > 1 else 1)
    assert live.render(samples=1, **LIVE).stats.samples == 1


def test_a_moving_edge_is_not_shifted_by_the_chessboard(renderer):
    scene = bench(None, width=1)
    add_sheet(scene, -1, GLOW, size=0.5)
    live = renderer(scene, size=(32, 32))
    for near in 0.1, 0.2:
        color = live.render(camera=replace(scene.cameras[0], near=near), **LIVE).color[..., 0]
        np.testing.assert_allclose([np.average(each, weights=color) for each in np.indices((32, 32))], 15.5, atol=0.02)


def test_smoothing_joins_a_thin_line(renderer):
    scene = bench(None, width=1)
    scene.add(shapes.box(4, 0.8 / 48, 0.1), GLOW, placement(rotation=(0, 0, 20)))
    live = renderer(scene, size=(48, 48))
    plain, smooth = (
        live.render(quality="realtime", samples=1, history=each).color[:, 4:-4, 0] for each in (False, True)
    )
    assert plain.max(axis=0).min() == 0
    assert smooth.max(axis=0).min() > 0.25
    assert smooth.sum() == pytest.approx(plain.sum(), rel=0.15)


def test_a_still_thing_does_not_flicker_while_another_moves(renderer):
    scene = bench(None, width=1)
    scene.add(shapes.box(0.5, 0.5, 0.1), GLOW, placement(rotation=(0, 0, 20)))
    mover, live, frames = scene.add(shapes.box(), GLOW), renderer(scene, size=(32, 32)), []
    for step in range(32):
        mover.transform = placement((3 + step, 0, 0))
        frames.append(live.render(**LIVE).color)
    is_edge = np.ptp(frames[16:], axis=0) > 0.01
    assert np.abs(np.diff(frames[16:], axis=0))[:, is_edge].mean() < 0.06


def test_a_new_material_or_setting_ends_the_history(renderer):
    scene = bench(width=1)
    live = renderer(scene)
    for _ in range(4):
        live.render(**LIVE)
    scene.objects[0].material = Material.emitter(0.25)
    np.testing.assert_allclose(live.render(**LIVE).color, 0.25, rtol=1e-5)
    scene.objects[0].material = MIRROR
    for env in 1, 0.5:
        np.testing.assert_allclose([live.render(env=env, **LIVE).color for _ in range(3)], env, rtol=1e-5)


def test_frames_with_a_history_leave_other_frames_as_they_were(renderer):
    live = renderer(still_life(lit=True), size=(32, 24), env=0.3)
    alone = live.render(quality="realtime").color
    for _ in range(3):
        live.render(**LIVE).color[...] = 0
    np.testing.assert_array_equal(live.render(quality="realtime").color, alone)
    assert live.render(**LIVE).color.mean() == pytest.approx(alone.mean(), rel=0.2)


def test_an_abandoned_frame_leaves_the_history_whole(renderer):
    def abandon(activity, fraction):
        raise KeyboardInterrupt

    pictures = []
    for abandons in False, True:
        live = renderer(still_life(lit=False), size=(24, 18), env=0.3)
        live.render(**LIVE)
        if abandons:
            with pytest.raises(KeyboardInterrupt):
                live.render(size=(200, 150), progress=abandon, **LIVE)
        pictures.append(live.render(size=(32, 24), **LIVE).color)
    np.testing.assert_array_equal(*pictures)
