"""Packs materials and their textures."""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from pellucid.backends.cpu.device import Cpu
from pellucid.backends.device import Device, Memory
from pellucid.dsl.language import u32
from pellucid.kernel.features import LAYERS, LIT, TEXTURES
from pellucid.kernel.integrator.interface import MIRROR_METALLIC, MIRROR_ROUGHNESS
from pellucid.kernel.material import textures as kernel
from pellucid.kernel.material.microfacets import SMOOTH
from pellucid.kernel.material.mipmaps import HalveJob, halve
from pellucid.kernel.material.params import MaterialParams
from pellucid.scene.material import AlphaMode, Material
from pellucid.scene.texture import Texture, Wrap

# Each texture field of a material, by the role that the kernel knows it as.
ROLES = dict(
    sorted(
        (getattr(kernel, name.removesuffix("_texture").upper()), name)
        for name in Material.__dataclass_fields__
        if name.endswith("_texture")
    )
)
SHARED_FIELDS = [name for name in MaterialParams.fields if name in Material.__dataclass_fields__]


@cache
def srgb_table() -> NDArray[np.float32]:
    """The linear value of each sRGB byte."""
    encoded = np.arange(256) / 255
    return np.where(encoded <= 0.04045, encoded / 12.92, ((encoded + 0.055) / 1.055) ** 2.4).astype(np.float32)


def features_of(material: Material) -> int:
    """The kernel features that a material needs."""
    if material.clearcoat or any(material.sheen_color) or material.iridescence or material.anisotropy:
        return LAYERS | TEXTURES | LIT
    if any(getattr(material, name) for name in ROLES.values()):
        return TEXTURES | LIT
    is_matte = any(material.base_color) and material.metallic < 1 and material.transmission < 1
    is_rough = material.roughness**2 >= SMOOTH and material.specular + material.metallic + material.transmission > 0
    return LIT if (is_matte or is_rough) and not material.unlit else 0


def blocks_light(material: Material) -> bool:
    return material.alpha_mode == "opaque" and not material.transmits


def casts_caustics(material: Material) -> bool:
    """Whether it is glass or a mirror anywhere."""
    metallic: Any = material.metallic
    roughness: Any = material.roughness
    if texture := material.metallic_roughness_texture:
        texels = texture.pixels[:: len(texture.pixels) // 64 + 1, :: texture.pixels.shape[1] // 64 + 1] / 255
        metallic, roughness = metallic * texels[..., 2], roughness * texels[..., 1]
    is_mirror = np.any((metallic >= MIRROR_METALLIC) & (roughness <= MIRROR_ROUGHNESS))
    return material.transmits or bool(is_mirror and not material.unlit)


class PackedMaterials:
    """The materials on a device. Images stay there for as long as some material has them."""

    def __init__(self, cpu: Cpu, device: Device) -> None:
        self._cpu, self._device = cpu, device
        self._pyramids: dict[tuple[int, bool], tuple[NDArray[np.uint8], Memory]] = {}
        self._from_srgb = device.upload(srgb_table())

    def pack(self, materials: Sequence[Material]) -> tuple[Memory, kernel.Textures]:
        """The table of `materials`, and their textures."""
        earlier, self._pyramids = self._pyramids, {}
        table: list[MaterialParams] = []
        images: list[kernel.Image] = []
        for material in materials:
            params = _params(material)
            params.first_texture = len(images)
            for role, name in ROLES.items():
                if texture := getattr(material, name):
                    key = id(texture.pixels), role <= kernel.SHEEN_COLOR
                    if key not in self._pyramids:
                        self._pyramids[key] = earlier.get(key) or (texture.pixels, self._pyramid(texture, key[1]))
                    images.append(_image(texture, role, self._pyramids[key][1]))
            params.end_texture = len(images)
            table.append(params)
        upload = self._device.upload
        return upload(MaterialParams.table(table)), kernel.Textures(upload(kernel.Image.table(images)), self._from_srgb)

    def _pyramid(self, texture: Texture, is_color: bool) -> Memory:
        sizes = [texture.pixels.shape[:2]]
        while sizes[-1] != (1, 1):
            sizes.append(tuple((side + 1) // 2 for side in sizes[-1]))
        texels = self._cpu.empty(u32, sum(map(math.prod, sizes)))
        texels.write(texture.pixels.view("<u4").reshape(-1))
        job = HalveJob(kernel.Textures(from_srgb=self._cpu.upload(srgb_table())), texels, 0, is_color=is_color)
        for job.height, job.width in sizes[:-1]:
            self._cpu.launch(halve, job, (job.height + 1) // 2)
            job.start += job.width * job.height
        return self._device.upload(texels.read())


def _params(material: Material) -> MaterialParams:
    values: dict[str, Any] = {name: getattr(material, name) for name in SHARED_FIELDS}
    turn = math.radians(material.anisotropy_rotation)
    values["alpha_mode"] = get_args(AlphaMode).index(material.alpha_mode)
    values["transmission"] *= material.transmits
    return MaterialParams(
        normal_map=(material.normal_scale, material.normal_scale, 0),
        clearcoat_normal_map=(material.clearcoat_normal_scale, material.clearcoat_normal_scale, 0),
        anisotropy_direction=(math.cos(turn), math.sin(turn), 0),
        **values,
    )


def _image(texture: Texture, role: int, texels: Memory) -> kernel.Image:
    height, width = texture.pixels.shape[:2]
    cosine, sine = math.cos(math.radians(texture.rotation)), math.sin(math.radians(texture.rotation))
    (across, down), (left, top) = texture.scale, texture.offset
    wrap_u, wrap_v = map(get_args(Wrap).index, texture.wrap)
    return kernel.Image(
        to_u=(cosine * across, sine * down, left),
        to_v=(-sine * across, cosine * down, top),
        role=role,
        uv_set=texture.uv_set,
        texels=texels,
        width=width,
        height=height,
        wrap_u=wrap_u,
        wrap_v=wrap_v,
        resolution=math.sqrt(abs(across * down) * width * height),
        nearest=texture.nearest,
    )
