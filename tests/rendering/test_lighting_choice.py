"""The default environment and exposure."""

import os

import numpy as np
import pytest

from pellucid import (
    Environment,
    Frame,
    Material,
    PointLight,
    Scene,
    SceneError,
    Settings,
    SpotLight,
    Stats,
    SunLight,
    placement,
    shapes,
)
from pellucid.rendering.environment import choose_environment
from pellucid.rendering.exposure import default_exposure
from pellucid.scene.staging.studio import studio

BLACK = Environment.uniform(0)


def lit_by(*lights):
    scene = Scene(lights=list(lights))
    scene.add(shapes.sphere(0.01, 8))
    return scene


def test_the_default_is_the_studio_or_black_with_lights():
    assert choose_environment(lit_by(), Settings()) is studio()
    assert not choose_environment(lit_by(SunLight()), Settings()).pixels.any()
    assert choose_environment(lit_by(SunLight()), Settings(env="studio")) is studio()
    assert not choose_environment(lit_by(), Settings(env=0)).pixels.any()


def test_the_same_request_gives_the_same_object():
    assert choose_environment(Scene(), Settings(env=0.5)) is choose_environment(Scene(), Settings(env="0.5"))


def test_a_file_is_read_again_only_when_it_changes(tmp_path):
    settings = Settings(env=tmp_path / "sky.exr")
    with pytest.raises(SceneError, match=r"sky\.exr"):
        choose_environment(Scene(), settings)
    for radiance in 1, 2:
        Frame(np.full((2, 4, 3), radiance, np.float32), None, Stats(0, 0, 0, "cpu")).save(settings.env)
        os.utime(settings.env, (radiance, radiance))
        environment = choose_environment(Scene(), settings)
        assert (environment.pixels == radiance).all()
        assert choose_environment(Scene(), settings) is environment


@pytest.mark.parametrize("environment", [studio(), BLACK, Environment.uniform(1e-3), Environment.uniform(50)])
def test_ordinary_and_deliberate_light_is_left_alone(environment):
    assert default_exposure(lit_by(), environment) == 1


@pytest.mark.parametrize(
    ("light", "irradiance"),
    [
        (SunLight(intensity=683), 683),
        (SunLight(intensity=1e-3), 1e-3),
        (PointLight(position=(0, 5, 0), intensity=54351), 54351 / 25),
        (SpotLight(position=(0, 5, 0), intensity=54351), 54351 / 25),
    ],
)
def test_physical_lights_show_a_white_surface_as_white(light, irradiance):
    assert 0.99 < default_exposure(lit_by(light), BLACK) * irradiance / np.pi < 1.51


def test_an_emitter_is_metered_by_the_light_that_it_gives():
    scene = lit_by()
    scene.add(shapes.box(0.01, 0.01, 0.01), Material.emitter(1e9), placement((0, 2, 0)))
    assert 0.5 < default_exposure(scene, BLACK) * 1e9 * 0.01**2 / 2**2 / np.pi < 2
