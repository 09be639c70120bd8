"""Choosing the camera, and fitting the stage."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pellucid import Camera, Scene, Settings, SettingsError, placement, shapes
from pellucid.rendering.view import choose_camera, focus_distance
from pellucid.scene.staging import subject
from pellucid.scene.staging.stage import stage_objects
from pellucid.scene.staging.subject import hull_points

SIDES = st.tuples(*[st.floats(0.02, 5)] * 3)
seeded = settings(derandomize=True, max_examples=50, deadline=None)


def box_scene(sides=(1, 1, 1), **place):
    scene = Scene()
    scene.add(shapes.box(*sides), transform=placement(**place))
    return scene


def on_film(camera, size, points):
    """Where (3, N) points land, from -1 to 1 across the picture."""
    x, y, z = camera.transform[:3, :3].T @ (points - camera.eye[:, None])
    assert (z < 0).all()
    return np.array([x * size[1] / size[0], y]) / -z / np.tan(np.radians(camera.fov) / 2)


@seeded
@given(SIDES, st.sampled_from([(16, 9), (9, 16), (1, 1)]), st.sampled_from([1e-4, 1, 1e4]))
def test_automatic_framing_shows_all_of_the_model_large(sides, size, scale):
    scene = box_scene(sides, position=(1e5, 3, -7), scale=scale)
    film = on_film(choose_camera(scene, Settings(size=size)), size, hull_points(scene))
    assert 0.75 < np.abs(film).max() < 0.95


@pytest.mark.parametrize(("sides", "forward"), [((4, 3, 0.2), (0, 0, -1)), ((0.2, 3, 4), (-1, 0, 0))])
def test_a_chart_is_seen_from_the_front(sides, forward):
    np.testing.assert_allclose(choose_camera(box_scene(sides), Settings()).forward, forward, atol=1e-9)


def test_a_deep_backdrop_does_not_hide_that_a_model_is_a_chart():
    scene = box_scene((6, 4, 6))
    for column, row in np.ndindex(3, 3):
        scene.add(shapes.box(0.3, 0.3, 0.3), transform=placement((column, row, 0)))
    np.testing.assert_allclose(choose_camera(scene, Settings()).forward, (0, 0, -1), atol=1e-9)


@seeded
@given(SIDES)
def test_both_mirrors_show_the_model_to_the_automatic_camera(sides):
    scene = box_scene(sides, position=(5, -2, 1))
    camera = choose_camera(scene, Settings(stage="mirrors"))
    mirrors = [each for each in stage_objects(scene, "mirrors") if each.name.endswith("mirror")]
    assert len(mirrors) == 2
    for mirror in mirrors:
        to_mirror = np.linalg.inv(mirror.transform)
        assert (to_mirror[1, :3] @ hull_points(scene) + to_mirror[1, 3] > 0).all()
        eye, image = to_mirror @ (*camera.eye, 1), to_mirror @ (5, -2, 1, 1) * (1, -1, 1, 1)
        crossing = eye + (image - eye) * eye[1] / (eye[1] - image[1])
        assert (np.abs(crossing[:3:2]) < mirror.mesh.bounds[1, ::2]).all()
        assert np.abs(on_film(camera, (16, 9), (mirror.transform @ image)[:3, None])).max() < 1


def test_the_floor_is_just_under_a_turned_model():
    scene = Scene()
    scene.add(shapes.sphere(1), transform=placement((0, 5, 0), rotation=(45, 0, 0)))
    (floor,) = stage_objects(scene, "floor")
    assert 3.999 < floor.transform[1, 3] < 4
    assert stage_objects(scene, "none") == []


def test_boxes_stand_in_for_the_vertices_of_a_large_scene(monkeypatch):
    scene = box_scene((1, 2, 3), position=(4, 5, 6), rotation=(10, 20, 30))
    exact = np.unique(hull_points(scene).round(9), axis=1)
    monkeypatch.setattr(subject, "MAX_VERTICES", 0)
    np.testing.assert_allclose(np.unique(hull_points(scene).round(9), axis=1), exact)


def test_an_empty_scene_can_be_framed_and_staged():
    camera = choose_camera(Scene(), Settings(stage="mirrors"))
    assert focus_distance(Scene(), camera, Settings()) > 0
    assert stage_objects(Scene(), "mirrors")


@pytest.fixture
def filmed():
    scene = box_scene()
    scene.cameras += [Camera.look_at((0, 0, 5), (0, 0, 0), name="front", fov=20), Camera(name="side")]
    return scene


@pytest.mark.parametrize(
    ("choice", "name"), [(None, "front"), (1, "side"), ("1", "side"), ("side", "side"), ("auto", "auto")]
)
def test_cameras_are_chosen_by_name_or_index(filmed, choice, name):
    assert choose_camera(filmed, Settings(camera=choice)).name == name


def test_the_mirror_stage_is_framed_unless_a_camera_is_asked_for(filmed):
    assert choose_camera(filmed, Settings(stage="mirrors")).name == "auto"
    assert choose_camera(filmed, Settings(stage="mirrors", camera=0)).name == "front"


@pytest.mark.parametrize("choice", [2, "top"])
def test_an_unknown_camera_lists_the_known(filmed, choice):
    with pytest.raises(SettingsError, match="'front', 'side'"):
        choose_camera(filmed, Settings(camera=choice))


@pytest.mark.parametrize(
    ("flags", "eye", "forward", "fov", "focus"),
    [
        ({"fov": 60}, (0, 0, 5), (0, 0, -1), 60, 5),
        ({"eye": (3, 0, 0)}, (3, 0, 0), (-1, 0, 0), 20, 3),
        ({"target": (2, 0, 5)}, (0, 0, 5), (1, 0, 0), 20, 2),
        ({"eye": (0, 4, 0), "target": (0, 3, 0), "focus": 7}, (0, 4, 0), (0, -1, 0), 20, 7),
    ],
)
def test_flags_change_only_their_part_of_the_view(filmed, flags, eye, forward, fov, focus):
    camera = choose_camera(filmed, Settings(**flags))
    found = [*camera.eye, *camera.forward, camera.fov, focus_distance(filmed, camera, Settings(**flags))]
    assert found == pytest.approx([*eye, *forward, fov, focus])
