"""The options of `load`, declared once for Python, the command line and TOML."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Literal, get_args

from pellucid.errors import SceneError
from pellucid.scene.checks import number, store
from pellucid.scene.conversion import CREASE_ANGLE
from pellucid.scene.names import check_names

Axis = Literal["x", "y", "z"]


@dataclass(frozen=True, kw_only=True)
class LoadOptions:
    """How a model is read.

    Attributes:
        material: Replaces the file's materials: 'glass' for the whole model, or 'Cup*=water' for the objects or
            materials whose names match. Repeat it for more; later ones win. The presets are glass, crown-glass, flint,
            water, ice, diamond, acrylic and mirror.
        up: The axis that points up in the file. CAD files often have z.
        root: The folder that side files, such as textures, must lie under. By default, the model's own.
        variant: The glTF material variant to show, by name or index.
        gltf_scene: Which of a glTF file's scenes to show, by name or index.
        animation: The one glTF animation to play, by name or index.
        crease_angle: Where a mesh has no normals, edges that bend by fewer degrees are smoothed. By default 30, but
            glTF meshes stay flat, as the format asks.
    """

    material: tuple[str, ...] = ()
    up: Axis = "y"
    root: Path | None = None
    variant: str | None = None
    gltf_scene: str | None = None
    animation: str | None = None
    crease_angle: float | None = None

    def __post_init__(self) -> None:
        if self.up not in get_args(Axis):
            raise SceneError(f"up must be x, y or z, not {self.up!r}")
        if self.root is not None and not Path(self.root).is_dir():
            raise SceneError(f"root must be a folder, and {str(self.root)!r} is not")
        if self.crease_angle is not None:
            store(self, crease_angle=number("crease_angle", self.crease_angle, 0, 180))

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> "LoadOptions":
        """Options from names and values. A misspelt name gets its nearest match."""
        check_names("load option", values, [each.name for each in fields(cls)])
        return cls(**values)

    @property
    def smoothing(self) -> float:
        """The crease angle, for formats that leave smoothing to the reader."""
        return CREASE_ANGLE if self.crease_angle is None else self.crease_angle
