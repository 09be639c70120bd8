"""What an MTL material looks like. Exporters disagree about the format, so these rules follow what they write."""

import warnings
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from pellucid.errors import Notice
from pellucid.scene.material import Material
from pellucid.scene.texture import Texture
from pellucid.scene.transforms import Floats

COLORS = {"ka", "kd", "ks", "ke", "tf"}
NUMBERS = {"illum", "ns", "ni", "d", "tr", "pr", "pm", "ps", "pc", "pcr"}
MAPS = {"map_kd", "map_ke", "map_d", "map_pr", "map_pm", "map_ns", "map_refl", "norm", "bump"}

# Values of `illum`.
REFLECTING = (3, 5, 8)
TRANSPARENT = (4, 9)
REFRACTING = (6, 7)

WHITE, GREY, BLACK = np.ones(3), np.full(3, 0.8), np.zeros(3)
DARK = 0.1  # A diffuse colour under this is the placeholder on a mirror or on glass.


@dataclass
class MtlMaterial:
    """The statements under one `newmtl`, by their keywords in lower case."""

    name: str
    from_blender: bool
    numbers: dict[str, float] = field(default_factory=dict)
    colors: dict[str, Floats] = field(default_factory=dict)
    map_statements: dict[str, str] = field(default_factory=dict)
    maps: dict[str, Texture] = field(default_factory=dict)

    def material(self) -> Material:
        """The nearest physical material."""
        values = self._opaque() | self._reflection() | self._glass() | self._textures()
        return Material.clamped(name=self.name, **values)

    @property
    def _illum(self) -> float:
        return self.numbers.get("illum", 2)

    @property
    def _diffuse(self) -> Floats:
        color = self.colors.get("kd", WHITE if "map_kd" in self.maps else GREY)
        # The texture should multiply the colour, but Maya writes black beside it, and Blender an unused colour.
        return WHITE if "map_kd" in self.maps and (self.from_blender or not color.any()) else color

    @property
    def _opacity(self) -> float:
        if "map_d" in self.map_statements:  # A cut-out, which is coverage and not glass.
            return 1.0
        transparency = self.numbers.get("tr", 0)  # MeshLab writes Tr 1 for opaque, and nobody means invisible.
        return float(np.clip(self.numbers.get("d", 1 if transparency >= 1 else 1 - transparency), 0, 1))

    def _opaque(self) -> dict[str, Any]:
        numbers, exponent = self.numbers, max(self.numbers.get("ns", 30), 0)
        # Blender writes its roughness so. Otherwise Blinn-Phong's exponent is matched to GGX (Walter et al., 2007).
        roughness = 1 - (exponent / 1000) ** 0.5 if self.from_blender else (2 / (exponent + 2)) ** 0.25
        highlight = 2 * self.colors.get("ks", BLACK).max() if self._illum >= 2 else 0
        emission = self.colors.get("ke", BLACK)
        return {
            "base_color": self._diffuse,
            "roughness": numbers.get("pr", roughness),
            "metallic": numbers.get("pm", 0),
            "specular": 1 if "pr" in numbers and "ks" not in self.colors else highlight,
            "emission": WHITE if "map_ke" in self.maps and not emission.any() else emission,
            "sheen_color": numbers.get("ps", 0),
            "clearcoat": numbers.get("pc", 0),
            "clearcoat_roughness": numbers.get("pcr", 0),
        }

    def _reflection(self) -> dict[str, Any]:
        if "pm" in self.numbers:
            return {}
        if self.from_blender:  # It marks metals so, and keeps how metallic they are in Ka.
            return {"metallic": self.colors.get("ka", WHITE).mean()} if self._illum in (3, 6) else {}
        diffuse, reflected = self._diffuse if "kd" in self.colors else BLACK, self.colors.get("ks", WHITE)
        if self._illum not in REFLECTING or not reflected.any():
            return {}
        metallic = 1 if diffuse.max() < DARK else reflected.max() / (reflected + diffuse).max()
        return {"metallic": metallic, "base_color": diffuse + reflected, "roughness": self.numbers.get("pr", 0)}

    def _glass(self) -> dict[str, Any]:
        opacity, ior, filtered = self._opacity, self.numbers.get("ni", 0), self.colors.get("tf", WHITE)
        if self.from_blender:  # There Tf is the weight of transmission, and illum only echoes d.
            tint = self._diffuse if "tf" in self.colors else 1 - opacity * (1 - self._diffuse)
            transmission = self.colors["tf"].mean() if "tf" in self.colors else 1 - opacity
        elif self._illum in REFRACTING or (self._illum in TRANSPARENT and self._is_see_through()):
            # Tf should be the light that passes. Many exporters write what is stopped, which shows as a dark grey.
            tint = 1 - filtered if np.ptp(filtered) < 0.01 and filtered.max() < 0.5 else filtered
            if tint.min() >= 1 and self._diffuse.max() >= DARK and opacity < 1:
                tint = 1 - opacity * (1 - self._diffuse)
            transmission = 1
        else:
            tint, transmission = 1 - opacity * (1 - self._diffuse), 1 - opacity
        if transmission <= 0:
            return {}
        return {
            "base_color": tint,
            "transmission": transmission,
            "metallic": 0,
            "specular": 1,
            "roughness": self.numbers.get("pr", 0),
            "ior": ior if ior > 1 else 1.5,
            "solid": ior > 1 or (self._illum in REFRACTING and "ni" not in self.numbers),
        }

    def _is_see_through(self) -> bool:
        """Maya writes illum 4, Tf 1 1 1 and Ni 1 on every opaque material, so illum alone does not tell."""
        if self._opacity < 1 or self.colors.get("tf", WHITE).min() < 1:
            return True
        has_color = "map_kd" in self.map_statements or self.colors.get("kd", BLACK).max() >= DARK
        return self.numbers.get("ni", 1) > 1 and not has_color

    def _textures(self) -> dict[str, Any]:
        maps = self.maps
        values: dict[str, Any] = {"base_color_texture": maps.get("map_kd"), "emission_texture": maps.get("map_ke")}
        if cut_out := maps.get("map_d"):
            channel = 3 if cut_out.pixels[..., 3].min() < 255 else 0
            values |= {"base_color_texture": _packed(maps.get("map_kd"), 3, cut_out, channel), "alpha_mode": "blend"}

        packed = None
        for name, channel, keyword, blenders in (
            ("roughness", 1, "map_pr", "map_ns"),
            ("metallic", 2, "map_pm", "map_refl"),
        ):
            if source := maps.get(keyword) or (maps.get(blenders) if self.from_blender else None):
                packed = _packed(packed, channel, source, 0)
                values |= {name: 1, "metallic_roughness_texture": packed}

        # `bump` should be heights, but it is where most exporters put normal maps, which are blue.
        if bump := maps.get("norm") or maps.get("bump"):
            red, _, blue, _ = bump.pixels[::8, ::8].mean(axis=(0, 1))
            if "norm" in maps or blue > red + 32:
                values["normal_texture"] = bump
            else:
                warnings.warn(f"material {self.name!r}: its height map was skipped", Notice, stacklevel=2)
        return values


def _packed(base: Texture | None, channel: int, source: Texture, source_channel: int) -> Texture:
    """`base`, or a white texture, with one channel taken from `source`. The larger of the two sets the size."""
    from PIL import Image

    base = base or replace(source, pixels=np.full((1, 1, 4), 255, np.uint8))
    height, width = np.maximum(base.pixels.shape[:2], source.pixels.shape[:2]).tolist()
    planes = [source.pixels[..., source_channel] if each == channel else base.pixels[..., each] for each in range(4)]
    resized = [np.asarray(Image.fromarray(each).resize((width, height))) for each in planes]
    return replace(base, pixels=np.dstack(resized))
