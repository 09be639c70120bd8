"""What the camera sees, and how the film records it."""

from dataclasses import replace

import numpy as np
import pytest

from pellucid import Camera, Material, Scene, placement, shapes
from tests.kernel.integrator.formulas import reflectance, through
from tests.kernel.integrator.measuring import (
    CUT_OFF,
    ROUNDING,
    SEEDS,
    assert_agree,
    assert_mean,
    assert_same_picture,
    by_seed,
    cut_off,
)
from tests.kernel.integrator.props import (
    GLOW,
    GREEN,
    MIRROR,
    RED,
    TINT,
    add_sheet,
    add_slab,
    bench,
    in_mirror,
    panes,
    reflection,
    still_life,
)

PANE_ALPHA = 1 - (1 - reflectance(1.5)) ** 2  # All but the ray that is never reflected.


def columns(color):
    return color.mean(axis=(0, 2))


def test_row_zero_is_the_top_and_the_field_of_view_is_vertical(picture, preset):
    scene = Scene(cameras=[Camera(fov=90)])
    scene.add(shapes.plane(1, 0.5), GLOW, placement((0.5, 0.25, -1), (90, 0, 0)))
    expected = np.zeros((8, 16, 3))
    expected[2:4, 8:12] = 1
    np.testing.assert_allclose(picture(scene, size=(16, 8), **preset), expected, atol=ROUNDING)


def test_pixels_are_box_filtered(renderer, unbiased):
    scene = bench(None, width=4)
    add_sheet(scene, 0, GLOW, x=4.3)
    assert_agree(by_seed(renderer(scene, size=(4, 4), **unbiased), columns), (0, 0, 0.7, 1), noise=0.02)


def test_linear_output_has_no_exposure_or_tone_map(renderer, preset):
    assert_mean(renderer(bench(Material.emitter(5000 * TINT)), exposure=2, **preset), 5000 * TINT)


def test_the_near_plane_clips_camera_rays_only(renderer, preset):
    scene = bench(Material.mirror(base_color=0.5), near=2)
    add_sheet(scene, 4, Material.emitter(RED))
    add_sheet(scene, 6, Material.emitter(GREEN))
    assert_mean(renderer(scene, **preset), RED / 2)


def test_there_is_no_far_plane(renderer):
    scene = panes(1)
    scene.objects[0].transform = placement((0, 0, -1e7), (90, 0, 0), 1e5)
    assert_mean(renderer(scene), through(1.5), noise=0.0005)


@pytest.mark.parametrize("view", [lambda scene: scene, in_mirror], ids=["direct", "in a mirror"])
@pytest.mark.parametrize(("turn", "double_sided", "seen"), [(0, False, RED), (180, False, GREEN), (180, True, RED)])
def test_back_faces_of_single_sided_materials_are_culled(renderer, preset, view, turn, double_sided, seen):
    scene = bench(Material.emitter(GREEN))
    add_slab(scene, 0, -0.1, Material.glass(double_sided=False))
    add_sheet(scene, -2, Material.emitter(RED, double_sided=double_sided), turn=turn)
    assert_mean(renderer(view(scene), **preset), seen * through(1.5), CUT_OFF, noise=0.0005)


@pytest.mark.parametrize("follow", ["all", "first", "refracted"])
@pytest.mark.parametrize("quality", ["realtime", "reference"])
def test_the_image_in_a_mirror_is_the_image_from_the_mirrored_camera(picture, quality, follow):
    """The mirrored camera looks through the mirror's culled back, so both scenes are the same."""
    scene = still_life(lit=False)
    add_sheet(scene, 3, Material.mirror(double_sided=False), turn=180)
    beyond = Camera.look_at((0.4, 1.3, 4), (0, 0.4, 0))
    before = replace(beyond, transform=reflection((0, 0, 3), (0, 0, 1)) @ beyond.transform)
    settings = {"size": (48, 48), "quality": quality, "samples": 1, "follow": follow, "env": 0.3}
    assert_same_picture(picture(scene, camera=before, **settings), picture(scene, camera=beyond, **settings))


@pytest.mark.parametrize("distance", [1, 2, 6])
def test_a_lens_blurs_an_edge_by_its_circle_of_confusion(renderer, distance):
    aperture, focus, width = 0.3, 2, 16
    scene = Scene(cameras=[Camera(fov=np.degrees(2 * np.arctan(0.25)))])
    add_sheet(scene, -distance, GLOW, x=4)
    across = (np.arange(64 * width) + 0.5) / (64 * width) - 0.5  # On the plane of focus.
    x = np.clip(across / (aperture * abs(distance - focus) / distance + 1e-12), -1, 1)
    lit_share_of_lens = 0.5 + (x * np.sqrt(1 - x * x) + np.arcsin(x)) / np.pi
    built = renderer(scene, aperture=aperture, focus=focus, quality="reference", samples=256)
    assert_agree(by_seed(built, columns), lit_share_of_lens.reshape(width, -1).mean(axis=1), noise=0.01)


@pytest.mark.parametrize(
    ("material", "alpha", "color"),
    [
        (None, 0, 0),
        (Material.emitter(TINT), 1, TINT),
        (MIRROR, 1, 1),
        (Material.emitter(TINT, alpha=0.4, alpha_mode="blend", double_sided=False), 0.4, 0.4 * TINT),
        (Material.glass(), PANE_ALPHA, PANE_ALPHA),
    ],
    ids=["nothing", "opaque", "mirror", "blended", "glass"],
)
def test_a_transparent_background_leaves_out_the_sky_behind(renderer, preset, material, alpha, color):
    scene = bench(None)
    if material:
        add_slab(scene, 0, -0.1, material)
    built = renderer(scene, env=1, transparent=True, **preset)
    bias = cut_off(preset) / (alpha or 1)
    assert_mean(built, color, bias, noise=0.003)
    assert_agree(np.array([built.render(seed=seed).alpha.mean() for seed in range(SEEDS)]), alpha, bias, noise=0.003)


@pytest.mark.parametrize("denoise", [False, True])
@pytest.mark.parametrize("size", [(1, 1), (1, 7), (9, 1)])
def test_an_empty_scene_shows_the_sky(picture, preset, size, denoise):
    color = picture(Scene(), size=size, env=TINT, denoise=denoise, **preset)
    assert color.shape == (size[1], size[0], 3)
    assert np.isfinite(color).all() if denoise else np.allclose(color, TINT, rtol=ROUNDING)


def test_one_pixel_of_a_lit_scene(picture, preset):
    color = picture(still_life(lit=True), size=(1, 1), **preset)
    assert np.isfinite(color).all()
    assert color.min() > 0
