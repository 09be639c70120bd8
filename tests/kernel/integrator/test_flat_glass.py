"""Light through flat glass and off flat mirrors, judged pixel by pixel with no denoiser.

The ground is dark, so that light which bounces twice is too faint to matter.
"""

import numpy as np
import pytest

from pellucid import Material, PointLight, SunLight, placement, shapes
from tests.kernel.integrator.formulas import reflectance, through_pane
from tests.kernel.integrator.props import GLASS, MIRROR, TINT, absorbing, ground

ALBEDO, SIDE, WATER = 1e-3, 48, 1.333
CENTRES = (np.arange(SIDE) + 0.5) / SIDE - 0.5
BLACK = Material.matte(0)


@pytest.fixture(params=["standard", "reference"])
def illuminance(request, picture):
    return lambda scene: picture(scene, size=(SIDE, SIDE), quality=request.param, samples=32) * np.pi / ALBEDO


def sun(degrees):
    """It gives open ground 1 lux."""
    angle = np.radians(degrees)
    return SunLight(direction=(np.sin(angle), -np.cos(angle), 0), intensity=1 / np.cos(angle))


def refracted(degrees, ior):
    return np.arcsin(np.sin(np.radians(degrees)) / ior)


def assert_everywhere(found, expected):
    """All but 4% of the pixels, less than one column of a half: a rare photon of a pane's echo is heavy."""
    assert np.quantile(abs(found / expected - 1), 0.96) < 0.02


@pytest.mark.parametrize("thickness", [0.004, 0.3])
@pytest.mark.parametrize("width", [8, 3000])
def test_a_shadows_edge_behind_glass_is_crisp_and_where_snells_law_puts_it(illuminance, thickness, width):
    scene, degrees, height = ground(ALBEDO, [sun(35)], view=1), 35, 1.0
    scene.add(shapes.box(width, thickness, width), GLASS, placement((0, 0.2 + thickness / 2, 0)))
    shift = (height - thickness) * np.tan(np.radians(degrees)) + thickness * np.tan(refracted(degrees, 1.5))
    scene.add(shapes.plane(4, 4), BLACK, placement((2 - shift, height, 0)))
    found, lit = illuminance(scene), through_pane(reflectance(1.5, degrees))
    assert_everywhere(found[:, : SIDE // 2], lit)
    assert np.quantile(found[:, SIDE // 2 :], 0.96) < 0.02


@pytest.mark.parametrize("illuminance", ["standard"], indirect=True)  # `reference` needs many samples for the echoes.
def test_double_glazing_passes_even_light(illuminance):
    scene, share = ground(ALBEDO, [sun(50)], view=1), reflectance(1.5, 50)
    for height in 0.5, 0.52:
        scene.add(shapes.box(60, 0.004, 60), GLASS, placement((0, height, 0)))
    assert_everywhere(illuminance(scene), (1 - share) / (1 + 3 * share))


def from_lamp(layers, offset=0.0):
    """The lux in each pixel from 1 cd, `offset` along X, through level layers of (thickness, ior) from the top down."""
    angle = np.linspace(1e-4, 1.2, 4000)  # At the lamp.
    sines = [np.sin(angle) * layers[0][1] / ior for _, ior in layers]
    valid = np.max(sines, axis=0) < 1
    angle, sines = angle[valid], [each[valid] for each in sines]
    radius = sum(depth * np.tan(np.arcsin(sine)) for (depth, _), sine in zip(layers, sines, strict=True))
    lux = np.sin(angle) / (radius * np.gradient(radius, angle))
    for (_, near), (_, far), sine in zip(layers, layers[1:], sines, strict=False):
        lux *= 1 - reflectance(far / near, np.degrees(np.arcsin(sine)))
    return np.interp(np.hypot(CENTRES - offset, CENTRES[:, None]), radius, lux)[..., None]


@pytest.mark.parametrize("thickness", [0.003, 0.05, 0.4])
def test_a_near_lamp_shines_through_a_slab(illuminance, thickness):
    scene = ground(ALBEDO, [PointLight(position=(0.2, 0.9, 0))], view=1)
    scene.add(shapes.box(30, thickness, 30), GLASS, placement((0, 0.3 + thickness / 2, 0)))
    assert_everywhere(illuminance(scene), from_lamp([(0.6 - thickness, 1), (thickness, 1.5), (0.3, 1)], 0.2))


def test_a_lamp_shines_into_water(illuminance):
    scene = ground(ALBEDO, [PointLight(position=(-0.1, 1, 0))], view=1)
    scene.add(shapes.box(50, 1.2, 50), Material.glass(ior=WATER))
    assert_everywhere(illuminance(scene), from_lamp([(0.4, 1), (0.6, WATER)], -0.1))


@pytest.mark.filterwarnings("ignore:.*surface of a pool")
@pytest.mark.parametrize("water", [shapes.box(2000, 2, 2000), shapes.plane(40, 40)], ids=["lake", "one sheet"])
def test_the_sun_lights_the_bed_of_still_water(illuminance, water):
    scene, depth = ground(ALBEDO, [sun(40)], view=1, height=2), 0.5
    scene.add(water, absorbing(TINT, depth, ior=WATER), placement((0, depth - water.positions[:, 1].max(), 0)))
    down = (1 - reflectance(WATER, 40)) * TINT ** (1 / np.cos(refracted(40, WATER)))
    assert_everywhere(illuminance(scene), down * TINT * (1 - reflectance(WATER)) / WATER**2)


def test_a_mirror_throws_a_patch_of_sunlight_with_a_crisp_edge(illuminance):
    scene = ground(ALBEDO, [sun(45)], view=1)
    scene.add(shapes.box(0.01, 0.75, 300), MIRROR, placement((0.755, 0.375, 0)))
    found = illuminance(scene)
    assert_everywhere(found[:, : SIDE // 2], 1)
    assert_everywhere(found[:, SIDE // 2 :], 2)


def test_a_mirror_adds_the_image_of_a_lamp(illuminance):
    scene = ground(ALBEDO, [PointLight(position=(0.3, 0.8, 0))], view=1)
    scene.add(shapes.plane(6, 6), MIRROR, placement((0.6, 2, 0), (0, 0, 90)))
    assert_everywhere(illuminance(scene), from_lamp([(0.8, 1)], 0.3) + from_lamp([(0.8, 1)], 0.9))


def test_a_dispersive_window_leaves_sunlight_white(illuminance):
    scene = ground(ALBEDO, [sun(55)], view=1)
    scene.add(shapes.box(80, 0.005, 80), Material.glass(abbe=25), placement((0, 0.7, 0)))
    assert_everywhere(illuminance(scene), through_pane(reflectance(1.5, 55)))
