"""Light that reaches matte ground by way of glass and mirrors. The ground is dark, so little of it bounces back."""

from dataclasses import replace

import numpy as np
import pytest

from pellucid import Camera, Environment, Material, PointLight, SunLight, placement, shapes
from tests.kernel.integrator.formulas import reflectance, through, through_pane
from tests.kernel.integrator.measuring import assert_agree, assert_mean, by_seed
from tests.kernel.integrator.props import GLASS, MIRROR, TINT, absorbing, ground, instanced, moved, reflection

ALBEDO = 1e-3
SMOOTHED = 0.01  # The bound on the bias of the mean, where photons are spread over cells.
HALO = 0.04  # What the light pyramid adds around a sharp focus: see docs/quality.md.


def sunlit(degrees=0, view=1.0, **changes):
    direction = np.sin(np.radians(degrees)), -np.cos(np.radians(degrees)), 0
    return ground(ALBEDO, [SunLight(direction=direction, **changes)], view)


def under_sun(degrees=0):
    return ALBEDO / np.pi * np.cos(np.radians(degrees))


@pytest.mark.parametrize(("degrees", "radius"), [(0, 0), (60, 1)])
def test_sun_through_a_pane_is_counted_once(renderer, preset, degrees, radius):
    scene = sunlit(degrees, radius=radius)
    scene.add(shapes.box(2, 0.02, 2), absorbing(TINT, 0.02), placement((0, 0.1, 0)))
    share, path = reflectance(1.5, degrees), 1 / np.cos(np.arcsin(np.sin(np.radians(degrees)) / 1.5))
    expected = through_pane(share, TINT**path)
    if preset["quality"] == "realtime":  # A straight shadow ray neither bends nor reflects.
        expected = (1 - share) ** 2 * TINT ** (1 / np.cos(np.radians(degrees)))
    assert_mean(renderer(scene, **preset), under_sun(degrees) * expected, SMOOTHED, noise=0.003)


@pytest.mark.parametrize(
    ("material", "passed"),
    [
        (Material.glass(solid=False, base_color=TINT), (1 - reflectance(1.5)) * TINT),
        (Material.matte(0, alpha=0.3, alpha_mode="blend"), 0.7),
    ],
    ids=["thin wall", "blended"],
)
def test_sun_through_a_sheet_is_counted_once(renderer, preset, material, passed):
    scene = sunlit()
    scene.add(shapes.plane(2, 2), material, placement((0, 0.1, 0)))
    assert_mean(renderer(scene, **preset), under_sun() * passed, ALBEDO, noise=0.003)


def sky_with_sun():
    pixels = np.full((32, 64, 3), 0.05)
    pixels[3, 10] = 500
    return Environment(pixels)


@pytest.mark.parametrize(
    "pane",
    [{"ior": 1}, {"ior": 1.001}, {"ior": 1.001, "roughness": 0.3}, {"ior": 1.001, "dispersion": 1}],
    ids=["unbending", "smooth", "rough", "dispersive"],
)
@pytest.mark.parametrize("source", ["lamp", "ball lamp", "sky", "bulb", "panel"])
def test_every_kind_of_light_passes_nearly_invisible_glass_once(renderer, source, pane):
    scene, settings = ground(0.5, view=1), {"quality": "reference", "samples": 128}
    if source.endswith("lamp"):
        scene.lights.append(PointLight(position=(0, 2, 0), radius=0.3 * (source == "ball lamp")))
    elif source == "sky":
        settings["env"] = sky_with_sun()
    else:
        side = 0.1 if source == "bulb" else 2
        scene.add(shapes.plane(side, side), Material.emitter(side**-2), placement((0, 2, 0)))
    bare = by_seed(renderer(scene, **settings), np.mean)
    scene.add(shapes.box(2, 0.02, 2), Material.glass(base_color=0.5, **pane), placement((0, 0.03, 0)))
    assert_agree(by_seed(renderer(scene, **settings), np.mean) / bare, 0.5, 2 * SMOOTHED, noise=0.03)


@pytest.mark.parametrize("depth", [0, 0.05], ids=["resting on it", "sunk into it"])
def test_sunlit_ground_is_seen_through_glass(renderer, preset, depth):
    scene = ground(ALBEDO, [SunLight()], view=1, height=1)
    scene.add(shapes.box(2, 0.2, 1.9), GLASS, placement((0, 0.1 - depth, 0)))
    face, is_straight = 1 - reflectance(1.5), preset["quality"] == "realtime"
    expected = face**2 / 1.5**2 if depth else through(1.5) * (face**2 if is_straight else through(1.5))
    assert_mean(renderer(scene, **preset), under_sun() * expected, SMOOTHED, noise=0.02)


def test_a_lamp_and_a_camera_under_water_see_only_its_absorption(renderer, preset):
    scene = ground(ALBEDO, [PointLight(position=(0, 1, 0))], height=0.5)
    scene.add(shapes.box(40, 40, 40), absorbing(TINT, 1.5, ior=1.33))
    assert_mean(renderer(scene, **preset), ALBEDO / np.pi * TINT, SMOOTHED)


@pytest.mark.parametrize("as_instances", [False, True], ids=["merged", "instanced"])
@pytest.mark.parametrize("scale", [1e-4, 1e4])
def test_photons_land_at_any_scale(renderer, scale, as_instances):
    scene, settings = sunlit(), {"quality": "reference", "samples": 64}
    scene.add(shapes.box(), GLASS, placement((0, 0.1, 0), scale=(-2, 0.02, 1.5)))
    scene = moved(scene, 100 * scale, (25, 40, 65), scale)
    built = instanced(renderer, scene, **settings) if as_instances else renderer(scene, **settings)
    assert_mean(built, under_sun() * through(1.5), SMOOTHED, noise=0.003)


def test_a_mirror_adds_the_light_of_a_second_sun(renderer, unbiased):
    scene = sunlit(45)
    scene.add(shapes.plane(2, 2), MIRROR, placement((1, 1, 0), (0, 0, 90)))
    assert_mean(renderer(scene, **unbiased), 2 * under_sun(45), SMOOTHED)


def test_a_lamp_at_the_centre_of_a_ball_loses_only_what_is_absorbed(renderer, preset):
    kept = np.array([1, 0.25, 0.7])
    scene = ground(ALBEDO, [PointLight(position=(0, 1, 0))], view=2)
    scene.add(shapes.sphere(0.4, 48), absorbing(kept, 0.4), placement((0, 1, 0)))
    share = reflectance(1.5)
    passed = (1 - share) * kept / (1 if preset["quality"] == "realtime" else 1 - share * kept**2)
    solid_angle, area = 4 * np.pi / 6, 4  # The view is one face of a cube about the lamp.
    assert_mean(
        renderer(scene, size=(32, 32), **preset), ALBEDO / np.pi * solid_angle / area * passed, SMOOTHED, noise=0.002
    )


def caught_under_ball(height, half_width):
    """The share of the sunlight on a ball of radius 1 that lands in a square under it, by rays in one plane."""
    offset = np.sqrt((np.arange(100_000) + 0.5) / 100_000)
    incident, inside = np.arcsin(offset), np.arcsin(offset / 1.5)
    share, caught = reflectance(1.5, np.degrees(incident)), 0.0
    for chords in range(8):
        weight = (1 - share) ** 2 * share ** (chords - 1) if chords else share
        turn = 2 * incident - np.pi + chords * (np.pi - 2 * inside)  # The ray leaves as far from the centre as it came.
        radius = np.maximum(abs(offset / np.cos(turn) - height * np.tan(turn)), half_width)
        in_square = np.maximum(1 - 4 / np.pi * np.arccos(half_width / radius), 0)
        caught += (weight * in_square * (np.cos(turn) > 0)).mean()
    return caught


@pytest.mark.parametrize("in_a_mirror", [False, True], ids=["direct", "in a mirror"])
def test_a_balls_caustic_carries_what_entered_less_its_reflections(renderer, unbiased, in_a_mirror):
    height, width = 2.2, 3.0
    scene = sunlit()
    scene.add(shapes.sphere(1), GLASS, placement((0, height, 0)))
    # From 30 degrees up, a picture twice as wide as it is high shows a square of ground, and none of the ball.
    camera = Camera.look_at((4 * np.sqrt(3), 4, 0), (0, 0, 0), ortho_height=width / 2)
    if in_a_mirror:
        scene.add(shapes.plane(4, 4), MIRROR, placement((4, 2, 0), (0, 0, 90)))
        camera = replace(camera, transform=reflection((4, 0, 0), (1, 0, 0)) @ camera.transform)

    def caught(color):
        return (color.mean(dtype=float) / under_sun() * width**2 - (width**2 - np.pi)) / np.pi

    bias = HALO if unbiased["quality"] == "standard" else SMOOTHED
    measured = by_seed(renderer(scene, camera=camera, size=(48, 24), **unbiased), caught)
    assert_agree(measured, caught_under_ball(height, width / 2), bias, noise=0.003)
