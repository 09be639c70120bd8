"""glTF's materials and textures, as Pellucid's."""

import math
import warnings
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import asdict, astuple

from pellucid.errors import Notice, SceneError
from pellucid.formats.libraries import error_context
from pellucid.formats.read.gltf.document import Document
from pellucid.formats.read.gltf.material_schema import GltfMaterial, TextureInfo
from pellucid.formats.read.gltf.schema import Gltf, Sampler, label, pick
from pellucid.formats.read.images import Pixels, decode_images
from pellucid.scene.checks import number
from pellucid.scene.material import Material
from pellucid.scene.texture import Texture, Wrap

WRAPS: dict[int, Wrap] = {33071: "clamp", 33648: "mirror"}
NEAREST = 9728


class BoundMaterial(NamedTuple):
    """A material, and which TEXCOORD attributes must become its mesh's `uvs` and `uvs2`."""

    material: Material
    uv_sets: tuple[int, ...]


def read_materials(document: Document, indices: Iterable[int | None]) -> dict[int | None, BoundMaterial]:
    """The materials at `indices`, where None is glTF's default. Only their images are decoded."""
    gltf = document.gltf
    sources = {index: GltfMaterial() if index is None else pick(gltf.materials, index, "material") for index in indices}
    values = {index: _flattened(source) for index, source in sources.items()}
    images = [_image_of(gltf, info) for each in values.values() for info in each.values() if type(info) is TextureInfo]
    encoded = {image: _encoded_image(document, image) for image in dict.fromkeys(images) if image is not None}
    pixels = decode_images(encoded, document.budget)
    materials = {}
    for index, each in values.items():
        what = label("material", index or 0, sources[index].name)
        with error_context(what):
            materials[index] = _bind(document, what, each, pixels)
    return materials


def _flattened(source: GltfMaterial) -> dict[str, Any]:
    """The fields of all the material's layers."""
    values = asdict(source)
    surface, extensions = values.pop("pbr_metallic_roughness"), values.pop("extensions")
    for layer in (extensions.specular_glossiness or surface, *astuple(extensions)):
        values |= asdict(layer) if layer else {}
    return {name: value for name, value in values.items() if value is not None}


def _bind(document: Document, what: str, values: dict[str, Any], pixels: dict[Any, Pixels]) -> BoundMaterial:
    infos = {name: values.pop(name) for name in list(values) if name.endswith("_texture")}
    infos = {name: info for name, info in infos.items() if _image_of(document.gltf, info) is not None}
    uv_sets = tuple(dict.fromkeys(info.uv_set for info in infos.values()))
    if max(uv_sets, default=0) < 2:
        uv_sets = (0, 1)
    for name, info in infos.items():
        if info.uv_set not in uv_sets[:2]:
            warnings.warn(f"{what}: {name} needs a third UV set, and was skipped", Notice, stacklevel=2)
            continue
        values[name] = _texture(document.gltf, info, pixels, uv_sets.index(info.uv_set))
        if name.endswith("normal_texture"):
            values[name.replace("texture", "scale")] = info.scale
    if "glossiness" in values:
        values |= _from_glossiness(document, values.pop("glossiness"), values.get("specular_color_texture"))
    return BoundMaterial(_material(**values), uv_sets[:2])


def _material(
    *,
    rgba: tuple[float, ...],
    alpha_mode: str,
    emission: tuple[float, ...],
    emissive_strength: float = 1.0,
    thickness: float = 0.0,
    ior: float = 1.5,
    attenuation_distance: float = math.inf,
    anisotropy_radians: float = 0.0,
    extras: Any = None,
    **same_meaning: Any,
) -> Material:
    return Material.clamped(
        base_color=rgba[:3],
        alpha=rgba[3],
        alpha_mode=alpha_mode.lower(),
        emission=tuple(each * emissive_strength for each in emission),
        solid=thickness > 0,
        ior=ior or math.inf,  # 0 stands for an infinite index, which leaves reflectance to the specular colour.
        attenuation_distance=attenuation_distance if attenuation_distance > 0 else math.inf,
        anisotropy_rotation=math.degrees(anisotropy_radians),
        priority=number("extras.priority", extras.get("priority", 0)) if isinstance(extras, dict) else 0.0,
        **same_meaning,
    )


def _from_glossiness(document: Document, glossiness: float, texture: Texture | None) -> dict[str, Any]:
    """The old specular-glossiness model is a dielectric of infinite index, whose specular colour is its reflectance."""
    glossiness = min(max(glossiness, 0), 1)
    if texture is None:
        return {"ior": 0, "roughness": 1 - glossiness}
    document.budget.spend("its roughness", texture.pixels.size)
    roughness = np.zeros_like(texture.pixels)
    roughness[..., 1] = np.rint(255 - glossiness * np.arange(256)).astype(np.uint8)[texture.pixels[..., 3]]
    return {"ior": 0, "roughness": 1.0, "metallic_roughness_texture": replace(texture, pixels=roughness)}


def _texture(gltf: Gltf, info: TextureInfo, pixels: dict[Any, Pixels], uv_set: int) -> Texture:
    index = gltf.textures[info.index].sampler
    sampler = Sampler() if index is None else pick(gltf.samplers, index, "sampler")
    transform = info.extensions.transform
    return Texture(
        pixels[_image_of(gltf, info)],
        uv_set=uv_set,
        wrap=(WRAPS.get(sampler.wrap_s, "repeat"), WRAPS.get(sampler.wrap_t, "repeat")),
        nearest=sampler.mag_filter == NEAREST,
        offset=transform.offset,
        rotation=math.degrees(transform.rotation),
        scale=transform.scale,
    )


def _image_of(gltf: Gltf, info: TextureInfo) -> int | None:
    """Of the images that a texture offers, the first that needs no extra."""
    if info.index < 0:
        return None
    texture = pick(gltf.textures, info.index, "texture")
    offers = texture.extensions.webp, texture, texture.extensions.avif, texture.extensions.basisu
    return next((offer.source for offer in offers if offer.source is not None), None)


def _encoded_image(document: Document, index: int) -> tuple[str, bytes | memoryview]:
    image = pick(document.gltf.images, index, "image")
    what = label("image", index, image.name or (image.uri if image.uri and image.uri[:5] != "data:" else None))
    with error_context(f"image {index}"):
        if image.buffer_view is not None:
            return what, document.view(image.buffer_view)
        if not image.uri:
            raise SceneError("it has no data")
        return what, document.read_uri(image.uri)
