"""Smooth surfaces on the bench, against Fresnel, Snell, Stokes and Beer."""

import numpy as np
import pytest

from pellucid import Material, placement, shapes
from tests.kernel.integrator.formulas import reflectance, through, through_pane
from tests.kernel.integrator.measuring import ROUNDING, assert_mean, cut_off
from tests.kernel.integrator.props import (
    GLASS,
    GLOW,
    GREEN,
    MIRROR,
    RED,
    TINT,
    absorbing,
    add_sheet,
    add_slab,
    bench,
    in_mirror,
    panes,
    prism,
)

R = reflectance(1.5)
T = 1 - R


def window():
    """Red lies behind a pane, and green behind the camera."""
    scene = bench(Material.emitter(RED))
    add_slab(scene, 0, -0.1)
    add_sheet(scene, 9, Material.emitter(GREEN))
    return scene


def periscope(material=GLASS):
    """A right-angle prism turns the view towards a light at -X."""
    scene = bench(None)
    scene.add(prism([(-1, 1), (1, 1), (-1, -1)]), material)
    add_sheet(scene, 0, GLOW, turn=90, x=-5)
    return scene


@pytest.mark.parametrize("view", [lambda scene: scene, in_mirror], ids=["direct", "in a mirror"])
class TestOnePane:
    def test_clear(self, renderer, preset, view):
        assert_mean(renderer(view(panes(1)), **preset), through(1.5), cut_off(preset), noise=0.0005)

    def test_absorbs_by_its_thickness(self, renderer, preset, view):
        scene = view(panes(1, absorbing(TINT, 0.05)))
        assert_mean(renderer(scene, **preset), through_pane(R, TINT**2), cut_off(preset), noise=0.002)

    def test_realtime_has_no_noise(self, picture, view):
        assert np.ptp(picture(view(panes(1)), quality="realtime")) < ROUNDING

    def test_refracted_rule_leaves_out_inner_reflections(self, renderer, preset, view):
        assert_mean(renderer(view(panes(1)), follow="refracted", **preset), T**2, cut_off(preset), noise=0.0003)


@pytest.mark.parametrize("count", [3, 20])
def test_a_pile_of_panes_never_goes_black(renderer, unbiased, count):
    built = renderer(panes(count), size=(6, 6), **unbiased)
    assert_mean(built, through(*[1.5, 1] * count), noise=0.02)
    assert_mean(built, T ** (2 * count), noise=0.02, follow="refracted")


def test_the_sky_is_tinted_as_a_wall_is(renderer, preset):
    scene = bench(None)
    add_slab(scene, 0, -0.1, absorbing(TINT, 0.1))
    add_sheet(scene, 9, Material.emitter(0))
    assert_mean(renderer(scene, env=1, **preset), through_pane(R, TINT), cut_off(preset), noise=0.0005)


@pytest.mark.parametrize(
    ("follow", "red", "green"), [("all", through(1.5), 1 - through(1.5)), ("first", T**2, R), ("refracted", T**2, R)]
)
def test_a_window_shows_both_sides(renderer, preset, follow, red, green):
    assert_mean(renderer(window(), follow=follow, **preset), (red, green, 0), cut_off(preset), noise=0.0005)


@pytest.mark.parametrize("follow", ["all", "first", "refracted"])
def test_glass_in_the_reflection_of_glass(renderer, unbiased, follow):
    scene = window()
    add_slab(scene, 7.1, 7)
    back = 1 - through(1.5)
    red = through(1.5) / (1 - back**2)
    expected = {"all": (red, red * back, 0), "first": (T**2, R * T**2, 0), "refracted": (T**2, 0, 0)}
    assert_mean(renderer(scene, follow=follow, **unbiased), expected[follow], noise=0.0002)


def test_the_first_glass_may_be_seen_in_a_mirror(renderer):
    scene = in_mirror(window())
    scene.add(shapes.box(0.1, 2, 2), GLASS, placement((4, 0, 3)))
    scene.add(shapes.box(0.1, 2, 2), Material.emitter(GREEN), placement((6, 0, 3)))
    assert_mean(renderer(scene, follow="first"), (T**2, R * T**2, 0), noise=0.0003)


def test_an_unfollowed_ray_that_lands_on_glass_looks_up_the_sky(renderer):
    """Both the ray from the front face and the one from the back face end so, and see nothing of the green."""
    scene = window()
    add_slab(scene, 7.1, 7)
    assert_mean(renderer(scene, follow="refracted", env=(0, 0, 1)), (T**2, 0, 1 - T**2), noise=0.0003)


@pytest.mark.parametrize("falloff", [0.3, 0.8])
def test_falloff_scales_both_rays_at_every_face(renderer, unbiased, falloff):
    built = renderer(window(), falloff=falloff, **unbiased)
    passed = falloff * through_pane(R, falloff)
    assert_mean(built, (passed, falloff * R * (1 + passed), 0), noise=0.002)
    assert_mean(built, ((falloff * T) ** 2, falloff * R, 0), noise=0.002, follow="refracted")


def test_falloff_spares_mirrors_and_faces_that_are_no_interface(renderer):
    scene = in_mirror(panes(1))
    add_slab(scene, -0.05, -0.3, width=1)
    assert_mean(renderer(scene, falloff=0.5, follow="refracted"), (0.5 * T) ** 2, noise=0.003)


@pytest.mark.parametrize("degrees", [30, 45, np.degrees(np.arctan(1.5)), 75])
def test_fresnel_is_exact_at_a_slant(renderer, unbiased, degrees):
    scene = bench(None)
    add_sheet(scene, -5, GLOW, size=2)  # Too small for a glancing reflection to reach.
    add_slab(scene, 0.01, -0.01, width=4, turn=degrees)
    assert_mean(renderer(scene, **unbiased), through_pane(reflectance(1.5, degrees)), noise=0.0003)


def test_absorption_follows_the_slanted_path(renderer):
    scene = bench()
    add_slab(scene, 0.05, -0.05, absorbing(TINT, 0.1), width=4, turn=60)
    inside = np.arcsin(np.sin(np.radians(60)) / 1.5)
    assert_mean(renderer(scene), through_pane(reflectance(1.5, 60), TINT ** (1 / np.cos(inside))), noise=0.001)


def test_total_internal_reflection_loses_nothing(renderer, preset):
    built = renderer(periscope(), **preset)
    assert_mean(built, through(1.5), cut_off(preset), noise=0.0005)
    assert_mean(built, T**2, noise=0.0003, follow="refracted")
    assert_mean(built, 0.8**3 * T**2, noise=0.002, follow="refracted", falloff=0.8)


@pytest.mark.parametrize("specular", [0, 0.5])
def test_specular_scales_reflection_unless_it_is_total(renderer, specular):
    assert_mean(renderer(periscope(Material.glass(specular=specular))), through_pane(specular * R), noise=0.0003)


@pytest.mark.parametrize("degrees", [45, 75])
def test_metals_follow_schlick(renderer, preset, degrees):
    scene = bench(None)
    add_sheet(scene, 0, Material.mirror(base_color=TINT), turn=degrees)
    assert_mean(renderer(scene, env=1, **preset), TINT + (1 - TINT) * (1 - np.cos(np.radians(degrees))) ** 5)


def test_a_thin_wall_is_one_interface_tinted_once(renderer, preset):
    scene = bench()
    add_sheet(scene, 0, Material.glass(solid=False, base_color=TINT))
    assert_mean(renderer(scene, **preset), T * TINT, noise=0.0005)


def test_a_thin_wall_does_not_bend(renderer):
    scene = bench(None)
    add_sheet(scene, -5, GLOW, size=0.21)
    add_sheet(scene, 0, Material.glass(solid=False), turn=60)
    assert_mean(renderer(scene), 1 - reflectance(1.5, 60))


def test_base_colour_tints_once_over_two_faces(renderer, preset):
    assert_mean(
        renderer(panes(1, Material.glass(base_color=TINT)), **preset), through(1.5) * TINT, cut_off(preset), noise=0.001
    )


@pytest.mark.parametrize("degrees", [0, 88])
def test_an_index_of_one_is_invisible(renderer, preset, degrees):
    scene = bench()
    add_slab(scene, 0.05, -0.05, Material.glass(ior=1), width=6, turn=degrees)
    assert_mean(renderer(scene, **preset), 1)


def test_alpha_is_coverage_behind_glass_too(renderer, preset):
    scene = bench(Material.emitter(GREEN))
    add_slab(scene, 0, -0.1)
    add_sheet(scene, -2, Material.emitter(RED, alpha=0.3, alpha_mode="blend"))
    assert_mean(renderer(scene, **preset), through(1.5) * np.array([0.3, 0.7, 0]), cut_off(preset), noise=0.0005)


def test_weight_that_is_too_deep_is_closed_with_an_estimate(renderer, preset):
    """The view zigzags some 2,000 times between two mirrors, and then reaches the sky."""
    scene = bench(None, width=1e-4)
    for side in -1, 1:
        add_sheet(scene, 5, MIRROR, size=4, turn=45, x=side * 7e-4)
    assert_mean(renderer(scene, env=1, size=(2, 2), **preset), 1)
