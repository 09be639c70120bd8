"""The exposure that a view gets by default."""

import warnings

import numpy as np
import pytest

import pellucid
from pellucid import Camera, Environment, Material, Notice, Scene, SunLight, shapes
from pellucid.rendering.environment import default_environment
from pellucid.scene.staging.studio import studio
from tests.kernel.integrator.props import skylit_room

INDOORS, OUTDOORS = Camera.look_at((0, 0, 0.8), (0, 0, -1), fov=60), Camera.look_at((0, 3, 0), (0.1, 1, 0), fov=20)


def hut():
    """Daylight enters only by a slit in the roof."""
    return skylit_room(SunLight(direction=(0.1, -1, 0), intensity=3), opening=0.2)


def renderer_of(scene, device, **settings):
    return pellucid.Renderer(scene, device=device, size=(48, 48), samples=8, **settings)


def test_a_dim_room_is_brought_up_and_its_linear_colour_is_not(device):
    metered, plain = (renderer_of(hut(), device, camera=INDOORS, metering=x).render() for x in ("view", "lights"))
    assert np.median(plain.to_srgb()) < 50
    assert 100 < np.median(metered.to_srgb()) < 200
    assert np.array_equal(metered.color, plain.color)


def test_ground_under_a_bright_soft_box_is_not_blown_out(device):
    pixels, scene = np.full((32, 64, 3), 0.05), Scene()
    pixels[:3] = 50
    scene.add(shapes.plane(4, 4), Material.matte(0.7))
    frame = renderer_of(scene, device, camera=OUTDOORS, env=Environment(pixels)).render()
    assert 0.4 < frame.color.mean() * frame.exposure < 1


def test_dark_things_stay_dark(device):
    scene = Scene(lights=[SunLight(intensity=3)])
    scene.add(shapes.plane(4, 4), Material.matte(0.02))
    assert renderer_of(scene, device, camera=OUTDOORS).render().exposure == 1


def test_the_first_views_exposure_is_held(device):
    renderer = renderer_of(hut(), device)
    first = renderer.render(camera=INDOORS).exposure
    assert renderer.render(camera=OUTDOORS).exposure == renderer.exposure(camera=OUTDOORS) == first
    assert renderer.render(camera=OUTDOORS, exposure=1).exposure == 2 * first
    assert renderer_of(hut(), device).render(camera=OUTDOORS).exposure < first / 4


@pytest.mark.parametrize("material", [Material.glass(), Material.mirror()], ids=["glass", "mirror"])
def test_a_model_that_its_own_lights_cannot_show_gets_the_studio(material):
    scene = Scene(lights=[SunLight()])
    scene.add(shapes.sphere(), material)
    with pytest.warns(Notice, match="--env 0"):
        assert default_environment(scene) is studio()
    scene.add(shapes.plane(5, 5), Material.matte(0.5))
    with warnings.catch_warnings(action="error"):
        assert not default_environment(scene).pixels.any()
