"""A frame depends on the scene, the settings and the seed: not on threads, instancing or what came before."""

from dataclasses import replace

import numpy as np
import pytest

import pellucid
from pellucid import Camera, Material, Object, PointLight, Scene, Texture, placement, shapes
from tests.kernel.integrator.measuring import ROUNDING, assert_same_picture
from tests.kernel.integrator.props import GLASS, MIRROR, TINT, absorbing, instanced, moved, still_life

VIEW = {"size": (32, 32), "env": 0.2}
LIGHTING = pytest.mark.parametrize("lit", [False, True], ids=["glowing", "lit"])


@LIGHTING
def test_any_number_of_threads_gives_the_same_bits(preset, lit):
    settings = VIEW | preset | {"device": "cpu", "denoise": False}
    one, many = (pellucid.render(still_life(lit), threads=threads, **settings) for threads in (1, 5))
    np.testing.assert_array_equal(one.color, many.color)
    assert one.stats.rays == many.stats.rays


def test_a_frame_owes_nothing_to_earlier_frames_and_is_not_changed_by_later_ones(renderer, preset):
    built = renderer(still_life(lit=True), **VIEW, **preset)
    first = built.render().color
    kept = first.copy()
    assert not np.array_equal(built.render(seed=1).color, kept)
    built.render(size=(9, 5), env=1, quality="realtime", transparent=True)
    np.testing.assert_array_equal(first, kept)
    np.testing.assert_array_equal(built.render().color, kept)


def test_samples_is_the_mean_count_for_a_pixel(renderer, preset):
    stats = renderer(still_life(lit=False), **VIEW, **preset).render(samples=20).stats
    assert stats.samples == pytest.approx(20, abs=6 * 0.5 / 32)  # Each pixel's share is rounded at random.


@LIGHTING
@pytest.mark.parametrize("quality", ["realtime", "reference"])
def test_instances_equal_merged_geometry(renderer, picture, quality, lit):
    scene, settings = still_life(lit), VIEW | {"quality": quality, "samples": 1}
    # Merging rewinds mirrored triangles, which would move the photons' noise.
    scene.objects[1].transform = placement((-0.5, 0.5, 0.3), (10, 20, 30), (1 if lit else -1, 0.7, 1.2))
    moving = instanced(renderer, scene, **settings).render().color
    assert_same_picture(moving, picture(scene, **settings), lit and quality != "realtime")


def test_many_objects_that_share_a_mesh_equal_objects_with_a_copy_each(picture):
    rng, ball, pictures = np.random.default_rng(0), shapes.sphere(0.4, 64), []
    places = [placement((*at, 0), rng.uniform(0, 360, 3), rng.uniform(0.6, 1.2, 3)) for at in np.ndindex(8, 8)]
    assert (len(places) - 1) * len(ball.triangles) > 200_000
    for mesh_for_object in lambda: ball, lambda: replace(ball):
        scene = Scene(cameras=[Camera.look_at((3.5, 3.5, 11), (3.5, 3.5, 0))])
        for index, place in enumerate(places):
            material = [absorbing(TINT, 1), Material.mirror(base_color=TINT), Material.emitter(TINT)][index % 3]
            scene.objects.append(Object(mesh_for_object(), material, place))
        pictures.append(picture(scene, size=(64, 64), env=1, quality="realtime"))
    assert_same_picture(*pictures)


def edit(scene, rng, lit):
    """Makes one random change."""
    paint = (Material.matte if lit else Material.emitter)(rng.uniform(0.1, 0.9, 3))
    screen = Material.emitter(0.8, emission_texture=Texture(rng.integers(0, 256, (4, 4, 3), np.uint8)))
    material = [paint, screen, GLASS, MIRROR, absorbing(rng.uniform(0.2, 1, 3), 0.5, ior=1.33)][rng.integers(5)]
    place = placement(rng.uniform((-1, 0.3, -1), (1, 1, 1)), rng.uniform(0, 360, 3), rng.uniform(0.5, 1.2, 3))
    chosen = scene.objects[rng.integers(1, len(scene.objects))]
    match rng.choice(["move", "paint", "deform", "add", "share", "remove", "light"]):
        case "move":
            chosen.transform = place
        case "paint" if len(chosen.mesh.triangles) > 2:
            chosen.material = material
        case "deform":
            chosen.mesh = replace(chosen.mesh, positions=chosen.mesh.positions * rng.uniform(0.5, 1.6, 3))
        case "add":
            scene.add(shapes.box(0.7, 0.5, 0.6), material, place)
        case "share":
            scene.objects.append(Object(chosen.mesh, chosen.material, place))
        case "remove" if len(scene.objects) > 3:
            scene.objects.remove(chosen)
        case "light" if lit:
            scene.lights[0] = PointLight(position=rng.uniform((-2, 3, -1), (2, 4, 2)), intensity=8)


@pytest.mark.parametrize(
    ("lit", "quality", "seed"),
    [(False, "realtime", seed) for seed in range(12)]
    + [(True, quality, seed) for quality in ("realtime", "standard", "reference") for seed in range(2)],
)
def test_after_any_edits_a_frame_equals_a_fresh_render(renderer, picture, lit, quality, seed):
    rng, scene, settings = np.random.default_rng(seed), still_life(lit), VIEW | {"quality": quality, "samples": 1}
    live = renderer(scene, **settings)
    for _ in range(8):
        live.render(size=(2, 2), quality="realtime")
        for _ in range(rng.integers(1, 4)):
            edit(scene, rng, lit)
    assert_same_picture(live.render().color, picture(scene, **settings), lit and quality != "realtime")


def test_deforming_a_solid_changes_which_of_two_is_the_smaller(renderer, picture):
    scene = Scene(cameras=[Camera.look_at((1, 2, 6), (0, 0, 0))])
    growing = scene.add(shapes.box(1, 1, 1), absorbing(TINT, 1))
    scene.add(shapes.box(1.5, 1.5, 1.5), absorbing(TINT[::-1], 1, ior=1.2), placement((0.4, 0.2, 0.1)))
    live = renderer(scene, env=1, quality="realtime")
    live.render()
    growing.mesh = replace(growing.mesh, positions=growing.mesh.positions * 2)
    assert_same_picture(live.render().color, picture(scene, env=1, quality="realtime"))


def test_a_scene_can_be_emptied_and_filled_again_far_away(renderer, picture):
    scene, far = still_life(lit=False), moved(still_life(lit=False), position=(4e5, 0, 0))
    live = renderer(scene, quality="realtime", **VIEW)
    live.render()
    scene.objects.clear()
    np.testing.assert_allclose(live.render().color, VIEW["env"], rtol=ROUNDING)
    scene.objects, scene.cameras = far.objects, far.cameras
    assert_same_picture(live.render().color, picture(far, quality="realtime", **VIEW))
