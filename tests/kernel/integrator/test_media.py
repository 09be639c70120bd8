"""Solids that nest, overlap, touch and leak, and cameras inside them."""

from dataclasses import replace

import numpy as np
import pytest

from pellucid import Camera, Material, Mesh, Object, Scene, placement, shapes
from tests.kernel.integrator.formulas import reflectance, through, through_pane
from tests.kernel.integrator.measuring import ROUNDING, assert_mean, cut_off
from tests.kernel.integrator.props import (
    GLASS,
    GLOW,
    TINT,
    absorbing,
    add_sheet,
    add_slab,
    bench,
    instanced,
    moved,
    panes,
)

WATER = 1.333
R = reflectance(1.5)


def drink(gap):
    """Water between two walls of glass. A negative gap is an overlap."""
    scene = bench()
    add_slab(scene, 0.6, 0.5)
    add_slab(scene, 0.5 - gap, gap - 0.5, Material.glass(ior=WATER))
    add_slab(scene, -0.5, -0.6)
    return scene


def resting():
    """A pane that lies on the backdrop."""
    scene = bench()
    add_slab(scene, -4.9, -5)
    return scene


def ink(color, **changes):
    """A medium that only absorbs, so that its colour tells how far it reaches."""
    return absorbing(color, 1, ior=1, **changes)


@pytest.mark.parametrize("gap", [-0.02, -1e-3, -1e-5, 0, 1e-5])
def test_a_drink_that_touches_or_overlaps_its_glass_has_no_air_between(renderer, preset, gap):
    built = renderer(drink(gap), **preset)
    assert_mean(built, through(1.5, WATER, 1.5), 4 * cut_off(preset), noise=0.001)  # A branch is cut off at each face.


@pytest.mark.parametrize("gap", [1e-4, 0.01])
def test_a_real_gap_stays_a_gap(renderer, unbiased, gap):
    assert_mean(renderer(drink(gap), **unbiased), through(1.5, 1, WATER, 1, 1.5), noise=0.001)


def test_touching_panes_of_one_glass_are_one_pane(renderer, preset):
    scene = panes(1)
    add_slab(scene, -0.1, -0.3)
    assert_mean(renderer(scene, **preset), through(1.5), cut_off(preset), noise=0.0005)


def test_ice_stays_ice_below_the_water_line(renderer):
    scene = bench()
    add_slab(scene, 0, -2, Material.glass(ior=WATER))
    add_slab(scene, 0.2, -0.8, absorbing(TINT, 1, ior=1.31), width=1)
    faces = 1 - reflectance(np.array([1.31, WATER / 1.31, WATER]))
    assert_mean(renderer(scene, follow="refracted"), faces.prod() * TINT, noise=0.002)


@pytest.mark.parametrize(
    ("second", "first_wins"),
    [({}, True), ({"width": 1}, False), ({"width": 3}, True), ({"width": 3, "priority": 1}, False)],
    ids=["earlier node", "smaller volume", "larger volume", "higher priority"],
)
def test_who_fills_an_overlap(renderer, preset, second, first_wins):
    scene = bench()
    add_slab(scene, 1, -1, ink((0.5, 1, 1)))
    add_slab(scene, 0, -2, ink((1, 0.5, 1), priority=second.get("priority", 0)), width=second.get("width", 2))
    assert_mean(renderer(scene, **preset), (0.25, 0.5, 1) if first_wins else (0.5, 0.25, 1))


@pytest.mark.parametrize("depth", [2, 4])
def test_nested_solids_each_absorb_in_their_own_shell(renderer, depth):
    scene, colors = bench(), np.random.default_rng(depth).uniform(0.5, 1, (depth, 3))
    for level, color in enumerate(colors, 1):
        add_slab(scene, level / 2, -level / 2, ink(color), width=level)
    assert_mean(renderer(scene), colors.prod(axis=0))


def test_an_inward_shell_is_a_bubble_of_air(renderer, unbiased):
    outer, inner = shapes.box(2, 2, 2), shapes.box(1, 1, 1)
    triangles = np.vstack([outer.triangles, inner.triangles[:, ::-1] + len(outer.positions)])
    scene = bench()
    scene.add(Mesh(np.vstack([outer.positions, inner.positions]), triangles), GLASS)
    assert_mean(renderer(scene, **unbiased), through(1.5, 1, 1.5), noise=0.0005)


def test_glass_that_rests_on_a_surface_has_air_between(renderer, preset):
    assert_mean(renderer(resting(), **preset), through(1.5), cut_off(preset), noise=0.0005)


def test_glass_that_rests_on_a_mirror_has_air_between(renderer):
    scene = bench(Material.mirror(base_color=0.5))
    add_slab(scene, -4.9, -5)
    passed = through(1.5)
    assert_mean(renderer(scene, env=1), 1 - passed + 0.5 * passed**2 / (1 - 0.5 * (1 - passed)), noise=0.002)


def test_a_camera_under_water_sees_radiance_raised_by_the_index_squared(renderer, preset):
    scene = bench()
    add_slab(scene, 6, 4, Material.glass(ior=WATER))
    assert_mean(renderer(scene, **preset), WATER**2 / (1 + reflectance(WATER)), cut_off(preset), noise=0.0002)


def test_a_camera_in_nested_media_looks_through_what_is_left_of_each(renderer, preset):
    scene = bench()
    add_slab(scene, 8, 2, ink((0.5, 1, 1)), width=3)
    add_slab(scene, 6, 4, ink((1, 0.5, 1)))
    assert_mean(renderer(scene, **preset), (0.25, 0.5, 1))


def test_the_near_plane_may_lie_inside_a_solid(renderer):
    scene = bench(near=5)
    add_slab(scene, 1, -2, ink(TINT))
    assert_mean(renderer(scene), TINT**2)


def test_an_emitter_inside_glass_is_dimmed_by_the_index_squared(renderer, preset):
    scene = bench(None)
    add_slab(scene, 1, -1)
    add_sheet(scene, 0, GLOW, size=1)
    assert_mean(renderer(scene, **preset), (1 - R) / 1.5**2, noise=0.0002)


@pytest.mark.parametrize("side", [-1, 1], ids=["way out", "way in"])
def test_a_hole_does_not_trap_a_ray_in_the_medium(picture, side):
    box, scene = shapes.box(2, 2, 1), bench()
    holed = replace(box, triangles=box.triangles[box.normals[box.triangles[:, 0], 2] != side])
    scene.objects.append(Object(holed, ink(TINT)))  # `add` would try to repair it.
    color = picture(scene)
    assert (color >= 0.99 * TINT).all()  # The medium may reach a little beyond the hole.
    assert (color <= (TINT + ROUNDING if side < 0 else 1)).all()


def test_a_ball_with_holes_vanishes_under_a_uniform_sky(renderer, preset):
    ball = shapes.sphere(1, 24)
    kept = np.random.default_rng(1).random(len(ball.triangles)) > 0.1
    scene = Scene([Object(replace(ball, triangles=ball.triangles[kept]), GLASS)])
    assert_mean(renderer(scene, env=1, camera=Camera(placement((0, 0, 3))), **preset), 1)


PLACES = {
    "tiny": {"scale": 1e-4},
    "huge": {"scale": 1e4},
    "far": {"position": (3e4, -1e4, 2e4)},
    "turned": {"rotation": (20, 35, 50)},
    "mirrored": {"scale": (-1, 1, 1)},
    "tiny, turned and far": {"scale": 1e-3, "rotation": (70, 10, 25), "position": (500, 200, -900)},
    "huge and turned": {"scale": 1e4, "rotation": (-40, 65, 5)},
}
SCENES = {
    "tinted": (lambda: panes(1, absorbing(TINT, 0.1)), through_pane(R, TINT)),
    "pile": (lambda: panes(3), through(1.5, 1, 1.5, 1, 1.5)),
    "touching": (lambda: drink(0), through(1.5, WATER, 1.5)),
    "gap": (lambda: drink(2e-4), through(1.5, 1, WATER, 1, 1.5)),
    "resting": (resting, through(1.5)),
}


@pytest.mark.parametrize("as_instances", [False, True], ids=["merged", "instanced"])
@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("name", SCENES)
def test_place_and_scale_change_nothing(renderer, name, place, as_instances):
    build, expected = SCENES[name]
    scene = moved(build(), **PLACES[place])
    assert_mean(instanced(renderer, scene) if as_instances else renderer(scene), expected, noise=0.002)


@pytest.mark.parametrize("segments", [64, 2000])
@pytest.mark.parametrize("material", [GLASS, Material.mirror()], ids=["glass", "mirror"])
def test_a_rod_of_slivers_looks_the_same_at_a_tilt(renderer, material, segments):
    scene = bench()
    scene.add(shapes.lathe([(0, -4), (0.4, -4), (0.4, 4), (0, 4)], segments), material)
    scene.cameras = [Camera.look_at((1, 1.5, 10), (0, 0, 0), fov=6)]
    upright, tilted = (
        renderer(moved(scene, rotation=turn), quality="realtime", size=(48, 48), env=0.3).render()
        for turn in (0, (35, 20, 40))
    )
    assert np.isclose(tilted.color, upright.color, atol=0.02).mean() > 0.99
    assert tilted.stats.rays == pytest.approx(upright.stats.rays, rel=0.02)
