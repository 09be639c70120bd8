"""TOML job files, which describe a data set."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np

from pellucid.errors import SceneError
from pellucid.formats.libraries import error_context
from pellucid.formats.read.environment import names_environment_file
from pellucid.formats.read.options import LoadOptions
from pellucid.formats.read.overrides import find_material, matches
from pellucid.formats.read.tables import (
    Table,
    as_file_name,
    as_string,
    as_table,
    call,
    choose,
    entries,
    keys_of,
    read_document,
)
from pellucid.formats.write.output import WRITERS
from pellucid.scene.checks import frozen_array, number, store, triple
from pellucid.scene.material import Material
from pellucid.scene.names import check_names, folded, suggestion
from pellucid.scene.object import Object

VERSION = 1
MOST_FRAMES = 10**7  # Of one scene.
MATERIAL_NUMBERS = [each.name for each in fields(Material) if "range" in each.metadata]
NOT_IN_NAMES = set('/\\:*?"<>|')

Range = tuple[Any, Any]  # The two ends, which are both numbers or both triples.


def _range(what: str, value: Any, check: Callable[..., Any], *bounds: float) -> Range | None:
    """From a list of two ends, or from one value."""
    if value is None:
        return None
    first, last = value if isinstance(value, list | tuple) and len(value) == 2 else (value, value)
    return check(what, first, *bounds), check(what, last, *bounds)


def _whole(what: str, value: Any, low: int, high: int) -> None:
    if type(value) is not int or not low <= value <= high:
        raise SceneError(f"{what} must be a whole number from {low} to {high}, not {value!r}")


def _listed(what: str, value: Any) -> tuple[str, ...]:
    return tuple(as_string(what, each) for each in (value if isinstance(value, list | tuple) else [value]))


@dataclass(frozen=True, kw_only=True)
class SphericalViews:
    """Views of `target` from all round: drawn at random from the ranges, or for an orbit, swept through them."""

    type: Literal["random", "orbit"]
    target: Any = None
    distance: Any = None
    azimuth: Any = (0, 360)
    elevation: Any = None
    fov: Any = None

    def __post_init__(self) -> None:
        elevation = ((10, 60) if self.type == "random" else 25) if self.elevation is None else self.elevation
        store(
            self,
            target=_range("target", self.target, triple),
            distance=_range("distance", self.distance, number, 1e-9),
            azimuth=_range("azimuth", self.azimuth, number),
            elevation=_range("elevation", elevation, number, -90, 90),
            fov=_range("fov", self.fov, number, 1e-6, 179.9),
        )


@dataclass(frozen=True, kw_only=True)
class PathViews:
    """Views along straight lines through `eyes`, which look along those through `targets`."""

    type: Literal["path"]
    eyes: Any
    targets: Any
    fov: Any = None

    def __post_init__(self) -> None:
        for name in "eyes", "targets":
            store(self, **{name: frozen_array(name, getattr(self, name), (None, 3), np.float64)})
        store(self, fov=_range("fov", self.fov, number, 1e-6, 179.9))


VIEWS = {"random": SphericalViews, "orbit": SphericalViews, "path": PathViews}


@dataclass(frozen=True, kw_only=True)
class Variation:
    """Random changes to the objects whose names match. Each is drawn for one at a time, unless they go `together`."""

    objects: Any
    together: bool = False
    position: Any = 0
    rotation: Any = 0
    scale: Any = 1
    presets: Any = ()
    material: Any = field(default_factory=dict)

    def __post_init__(self) -> None:
        check_names("material key", as_table("material", self.material), MATERIAL_NUMBERS)
        store(
            self,
            objects=_listed("objects", self.objects),
            position=_range("position", self.position, triple),
            rotation=_range("rotation", self.rotation, triple),
            scale=_range("scale", self.scale, number, 1e-9),
            presets=tuple(map(find_material, _listed("presets", self.presets))),
            material={
                name: _range(name, value, lambda key, end: getattr(Material(**{key: end}), key))
                for name, value in self.material.items()
            },
        )

    def select(self, objects: Sequence[Object]) -> list[Object]:
        """The objects that it changes. Each pattern must match some."""
        for pattern in self.objects:
            if not any(matches(each.name, pattern) for each in objects):
                raise SceneError(f"no object is called {pattern!r}: {suggestion(pattern, [x.name for x in objects])}")
        return [each for each in objects if any(matches(each.name, pattern) for pattern in self.objects)]


@dataclass(frozen=True)
class JobScene:
    """One scene of a job. `name` is its folder in the data set, and `options` are those of `load`."""

    file: Path
    name: str
    options: Table
    views: SphericalViews | PathViews | None
    variations: tuple[Variation, ...]


@dataclass(frozen=True, kw_only=True)
class Job:
    """A data set to be rendered. The fields are the keys of a job file, with paths made absolute.

    Attributes:
        environments, env_rotation: The `choices` and the `rotation` of [environment].
    """

    scenes: tuple[JobScene, ...]
    output: Path
    frames: int = 1
    seed: int = 0
    format: str = "npz"
    previews: bool = False
    stereo: float | None = None
    fps: float | None = None
    hold: int | None = None
    settings: Table = field(default_factory=dict)
    environments: tuple[Any, ...] = ()
    env_rotation: Range | None = None

    def __post_init__(self) -> None:
        _whole("frames", self.frames, 1, MOST_FRAMES)
        _whole("seed", self.seed, 0, 2**32 - 1)
        if self.hold is not None:
            _whole("hold", self.hold, 1, MOST_FRAMES)
        check_names("format", [self.format], [suffix[1:] for suffix in WRITERS])
        for name in "stereo", "fps":
            if getattr(self, name) is not None:
                store(self, **{name: number(name, getattr(self, name), 1e-9)})
        taken = set()
        for each in self.scenes:
            if folded(each.name) in taken:
                raise SceneError(f"two scenes are called {each.name!r}: give one a 'name' of its own")
            taken.add(folded(each.name))


_OWN_KEYS = [key for key in keys_of(Job) if key not in ("environments", "env_rotation")]


def load_job(path: str | os.PathLike[str]) -> Job:
    """Reads a job file for `pellucid.batch.run`. Paths in it are relative to it. Raises `SceneError`."""
    folder = Path(path).absolute().parent
    with error_context(repr(str(path))):
        table = read_document(Path(path), VERSION, ["version", "views", "vary", "environment", *_OWN_KEYS])
        table.pop("version", None)
        views, variations, scenes = _views(table), _variations(table), []
        for where, entry in entries("scenes", table.pop("scenes", [])):
            with error_context(where):
                scenes.append(_scene(entry, folder, views, variations))
        if not scenes:
            raise SceneError('it needs a scene: add [[scenes]] with file = "model.glb"')
        settings = as_table("settings", table.pop("settings", {}))
        if "env" in settings:
            settings["env"] = _environment(folder, settings["env"])
        table["output"] = _path(folder, "output", table.get("output", Path(path).stem))
        with error_context("[environment]"):
            table |= call(partial(_environments, folder), as_table("it", table.pop("environment", {})))
        return call(Job, table | {"scenes": tuple(scenes), "settings": settings})


def _scene(
    table: Table, folder: Path, views: SphericalViews | PathViews | None, variations: tuple[Variation, ...]
) -> JobScene:
    check_names("key", table, ["file", "name", "views", "vary", *keys_of(LoadOptions)])
    if "file" not in table:
        raise SceneError("it needs 'file'")
    file = _path(folder, "file", table.pop("file"))
    name = as_string("name", table.pop("name", file.stem))
    if not name.strip(". ") or not name.isprintable() or NOT_IN_NAMES & set(name):
        raise SceneError(f"{name!r} cannot be a folder's name: give the scene another 'name'")
    views, variations = _views(table) or views, variations + _variations(table)
    if "root" in table:
        table["root"] = _path(folder, "root", table["root"])
    LoadOptions.of(table)
    return JobScene(file, name, table, views, variations)


def _views(parent: Table) -> SphericalViews | PathViews | None:
    if "views" not in parent:
        return None
    with error_context("[views]"):
        table = as_table("it", parent.pop("views"))
        return call(choose("type", table.get("type"), VIEWS), table)


def _variations(parent: Table) -> tuple[Variation, ...]:
    variations = []
    for where, table in entries("vary", parent.pop("vary", [])):
        with error_context(where):
            variations.append(call(Variation, table))
    return tuple(variations)


def _environments(folder: Path, choices: Any = (), rotation: Any = None) -> Mapping[str, Any]:
    if not isinstance(choices, list | tuple):
        raise SceneError(f"choices must be a list, not {choices!r}")
    environments = tuple(_environment(folder, each) for each in choices)
    return {"environments": environments, "env_rotation": _range("rotation", rotation, number)}


def _environment(folder: Path, value: Any) -> Any:
    return _path(folder, "env", value) if names_environment_file(value) else value


def _path(folder: Path, what: str, value: Any) -> Path:
    return folder / as_file_name(what, value)
