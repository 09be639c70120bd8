"""TOML scene files. Their keys are the keywords of the Python API."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from pellucid.errors import SceneError
from pellucid.formats.libraries import error_context
from pellucid.formats.read.environment import names_environment_file
from pellucid.formats.read.files import SideFiles
from pellucid.formats.read.images import Pixels, decode_images
from pellucid.formats.read.limits import MAX_OBJECTS, MemoryBudget, check_limit
from pellucid.formats.read.models import read_model
from pellucid.formats.read.options import LoadOptions
from pellucid.formats.read.overrides import find_material, parse_rules
from pellucid.formats.read.tables import (
    Table,
    as_file_name,
    as_string,
    as_table,
    call,
    check_types,
    choose,
    entries,
    keys_of,
    read_document,
)
from pellucid.scene import shapes
from pellucid.scene.camera import Camera
from pellucid.scene.lights import PointLight, SpotLight, SunLight
from pellucid.scene.material import Material
from pellucid.scene.mesh import Mesh
from pellucid.scene.names import check_names, composed
from pellucid.scene.object import DEFAULT_MATERIAL, Object
from pellucid.scene.placement import placement
from pellucid.scene.scene import Scene
from pellucid.scene.texture import Texture

VERSION = 1
SECTIONS = ("version", "settings", "materials", "objects", "lights", "camera", "cameras")
LIGHTS = {"point": PointLight, "spot": SpotLight, "sun": SunLight}


def _mirror(width: float = 1.0, height: float = 1.0) -> Mesh:
    """An upright rectangle that faces +Z."""
    flat = shapes.plane(width, height)
    positions = flat.positions[:, [0, 2, 1]] * (1, -1, 1)
    return Mesh(positions, flat.triangles, uvs=flat.uvs, name="mirror")


SHAPES: dict[str, Callable[..., Mesh]] = {name: getattr(shapes, name) for name in shapes.__all__} | {"mirror": _mirror}


def read_scene_file(path: Path, options: LoadOptions) -> Scene:
    """Reads a `.toml` file that places models and shapes, and sets materials, lights, cameras and settings."""
    document = read_document(path, VERSION, SECTIONS)
    return _Builder(SideFiles(path, options.root), options).build(document)


class _Builder:
    def __init__(self, side_files: SideFiles, options: LoadOptions) -> None:
        self._side_files, self._options = side_files, options
        self._materials: dict[str, Material] = {}
        self._images: dict[str, Pixels] = {}
        self._models: dict[str, Scene] = {}
        self._budget = MemoryBudget()
        self._scene = Scene()

    def build(self, document: Table) -> Scene:
        scene = self._scene
        scene.settings = as_table("settings", document.get("settings", {}))
        if names_environment_file(env := scene.settings.get("env")):
            scene.settings["env"] = self._side_files.locate(as_file_name("env", env))
        for name, table in as_table("materials", document.get("materials", {})).items():
            with error_context(f"material {name!r}"):
                self._materials[composed(name)] = self._material({"name": name} | as_table("it", table))
        # The file's own cameras come before those of its models, so that the first of them is the default.
        steps = {"camera": self._add_camera, "cameras": self._add_camera, "lights": self._add_light}
        for section, add in (steps | {"objects": self._add_object}).items():
            for where, table in entries(section, document.get(section, [])):
                with error_context(where):
                    add(table)
        return scene

    def _add_camera(self, table: Table) -> None:
        by_matrix = "transform" in table
        self._scene.cameras.append(call(Camera, table) if by_matrix else call(Camera.look_at, table, Camera))

    def _add_light(self, table: Table) -> None:
        self._scene.lights.append(call(choose("type", table.pop("type", None), LIGHTS), table))

    def _add_object(self, table: Table) -> None:
        if ("model" in table) == ("shape" in table):
            check_names("key", table, ["model", "shape", "name", *keys_of(placement, LoadOptions, *SHAPES.values())])
            raise SceneError("it needs either a 'model' or a 'shape'")
        make = choose("shape", table["shape"], SHAPES) if "shape" in table else None
        own = keys_of(make) if make else [key for key in keys_of(LoadOptions) if key != "root"]
        check_names("key", table, ["model", "shape", "name", "material", *keys_of(placement), *own])
        transform = call(placement, {key: table.pop(key) for key in keys_of(placement) if key in table})
        name = as_string("name", table.pop("name", ""))
        if make:
            default = Material.preset("mirror") if table.pop("shape") == "mirror" else DEFAULT_MATERIAL
            material = self._material_for(table.pop("material", default))
            mesh = call(make, table)
            self._budget.spend("its mesh", 64 * len(mesh.triangles))
            self._scene.objects.append(Object(mesh, material, transform, name))
            return
        model = self._model(table)
        check_limit("the scene", len(self._scene.objects) + len(model.objects), "objects", MAX_OBJECTS)
        for each in self._scene.include(model, transform):
            if name:
                each.name = name if len(model.objects) == 1 else f"{name}/{each.name}"

    def _model(self, table: Table) -> Scene:
        """A model that is placed many times is read once, and shares its meshes."""
        key, name = repr(sorted(table.items())), as_file_name("model", table.pop("model"))
        if key not in self._models:
            path = self._side_files.locate(name)
            if path.suffix.lower() == ".toml":
                raise SceneError("a scene file cannot place another scene file")
            rules = [
                {pattern: material} for pattern, material in parse_rules(table.get("material", []), self._materials)
            ]
            inherited = {"root": self._side_files.root, "crease_angle": self._options.crease_angle}
            with error_context(repr(name)):
                self._models[key] = read_model(path, LoadOptions.of(inherited | table | {"material": rules}))
        return self._models[key]

    def _material_for(self, given: Any) -> Material:
        return self._material(given) if isinstance(given, dict) else find_material(given, self._materials)

    def _material(self, table: Table) -> Material:
        check_names("key", table, ["preset", "abbe", *keys_of(Material)])
        for key in [key for key in table if key.endswith("_texture")]:
            with error_context(key):
                table[key] = self._texture(table[key])
        check_types(table, Material)
        preset = table.pop("preset", None)
        if "abbe" in table:
            table.setdefault("dispersion", Material.glass(abbe=table.pop("abbe")).dispersion)
        return Material(**table) if preset is None else Material.preset(preset, **table)

    def _texture(self, given: Any) -> Texture:
        table = dict(given) if isinstance(given, dict) else {"file": given}
        check_names("key", table, ["file", *keys_of(Texture)[1:]])
        name = as_file_name("file", table.pop("file", None))
        if name not in self._images:
            self._images |= decode_images({name: (repr(name), self._side_files.read(name))}, self._budget)
        if "wrap" in table:
            table["wrap"] = tuple(table["wrap"]) if isinstance(table["wrap"], list) else (table["wrap"],) * 2
        return call(Texture, table | {"pixels": self._images[name]})
