"""What surfaces are made of: glTF's metallic-roughness model with its ratified extensions."""

# ruff: noqa: RUF009  (`_ranged` makes dataclass fields, not shared defaults.)

import math
from dataclasses import dataclass, field, fields
from typing import Any, Literal, get_args

import numpy as np

from pellucid.errors import SceneError
from pellucid.scene.checks import LARGEST_VALUE, Triple, number, store, triple
from pellucid.scene.names import suggestion
from pellucid.scene.texture import Texture

AlphaMode = Literal["opaque", "mask", "blend"]

# The index at 587.6 nm and the Abbe number. docs/scenes.md gives the sources.
CLEAR_MEDIA: dict[str, dict[str, Any]] = {
    "glass": {},
    "crown glass": {"ior": 1.5168, "abbe": 64.17},
    "flint": {"ior": 1.62004, "abbe": 36.37},
    "water": {"ior": 1.3334, "abbe": 55.8},
    "ice": {"ior": 1.3098, "abbe": 53.2},
    "diamond": {"ior": 2.4175, "abbe": 55.3},
    "acrylic": {"ior": 1.4906, "abbe": 53.2},
}
PRESETS = (*CLEAR_MEDIA, "mirror")


def _ranged(default: Any, low: float = 0.0, high: float = 1.0) -> Any:
    return field(default=default, metadata={"range": (low, high)})


@dataclass(frozen=True, kw_only=True, repr=False)
class Material:
    """A surface, and the medium behind it if it is a solid. The default is matte light grey.

    Fields mean what their namesakes in glTF mean, and each texture multiplies its factor, read from the same
    channel as in glTF. Colours are linear. A material never changes: use `dataclasses.replace`.

    Attributes:
        emission: Emitted radiance, which is glTF's emissive factor times its strength.
        solid: Transmitted light enters a medium and bends. Otherwise the surface is a thin wall.
        attenuation_color: What is left of white light after `attenuation_distance` metres inside the solid.
        dispersion: 20 divided by the Abbe number.
        priority: Where solids overlap, the higher priority fills the space.
        iridescence_thickness: Of the film, in nanometres. A texture blends from `iridescence_thickness_min` to it.
        anisotropy_rotation: Degrees, counter-clockwise from the tangent.
        double_sided: If false, the camera sees through back faces, which still cast shadows.
    """

    name: str = ""
    base_color: Triple = _ranged((0.8, 0.8, 0.8))
    metallic: float = _ranged(0.0)
    roughness: float = _ranged(0.5)
    emission: Triple = _ranged((0.0, 0.0, 0.0), high=LARGEST_VALUE)
    alpha: float = _ranged(1.0)
    alpha_mode: AlphaMode = "opaque"
    alpha_cutoff: float = _ranged(0.5, high=LARGEST_VALUE)
    double_sided: bool = True
    unlit: bool = False

    transmission: float = _ranged(0.0)
    solid: bool = False
    ior: float = _ranged(1.5, 1.0, 1000.0)
    dispersion: float = _ranged(0.0, high=100.0)
    attenuation_color: Triple = _ranged((1.0, 1.0, 1.0))
    attenuation_distance: float = _ranged(math.inf, 1 / LARGEST_VALUE, math.inf)
    priority: float = _ranged(0.0, -LARGEST_VALUE, LARGEST_VALUE)

    specular: float = _ranged(1.0)
    specular_color: Triple = _ranged((1.0, 1.0, 1.0), high=LARGEST_VALUE)
    clearcoat: float = _ranged(0.0)
    clearcoat_roughness: float = _ranged(0.0)
    sheen_color: Triple = _ranged((0.0, 0.0, 0.0))
    sheen_roughness: float = _ranged(0.0)
    iridescence: float = _ranged(0.0)
    iridescence_ior: float = _ranged(1.3, 1.0, 1000.0)
    iridescence_thickness: float = _ranged(400.0, high=1e6)
    iridescence_thickness_min: float = _ranged(100.0, high=1e6)
    anisotropy: float = _ranged(0.0)
    anisotropy_rotation: float = _ranged(0.0, -LARGEST_VALUE, LARGEST_VALUE)

    base_color_texture: Texture | None = None
    metallic_roughness_texture: Texture | None = None
    emission_texture: Texture | None = None
    normal_texture: Texture | None = None
    normal_scale: float = _ranged(1.0, -1e6, 1e6)
    transmission_texture: Texture | None = None
    specular_texture: Texture | None = None
    specular_color_texture: Texture | None = None
    clearcoat_texture: Texture | None = None
    clearcoat_roughness_texture: Texture | None = None
    clearcoat_normal_texture: Texture | None = None
    clearcoat_normal_scale: float = _ranged(1.0, -1e6, 1e6)
    sheen_color_texture: Texture | None = None
    sheen_roughness_texture: Texture | None = None
    iridescence_texture: Texture | None = None
    iridescence_thickness_texture: Texture | None = None
    anisotropy_texture: Texture | None = None

    def __post_init__(self) -> None:
        what = f"material {self.name!r}:" if self.name else "material"
        for each in fields(self):
            value = getattr(self, each.name)
            if "range" in each.metadata and value is not each.default:
                check = triple if isinstance(each.default, tuple) else number
                store(self, **{each.name: check(f"{what} {each.name}", value, *each.metadata["range"])})
            elif isinstance(each.default, bool):
                store(self, **{each.name: bool(value)})
            elif each.name.endswith("_texture") and not isinstance(value, Texture | None):
                raise SceneError(f"{what} {each.name} must be a Texture, not {type(value).__name__}")
        if self.alpha_mode not in get_args(AlphaMode):
            raise SceneError(f"{what} alpha_mode must be one of {get_args(AlphaMode)}, not {self.alpha_mode!r}")

    def __repr__(self) -> str:
        changed = (each.name for each in fields(self) if getattr(self, each.name) != each.default)
        return f"Material({', '.join(f'{name}={getattr(self, name)!r}' for name in changed)})"

    @classmethod
    def clamped(cls, **values: Any) -> "Material":
        """A material from numbers that may stray outside their ranges, as those in files do."""
        for each in fields(cls):
            if "range" in each.metadata and each.name in values:
                values[each.name] = np.clip(values[each.name], *each.metadata["range"]).tolist()
        return cls(**values)

    @classmethod
    def preset(cls, name: str, /, **changes: Any) -> "Material":
        """One of `PRESETS`, such as "water" or "crown glass". A hyphen or an underscore may stand for the space."""
        spelling = str(name).lower().replace("-", " ").replace("_", " ")
        if spelling not in PRESETS:
            raise SceneError(f"there is no material {name!r}: {suggestion(spelling, PRESETS)}")
        changes = {"name": spelling} | changes
        return cls.mirror(**changes) if spelling == "mirror" else cls.glass(**CLEAR_MEDIA[spelling] | changes)

    @classmethod
    def glass(cls, *, abbe: float | None = None, **changes: Any) -> "Material":
        """Clear, smooth, solid glass of index 1.5. `abbe`, the Abbe number, sets `dispersion` unless that is given."""
        if abbe is not None:
            changes.setdefault("dispersion", 20 / number("abbe", abbe, 0.2, math.inf))
        return cls._with(changes, base_color=1.0, roughness=0.0, transmission=1.0, solid=True)

    @classmethod
    def mirror(cls, **changes: Any) -> "Material":
        """A perfect mirror."""
        return cls._with(changes, base_color=1.0, roughness=0.0, metallic=1.0)

    @classmethod
    def matte(cls, color: Triple | float, **changes: Any) -> "Material":
        """A Lambertian surface with no highlight."""
        return cls._with(changes, base_color=color, roughness=1.0, specular=0.0)

    @classmethod
    def emitter(cls, radiance: Triple | float, **changes: Any) -> "Material":
        """A surface that glows and reflects nothing."""
        return cls.matte(0.0, emission=radiance, **changes)

    @classmethod
    def _with(cls, changes: dict[str, Any], **defaults: Any) -> "Material":
        return cls(**defaults | changes)

    @property
    def medium(self) -> tuple[object, ...] | None:
        """What fills the solid, or None if light does not enter one. Slots with equal media are one solid."""
        if not (self.solid and self.transmits):
            return None
        return self.ior, self.dispersion, self.attenuation_color, self.attenuation_distance, self.priority

    @property
    def transmits(self) -> bool:
        """Whether any part of the surface can be glass."""
        can_be_dielectric = self.metallic < 1 or self.metallic_roughness_texture is not None
        return self.transmission > 0 and can_be_dielectric and not self.unlit

    @property
    def tangent_uv_set(self) -> int | None:
        """The UV set that a mesh's tangents must follow, or None if the material needs no tangents."""
        texture = self.normal_texture or self.clearcoat_normal_texture or self.anisotropy_texture
        return texture.uv_set if texture else 0 if self.anisotropy else None
