"""From a model file of any format to a finished scene."""

from collections.abc import Callable, Mapping
from pathlib import Path

from pellucid.errors import SceneError
from pellucid.formats.read.gltf.reader import read_gltf
from pellucid.formats.read.obj.reader import read_obj
from pellucid.formats.read.options import LoadOptions
from pellucid.formats.read.overrides import apply_rules, parse_rules
from pellucid.formats.read.ply.reader import read_ply
from pellucid.formats.read.stl import read_stl
from pellucid.scene.placement import placement
from pellucid.scene.scene import Scene

Reader = Callable[[Path, LoadOptions], Scene]

READERS: dict[str, Reader] = {
    ".glb": read_gltf,
    ".gltf": read_gltf,
    ".obj": read_obj,
    ".ply": read_ply,
    ".stl": read_stl,
}
TURNS_TO_Y_UP = {"x": (0, 0, 90), "z": (-90, 0, 0)}


def read_model(path: Path, options: LoadOptions, readers: Mapping[str, Reader] = READERS) -> Scene:
    """Reads a file by its suffix, and applies the options that all formats share. The scene is not posed yet."""
    if path.suffix.lower() not in readers:
        raise SceneError(f"its format is not supported: the suffix must be one of {', '.join(readers)}")
    rules = parse_rules(options.material)
    scene = readers[path.suffix.lower()](path, options)
    if rules:
        apply_rules(scene.objects, rules)
    for rig in scene.rigs:
        for deformer in rig.deformers:
            deformer.follow_split_vertices()
    if options.up in TURNS_TO_Y_UP:
        scene, as_read = Scene(settings=scene.settings), scene
        scene.include(as_read, placement(rotation=TURNS_TO_Y_UP[options.up]))
    if options.animation is not None:
        scene.play(options.animation)
    return scene
