"""Chooses the environment."""

import warnings
from functools import lru_cache
from pathlib import Path

import numpy as np

from pellucid.errors import Notice, SceneError
from pellucid.rendering.settings import Settings
from pellucid.scene.environment import Environment
from pellucid.scene.material import Material
from pellucid.scene.scene import Scene, object_boxes
from pellucid.scene.staging.studio import studio

LEAST_SHOWN = 0.4  # The share of a model that its own lights must show.
LEAST_DIFFUSE, ROUGHEST_GLINT = 0.1, 0.25


def choose_environment(scene: Scene, settings: Settings) -> Environment:
    """`settings.env`; or else the default. The same request, the same object."""
    env = settings.env
    if env is None:
        return default_environment(scene)
    if isinstance(env, Environment):
        return env
    if isinstance(env, Path):
        try:
            status = env.stat()
        except OSError as error:
            raise SceneError(f"cannot read the environment {str(env)!r}: {error.strerror}") from None
        return _read(env.absolute(), (status.st_ino, status.st_size, status.st_mtime_ns))
    return studio() if env == "studio" else _uniform(env)


def default_environment(scene: Scene) -> Environment:
    """The studio, unless the scene has lights of its own that show it."""
    if scene.lights and not _stays_dark(scene):
        return _uniform((0.0, 0.0, 0.0))
    if scene.lights:
        message = (
            "the scene's own lights would leave it nearly black, so it gets the studio too: --env 0 leaves that out"
        )
        warnings.warn(message, Notice, stacklevel=2)
    return studio()


def _stays_dark(scene: Scene) -> bool:
    """Glass and polished metal show a lamp only as a glint.

    A bare model may be mostly of those. A scene that someone has composed, in code, in TOML or with a camera, has its
    lights on purpose, so all of it must be.
    """
    if not any(light.intensity * max(light.color) > 0 for light in scene.lights):
        return False
    shows = np.array([np.mean([*map(_shows_light, each.materials[: each.mesh.slot_count])]) for each in scene.objects])
    if not len(shows) or any(
        any(material.emission) or material.unlit for x in scene.objects for material in x.materials
    ):
        return False
    if scene.cameras or not scene.files or scene.files[0].suffix.lower() == ".toml":
        return not shows.any()
    areas = np.square(np.ptp(object_boxes(scene.objects), axis=1)).sum(axis=1)
    return bool(shows @ areas < LEAST_SHOWN * areas.sum())


def _shows_light(material: Material) -> bool:
    """Whether a lamp may light it broadly."""
    is_diffuse = (1 - material.metallic) * (1 - material.transmission) > LEAST_DIFFUSE
    is_textured = material.metallic_roughness_texture is not None or material.transmission_texture is not None
    return is_diffuse or is_textured or material.roughness > ROUGHEST_GLINT


_uniform = lru_cache(maxsize=16)(Environment.uniform)


@lru_cache(maxsize=4)
def _read(path: Path, version: tuple[int, ...]) -> Environment:
    """`version` only keys the cache."""
    from pellucid.formats.read.environment import load_environment

    return load_environment(path)
