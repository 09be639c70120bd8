"""Reading any supported file into a scene."""

import os
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from pellucid.errors import Notice
from pellucid.formats.libraries import error_context
from pellucid.formats.read.files import listing_reads
from pellucid.formats.read.models import READERS, read_model
from pellucid.formats.read.options import LoadOptions
from pellucid.formats.read.scene_file import read_scene_file
from pellucid.scene.repair.fragments import with_fragments_joined
from pellucid.scene.repair.hollows import show_hollows
from pellucid.scene.repair.solids import repair_solids
from pellucid.scene.scene import Scene


def load(path: str | os.PathLike[str], **options: Any) -> Scene:
    """Reads a glTF, GLB, OBJ, PLY, STL or TOML file. The keywords are the fields of `LoadOptions`.

    `material` also takes a `Material`, or a mapping from name patterns to materials.
    Whatever is skipped or repaired gives a `Notice`, and a file that cannot be used raises `SceneError`.
    """
    checked = LoadOptions.of(options)
    # Numbers that overflow are refused by name when they reach a mesh or a transform.
    with error_context(repr(str(path))), np.errstate(all="ignore"), listing_reads() as files:
        scene = read_model(Path(path), checked, READERS | {".toml": read_scene_file})
        scene.objects = with_fragments_joined(scene.objects, {each for rig in scene.rigs for each in rig.objects})
        repair_solids(scene.objects)
        scene.pose(None)
        show_hollows(scene)
    scene.files = tuple(dict.fromkeys(files))
    if not scene.objects:
        warnings.warn(f"{str(path)!r} has no surfaces to show", Notice, stacklevel=2)
    return scene
