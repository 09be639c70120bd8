"""Direct light on matte ground, against photometry."""

import numpy as np
import pytest

from pellucid import Camera, Environment, Material, PointLight, Scene, SpotLight, SunLight, placement, shapes
from tests.kernel.integrator.measuring import ROUNDING, assert_agree, assert_mean, by_seed
from tests.kernel.integrator.props import MIRROR, TINT, bench, ground, instanced, moved, still_life

ALBEDO = 0.5
LAMP = np.array([1.0, 2.0, -0.5])
CACHED = 0.01  # The bound on the bias of the mean where light is cached.


def from_lamp(position):
    """The radiance of the ground at the origin under one candela."""
    return ALBEDO / np.pi * np.asarray(position)[..., 1] / np.linalg.norm(position, axis=-1) ** 3


def directions(height):
    """Those of a panorama's texels, and their solid angles."""
    polar, around = np.meshgrid(*(np.pi * (np.arange(n) + 0.5) / height for n in (height, 2 * height)), indexing="ij")
    vectors = np.dstack([-np.sin(polar) * np.sin(around), np.cos(polar), np.sin(polar) * np.cos(around)])
    return vectors, np.sin(polar) * (np.pi / height) ** 2


@pytest.mark.parametrize("radius", [0, 0.3, 15])
@pytest.mark.parametrize("degrees", [0, 60])
def test_sun(renderer, preset, radius, degrees):
    sine, cosine = np.sin(np.radians(degrees)), np.cos(np.radians(degrees))
    sun = SunLight(direction=(sine, -cosine, 0), intensity=3, color=TINT, radius=radius)
    assert_mean(renderer(ground(ALBEDO, [sun]), **preset), ALBEDO / np.pi * 3 * TINT * cosine, noise=0.002)


@pytest.mark.parametrize("radius", [0, 1e-3, 0.8])
def test_lamp(renderer, preset, radius):
    lamp = PointLight(position=LAMP, intensity=7, color=TINT, radius=radius)
    assert_mean(renderer(ground(ALBEDO, [lamp]), **preset), 7 * TINT * from_lamp(LAMP), noise=0.001)


@pytest.mark.parametrize("reach", [2, 3])
def test_a_lamp_fades_out_at_its_range(renderer, preset, reach):
    fade = max(1 - (np.linalg.norm(LAMP) / reach) ** 4, 0)
    assert_mean(renderer(ground(ALBEDO, [PointLight(position=LAMP, range=reach)]), **preset), fade * from_lamp(LAMP))


@pytest.mark.parametrize("radius", [0, 0.2])
@pytest.mark.parametrize(("inner", "outer"), [(35, 50), (10, 45), (5, 20)], ids=["inside", "penumbra", "outside"])
def test_spot(renderer, preset, radius, inner, outer):
    spot = SpotLight(position=LAMP, inner_angle=inner, outer_angle=outer, radius=radius)
    high, low = np.cos(np.radians([inner, outer]))
    fade = np.clip((LAMP[1] / np.linalg.norm(LAMP) - low) / (high - low), 0, 1) ** 2
    assert_mean(renderer(ground(ALBEDO, [spot]), **preset), fade * from_lamp(LAMP), noise=0.0002)


@pytest.mark.parametrize(
    ("light", "radiance"),
    [
        (PointLight(position=(0, 0, 20), radius=0.5), 1 / (np.pi * 0.5**2)),
        (SunLight(direction=(0, 0, -1), radius=10), 1 / (np.pi * np.sin(np.radians(10)) ** 2)),
    ],
    ids=["lamp", "sun"],
)
def test_a_light_with_a_radius_shows_in_a_mirror(renderer, preset, light, radiance):
    scene = bench(MIRROR)
    scene.lights.append(light)
    assert_mean(renderer(scene, **preset), radiance, bias=(0.5 / 25) ** 2)


@pytest.mark.parametrize("radius", [0, 0.05])
@pytest.mark.parametrize("count", [3, 7, 1000])
def test_many_lamps_add_up(renderer, preset, count, radius):
    rng = np.random.default_rng(count)
    places, colors = rng.uniform((-4, 1, -4), (4, 3, 4), (count, 3)), rng.random((count, 3)) * 20 / count
    lamps = [PointLight(position=at, color=color, radius=radius) for at, color in zip(places, colors, strict=True)]
    assert_mean(renderer(ground(ALBEDO, lamps), **preset), from_lamp(places) @ colors, CACHED, noise=0.02)


@pytest.mark.parametrize("as_instances", [False, True], ids=["merged", "instanced"])
@pytest.mark.parametrize("mirrored", [1, -1])
@pytest.mark.parametrize(("side", "radiance"), [(2, 1), (0.1, 400)], ids=["panel", "bulb"])
def test_an_emissive_square_lights_by_its_form_factor(renderer, preset, side, radiance, mirrored, as_instances):
    scene = ground(ALBEDO, view=0.005)
    panel = Material.emitter(radiance * TINT, double_sided=False)
    scene.add(shapes.plane(side, side), panel, placement((0, 1, 0), (180, 0, 0), (mirrored, 1, 1)))
    sine = side / 2 / np.hypot(side / 2, 1)
    built = instanced(renderer, scene, **preset) if as_instances else renderer(scene, **preset)
    assert_mean(built, ALBEDO * radiance * TINT * 4 / np.pi * sine * np.arctan(sine), CACHED, noise=0.0005)


def test_a_single_sided_emitter_is_dark_behind_and_still_casts_a_shadow(renderer, preset):
    scene = ground(ALBEDO, [SunLight()])
    scene.add(shapes.plane(2, 2), Material.emitter(1, double_sided=False), placement((0, 1, 0)))
    assert_mean(renderer(scene, **preset), 0)


def test_a_uniform_sky(renderer, preset):
    assert_mean(renderer(ground(ALBEDO), env=TINT, **preset), ALBEDO * TINT)


@pytest.mark.parametrize("sun", [0, 2000])
@pytest.mark.parametrize("turn", [0, 70])
def test_a_panorama_lights_a_slope_by_its_cosine_integral(renderer, preset, sun, turn):
    vectors, angles = directions(64)
    pixels = 0.3 + 0.25 * vectors
    pixels[20, 90] += sun * TINT
    slope = (0, 0, -50)
    normal = (placement(rotation=(0, -turn, 0)) @ placement(rotation=slope))[:3, 1]
    expected = ALBEDO / np.pi * np.tensordot(np.maximum(vectors @ normal, 0) * angles, pixels)
    built = renderer(moved(ground(ALBEDO), rotation=slope), env=Environment(pixels), env_rotation=turn, **preset)
    assert_mean(built, expected, CACHED, noise=0.03)


@pytest.mark.parametrize("turn", [0, 90, -200])
@pytest.mark.parametrize("towards", [(0, 0, -1), (1, 0, 0), (0, 0.2, 1), (-1, -2, 0.5)])
def test_the_camera_sees_a_panorama_the_right_way_round(renderer, turn, towards):
    height = 128
    sky = Environment(1 + directions(height)[0])
    camera = Camera.look_at((0, 0, 0), towards, ortho_height=1)
    expected = 1 + placement(rotation=(0, -turn, 0))[:3, :3] @ camera.forward
    assert_mean(renderer(Scene(), env=sky, env_rotation=turn, camera=camera), expected, (np.pi / height) ** 2)


def test_light_bounces_in_a_glowing_room_until_it_is_absorbed(renderer, unbiased):
    scene = Scene(cameras=[Camera()])
    scene.add(shapes.box(2, 2, 2), Material.matte(TINT, emission=0.2))
    assert_mean(
        renderer(scene, **unbiased), 0.2 / (1 - TINT), CACHED * (unbiased["quality"] == "standard"), noise=0.003
    )


@pytest.mark.parametrize("scale", [1e-4, 1, 1e4])
def test_sunlit_ground_has_no_acne_at_any_scale(picture, preset, scale):
    scene = ground(ALBEDO, [SunLight(direction=(10, -1, 0))], view=10)
    scene = moved(scene, position=3000 * scale, rotation=(25, 40, 65), scale=scale)
    np.testing.assert_allclose(picture(scene, **preset), ALBEDO / np.pi / np.hypot(10, 1), rtol=10 * ROUNDING)


@pytest.mark.parametrize("scale", [1e-4, 1, 1e4])
def test_no_light_leaks_into_a_closed_room(picture, preset, scale):
    scene = Scene(lights=[SunLight(direction=(1, -2, 1))], cameras=[Camera.look_at((0, 0, 0), (1, -1, 1), fov=100)])
    scene.add(shapes.box(2, 2, 2), Material.matte(0.8))
    assert picture(moved(scene, rotation=(25, 40, 65), scale=scale), env=1, size=(32, 32), **preset).max() < ROUNDING


def test_standard_agrees_with_reference_in_the_mean(renderer):
    built = renderer(still_life(lit=True), size=(32, 32), env=0.2)
    ratios = by_seed(built) / by_seed(built, quality="reference", samples=64)
    assert_agree(ratios, 1, CACHED, noise=0.001)
