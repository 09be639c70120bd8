"""glTF's materials. The fields of a `Layer` have the names of the `Material` fields that they fill."""

# mypy does not know that msgspec's structs inherit `frozen`.
# mypy: disable-error-code="misc"

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

Index = Annotated[int, Meta(ge=0, lt=2**31)]
Vec2 = tuple[float, float]
Vec3 = tuple[float, float, float]
Vec4 = tuple[float, float, float, float]


class Part(Struct, rename="camel", frozen=True, gc=False):
    """An object in the JSON."""


def key(name: str, default: Any = None) -> Any:
    """A field that the JSON calls `name`."""
    return field(default=default, name=name)


class TextureTransform(Part):
    offset: Vec2 = (0.0, 0.0)
    rotation: float = 0.0
    scale: Vec2 = (1.0, 1.0)
    tex_coord: Index | None = None


class TextureInfoExtensions(Part):
    transform: TextureTransform = key("KHR_texture_transform", TextureTransform())


class TextureInfo(Part):
    index: Annotated[int, Meta(ge=-1, lt=2**31)] = -1  # Some exporters write -1 for none.
    tex_coord: Index = 0
    scale: float = 1.0
    extensions: TextureInfoExtensions = TextureInfoExtensions()

    @property
    def uv_set(self) -> int:
        """Which TEXCOORD attribute places the texture."""
        override = self.extensions.transform.tex_coord
        return self.tex_coord if override is None else override


class Layer(Part):
    """Fields that are copied to a `Material`. Those that are None keep its default, which is glTF's too."""


class MetallicRoughness(Layer):
    rgba: Vec4 = key("baseColorFactor", (1.0, 1.0, 1.0, 1.0))
    base_color_texture: TextureInfo | None = None
    metallic: float = key("metallicFactor", 1.0)
    roughness: float = key("roughnessFactor", 1.0)
    metallic_roughness_texture: TextureInfo | None = None


class SpecularGlossiness(Layer):
    rgba: Vec4 = key("diffuseFactor", (1.0, 1.0, 1.0, 1.0))
    base_color_texture: TextureInfo | None = key("diffuseTexture")
    specular_color: Vec3 | None = key("specularFactor")
    specular_color_texture: TextureInfo | None = key("specularGlossinessTexture")
    glossiness: float = key("glossinessFactor", 1.0)


class Transmission(Layer):
    transmission: float | None = key("transmissionFactor")
    transmission_texture: TextureInfo | None = None


class Volume(Layer):
    thickness: float = key("thicknessFactor", 0.0)
    attenuation_color: Vec3 | None = None
    attenuation_distance: float | None = None


class Ior(Layer):
    ior: float | None = None


class Dispersion(Layer):
    dispersion: float | None = None


class Specular(Layer):
    specular: float | None = key("specularFactor")
    specular_texture: TextureInfo | None = None
    specular_color: Vec3 | None = key("specularColorFactor")
    specular_color_texture: TextureInfo | None = None


class Clearcoat(Layer):
    clearcoat: float | None = key("clearcoatFactor")
    clearcoat_texture: TextureInfo | None = None
    clearcoat_roughness: float | None = key("clearcoatRoughnessFactor")
    clearcoat_roughness_texture: TextureInfo | None = None
    clearcoat_normal_texture: TextureInfo | None = None


class Sheen(Layer):
    sheen_color: Vec3 | None = key("sheenColorFactor")
    sheen_color_texture: TextureInfo | None = None
    sheen_roughness: float | None = key("sheenRoughnessFactor")
    sheen_roughness_texture: TextureInfo | None = None


class Iridescence(Layer):
    iridescence: float | None = key("iridescenceFactor")
    iridescence_texture: TextureInfo | None = None
    iridescence_ior: float | None = None
    iridescence_thickness: float | None = key("iridescenceThicknessMaximum")
    iridescence_thickness_min: float | None = key("iridescenceThicknessMinimum")
    iridescence_thickness_texture: TextureInfo | None = None


class Anisotropy(Layer):
    anisotropy: float | None = key("anisotropyStrength")
    anisotropy_radians: float = key("anisotropyRotation", 0.0)
    anisotropy_texture: TextureInfo | None = None


class EmissiveStrength(Layer):
    emissive_strength: float = 1.0


class Unlit(Layer):
    unlit: bool = True


class MaterialExtensions(Part):
    transmission: Transmission | None = key("KHR_materials_transmission")
    volume: Volume | None = key("KHR_materials_volume")
    ior: Ior | None = key("KHR_materials_ior")
    dispersion: Dispersion | None = key("KHR_materials_dispersion")
    specular: Specular | None = key("KHR_materials_specular")
    clearcoat: Clearcoat | None = key("KHR_materials_clearcoat")
    sheen: Sheen | None = key("KHR_materials_sheen")
    iridescence: Iridescence | None = key("KHR_materials_iridescence")
    anisotropy: Anisotropy | None = key("KHR_materials_anisotropy")
    emissive_strength: EmissiveStrength | None = key("KHR_materials_emissive_strength")
    unlit: Unlit | None = key("KHR_materials_unlit")
    specular_glossiness: SpecularGlossiness | None = key("KHR_materials_pbrSpecularGlossiness")


class GltfMaterial(Layer):
    name: str | None = None
    emission: Vec3 = key("emissiveFactor", (0.0, 0.0, 0.0))
    emission_texture: TextureInfo | None = key("emissiveTexture")
    normal_texture: TextureInfo | None = None
    alpha_mode: Literal["OPAQUE", "MASK", "BLEND"] = "OPAQUE"
    alpha_cutoff: float | None = None
    double_sided: bool = False
    pbr_metallic_roughness: MetallicRoughness = MetallicRoughness()
    extensions: MaterialExtensions = MaterialExtensions()
    extras: Any = None
