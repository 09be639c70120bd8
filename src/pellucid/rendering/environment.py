"""Chooses the environment."""

from functools import lru_cache
from pathlib import Path

from pellucid.errors import SceneError
from pellucid.rendering.settings import Settings
from pellucid.scene.environment import Environment
from pellucid.scene.scene import Scene
from pellucid.scene.staging.studio import studio


def choose_environment(scene: Scene, settings: Settings) -> Environment:
    """`settings.env`; by default the studio, or black if the scene has lights. The same request, the same object."""
    env = settings.env
    if env is None:
        return _uniform((0.0, 0.0, 0.0)) if scene.lights else studio()
    if isinstance(env, Environment):
        return env
    if isinstance(env, Path):
        try:
            status = env.stat()
        except OSError as error:
            raise SceneError(f"cannot read the environment {str(env)!r}: {error.strerror}") from None
        return _read(env.absolute(), (status.st_ino, status.st_size, status.st_mtime_ns))
    return studio() if env == "studio" else _uniform(env)


_uniform = lru_cache(maxsize=16)(Environment.uniform)


@lru_cache(maxsize=4)
def _read(path: Path, version: tuple[int, ...]) -> Environment:
    """`version` only keys the cache."""
    from pellucid.formats.read.environment import load_environment

    return load_environment(path)
