"""Whole frames on wgpu. They use few variants, since the software adapter is slow to compile each."""

import numpy as np
import pytest

import pellucid
from pellucid import Camera, Material, Scene, placement, shapes
from pellucid.rendering import adapter_check

pytestmark = pytest.mark.usefixtures("adapter")

EYES = (0.3, 1, 3), (0.4, 1, 3), (0.5, 1, 3)
CAMERAS = [Camera.look_at(eye, (0, 0.3, 0)) for eye in EYES]


@pytest.fixture(scope="module")
def renderers(adapter):
    scene = Scene()
    scene.add(shapes.sphere(0.5, 24), Material.glass(), placement((0, 0.51, 0)))
    scene.add(shapes.box(3, 2, 0.1), Material.mirror(), placement((0, 1, -1)))
    scene.add(shapes.plane(3, 3), Material.emitter((0.8, 0.4, 0.1)))
    settings = {"size": (32, 24), "env": 0.3, "quality": "realtime", "camera": CAMERAS[0]}
    return [pellucid.Renderer(scene, device=name, **settings) for name in ("cpu", "wgpu")]


def assert_nearly_all_close(expected, found):
    """A ray that grazes an edge may go either way."""
    assert np.ptp(expected) > 0
    assert np.isclose(found, expected, rtol=1e-3, atol=1e-3).mean() > 0.98


def test_matte_and_glass_have_their_known_answers():
    assert adapter_check.wrong_answer("wgpu") == ""


def test_many_cameras_see_what_they_do_on_the_cpu(renderers):
    expected, found = (each.render_views(CAMERAS) for each in renderers)
    assert found.stats.device == "wgpu"
    assert found.stats.rays == pytest.approx(expected.stats.rays, rel=0.02)
    assert_nearly_all_close(expected.color, found.color)


def test_history_follows_a_camera_as_it_does_on_the_cpu(renderers):
    for camera in CAMERAS:
        expected, found = (each.render(camera=camera, history=True) for each in renderers)
    assert_nearly_all_close(expected.color, found.color)


def test_passes_are_those_of_the_cpu(renderers):
    expected, found = (each.render(passes=["depth", "id", "normal", "seen_id"]).passes for each in renderers)
    for name, values in expected.items():
        assert_nearly_all_close(values, found[name])
