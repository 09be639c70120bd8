"""MTL files: their statements and their textures. `mtl_shading` says what they look like."""

import re
import warnings
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np

from pellucid.errors import Notice, SceneError
from pellucid.formats.libraries import error_context
from pellucid.formats.read.files import SideFiles, as_text, read_file
from pellucid.formats.read.images import read_images
from pellucid.formats.read.limits import MemoryBudget
from pellucid.formats.read.obj.mtl_shading import COLORS, MAPS, NUMBERS, MtlMaterial
from pellucid.formats.read.obj.statements import without_comment
from pellucid.scene.checks import number, triple
from pellucid.scene.material import Material
from pellucid.scene.names import composed
from pellucid.scene.texture import Texture

SYNONYMS = {"kt": "tf", "map_bump": "bump", "map_kn": "norm"}
MAP_OPTION = re.compile(r"-(\w+)((?:\s+(?:[-+]?[\d.]+(?:e[-+]?\d+)?|on|off|[rgbmlz]|sphere|cube_\w+)(?=\s))+)\s+")


def read_materials(libraries: list[str], used: Collection[str], side_files: SideFiles) -> dict[str, Material]:
    """Those of the `used` materials that the files on an OBJ's `mtllib` lines define."""
    sources: dict[str, tuple[MtlMaterial, SideFiles]] = {}
    complete = True
    for name in dict.fromkeys(name for line in libraries for name in _file_names(line)):
        if path := side_files.find(name):
            with error_context(repr(name)):
                beside = SideFiles(path, side_files.root)
                sources |= {each.name: (each, beside) for each in _parse(path) if each.name in used}
        else:
            complete = False
    if libraries and complete and (missing := [name for name in used if name and name not in sources]):
        warnings.warn(f"no MTL file defines {', '.join(map(repr, missing))}, so it is grey", Notice, stacklevel=2)

    maps = {}
    for name, (source, beside) in sources.items():
        for keyword, statement in source.map_statements.items():
            with error_context(f"material {name!r}"):
                file_name, placement = _parse_map(statement)
                if path := beside.find(file_name):
                    maps[name, keyword] = path, placement
    pixels = read_images((path for path, _ in maps.values()), MemoryBudget())
    for (name, keyword), (path, placement) in maps.items():
        sources[name][0].maps[keyword] = Texture(pixels[path], **placement)
    return {name: source.material() for name, (source, _) in sources.items()}


def _file_names(line: str) -> list[str]:
    """A line may list several files, and their names may hold spaces."""
    return [name.strip('"') for name in re.split(r'(?i)(?<=\.mtl)"?\s+', line) if name]


def _parse(path: Path) -> list[MtlMaterial]:
    text = as_text(read_file(path), "backslashreplace") if path.stat().st_size or not path.is_file() else ""
    from_blender = re.match(r"\s*#[^\r\n]*Blender", text) is not None
    materials: list[MtlMaterial] = []
    for line_number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        first, *rest = line.split(maxsplit=1) or [""]
        keyword, argument = SYNONYMS.get(first.lower(), first.lower()), without_comment("".join(rest))
        if keyword == "newmtl":
            materials.append(MtlMaterial(composed(argument), from_blender))
        elif not materials or not argument or argument.startswith("spectral"):
            continue
        elif keyword in MAPS:
            materials[-1].map_statements[keyword] = argument
        elif keyword in COLORS or keyword in NUMBERS:
            what = f"line {line_number}: {first}"
            words = [word for word in argument.partition("#")[0].split() if word not in ("xyz", "-halo")] or [""]
            if keyword in NUMBERS:
                materials[-1].numbers[keyword] = number(what, words[0])
            else:
                materials[-1].colors[keyword] = np.clip(triple(what, words[:3] if words[1:] else words[0]), 0, None)
    return materials


def _parse_map(statement: str) -> tuple[str, dict[str, Any]]:
    """A texture's file name, and the `Texture` keywords that its options stand for."""
    options = {}
    while match := MAP_OPTION.match(statement):
        options[match[1]], statement = match[2].split(), statement[match.end() :]
    if not statement:
        raise SceneError("a texture has no file name")
    scale_u, scale_v = (number("-s", each) for each in [*options.get("s", []), 1, 1][:2])
    offset_u, offset_v = (number("-o", each) for each in [*options.get("o", []), 0, 0][:2])
    wrap = "clamp" if options.get("clamp") == ["on"] else "repeat"
    # OBJ's v runs upwards, and a mesh's downwards.
    placement = {"scale": (scale_u, scale_v), "offset": (offset_u, 1 - scale_v - offset_v), "wrap": (wrap, wrap)}
    return statement.strip('"'), placement
