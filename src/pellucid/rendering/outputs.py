"""Checks, before any rendering, that a frame can be saved and that saving it would destroy no input."""

import os
from pathlib import Path
from typing import Any

from pellucid.formats.write.drafts import check_writable
from pellucid.formats.write.output import output_files
from pellucid.guards import protect_inputs
from pellucid.rendering.settings import Settings
from pellucid.scene.scene import Scene, check_scene
from pellucid.scene.staging.stage import stage_objects


def check_output(path: str | os.PathLike[str], scene: Scene | None = None, **settings: Any) -> None:
    """Raises `OutputError` now if a frame could not be saved to `path`. It changes nothing.

    Given the scene and the keywords of `render`, it also checks the files of the passes, and refuses to replace any
    file that the scene or the environment is read from.
    """
    scene = Scene() if scene is None else scene
    check_scene(scene)
    checked = Settings.of(scene.settings | settings)
    largest_id = len(scene.objects) + len(stage_objects(scene, checked.stage)) if checked.passes else 0
    paths = [each.path for each in output_files(Path(path), checked.passes, largest_id, None)]
    protect_inputs(paths, input_files(scene, checked))
    check_writable(paths)


def input_files(scene: Scene, settings: Settings) -> list[Path]:
    """The scene's files and the environment's. The scene's own environment counts even if a setting replaces it."""
    environments = settings.env, scene.settings.get("env")
    return [*scene.files, *(Path(each) for each in environments if isinstance(each, str | os.PathLike))]
