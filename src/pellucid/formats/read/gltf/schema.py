"""The parts of glTF's JSON that Pellucid reads, apart from materials. Everything else is ignored."""

# mypy does not know that msgspec's structs inherit `frozen`.
# mypy: disable-error-code="misc"

from collections.abc import Sequence
from typing import Annotated, Any, Literal, TypeVar

from msgspec import Meta

from pellucid.errors import SceneError
from pellucid.formats.read.gltf.material_schema import GltfMaterial, Index, Part, Vec3, Vec4, key

Item = TypeVar("Item")
Size = Annotated[int, Meta(ge=0, le=2**48)]
Count = Annotated[int, Meta(ge=1, le=2**48)]


def pick(items: Sequence[Item], index: int, kind: str) -> Item:
    """The item that an index in the file refers to."""
    if index >= len(items):
        raise SceneError(f"{kind} {index} does not exist: there are {len(items)}")
    return items[index]


def label(kind: str, index: int, name: str | None) -> str:
    """What messages call an item."""
    return f"{kind} {index} ({name!r})" if name else f"{kind} {index}"


class Named(Part):
    name: str | None = None


class Buffer(Part):
    byte_length: Size
    uri: str | None = None


class ByteRange(Part):
    buffer: Index
    byte_length: Size
    byte_offset: Size = 0
    byte_stride: Annotated[int, Meta(ge=0, le=2**16)] = 0


class Meshopt(ByteRange, kw_only=True):
    count: Count
    mode: Literal["ATTRIBUTES", "TRIANGLES", "INDICES"]
    filter: Literal["NONE", "OCTAHEDRAL", "QUATERNION", "EXPONENTIAL", "COLOR"] = "NONE"


class BufferViewExtensions(Part):
    meshopt: Meshopt | None = key("KHR_meshopt_compression")
    older_meshopt: Meshopt | None = key("EXT_meshopt_compression")


class BufferView(ByteRange):
    extensions: BufferViewExtensions = BufferViewExtensions()


class SparseValues(Part):
    buffer_view: Index
    byte_offset: Size = 0


class SparseIndices(SparseValues, kw_only=True):
    component_type: Literal[5121, 5123, 5125]


class Sparse(Part):
    count: Size
    indices: SparseIndices
    values: SparseValues


class Accessor(Named, kw_only=True):
    component_type: Literal[5120, 5121, 5122, 5123, 5124, 5125, 5126]
    count: Size
    type: Literal["SCALAR", "VEC2", "VEC3", "VEC4", "MAT2", "MAT3", "MAT4"]
    buffer_view: Index | None = None
    byte_offset: Size = 0
    normalized: bool = False
    sparse: Sparse | None = None


class Image(Named):
    uri: str | None = None
    buffer_view: Index | None = None


class Sampler(Part):
    mag_filter: int = 9729
    wrap_s: int = 10497
    wrap_t: int = 10497


class ImageSource(Part):
    source: Index | None = None


class TextureExtensions(Part):
    webp: ImageSource = key("EXT_texture_webp", ImageSource())
    avif: ImageSource = key("EXT_texture_avif", ImageSource())
    basisu: ImageSource = key("KHR_texture_basisu", ImageSource())


class GltfTexture(ImageSource):
    sampler: Index | None = None
    extensions: TextureExtensions = TextureExtensions()


class Draco(Part):
    buffer_view: Index
    attributes: dict[str, Index]


class VariantMapping(Part):
    material: Index
    variants: list[Index]


class VariantMappings(Part):
    mappings: tuple[VariantMapping, ...] = ()


class PrimitiveExtensions(Part):
    draco: Draco | None = key("KHR_draco_mesh_compression")
    variants: VariantMappings = key("KHR_materials_variants", VariantMappings())


class Primitive(Part):
    attributes: dict[str, Index]
    indices: Index | None = None
    material: Index | None = None
    mode: Annotated[int, Meta(ge=0, le=6)] = 4
    targets: tuple[dict[str, Index], ...] = ()
    extensions: PrimitiveExtensions = PrimitiveExtensions()


class GltfMesh(Named):
    primitives: tuple[Primitive, ...] = ()
    weights: tuple[float, ...] = ()


class LightReference(Part):
    light: Index


class Instancing(Part):
    attributes: dict[str, Index]


class Visibility(Part):
    visible: bool = True


class NodeExtensions(Part):
    light: LightReference | None = key("KHR_lights_punctual")
    instancing: Instancing | None = key("EXT_mesh_gpu_instancing")
    visibility: Visibility = key("KHR_node_visibility", Visibility())


class Node(Named):
    children: tuple[Index, ...] = ()
    matrix: Annotated[tuple[float, ...], Meta(min_length=16, max_length=16)] | None = None
    translation: Vec3 = (0.0, 0.0, 0.0)
    rotation: Vec4 = (0.0, 0.0, 0.0, 1.0)
    scale: Vec3 = (1.0, 1.0, 1.0)
    mesh: Index | None = None
    camera: Index | None = None
    skin: Index | None = None
    weights: tuple[float, ...] = ()
    extensions: NodeExtensions = NodeExtensions()


class GltfScene(Named):
    nodes: tuple[Index, ...] = ()


class Perspective(Part):
    yfov: float
    znear: float = 0.0


class Orthographic(Part):
    ymag: float
    znear: float = 0.0


class GltfCamera(Named):
    perspective: Perspective | None = None
    orthographic: Orthographic | None = None


class Spot(Part):
    inner_cone_angle: float = 0.0
    outer_cone_angle: float = 0.7853981633974483


class GltfLight(Named, kw_only=True):
    type: str
    color: Vec3 = (1.0, 1.0, 1.0)
    intensity: float = 1.0
    range: float | None = None
    spot: Spot = Spot()


class GltfSkin(Named, kw_only=True):
    joints: Annotated[tuple[Index, ...], Meta(min_length=1)]
    inverse_bind_matrices: Index | None = None


class ChannelTarget(Part):
    path: str
    node: Index | None = None


class Channel(Part):
    sampler: Index
    target: ChannelTarget


class AnimationSampler(Part):
    input: Index
    output: Index
    interpolation: Literal["STEP", "LINEAR", "CUBICSPLINE"] = "LINEAR"


class GltfAnimation(Named):
    channels: tuple[Channel, ...] = ()
    samplers: tuple[AnimationSampler, ...] = ()


class Lights(Part):
    lights: tuple[GltfLight, ...] = ()


class Variants(Part):
    variants: tuple[Named, ...] = ()


class RootExtensions(Part):
    lights: Lights = key("KHR_lights_punctual", Lights())
    variants: Variants = key("KHR_materials_variants", Variants())


class Asset(Part):
    version: Any = "1.0"  # It was optional, and sometimes a number, in glTF 1.


class Header(Part):
    """What decides whether the rest can be read."""

    asset: Asset
    extensions_used: tuple[str, ...] = ()
    extensions_required: tuple[str, ...] = ()


class Gltf(Header):
    accessors: tuple[Accessor, ...] = ()
    animations: tuple[GltfAnimation, ...] = ()
    buffers: tuple[Buffer, ...] = ()
    buffer_views: tuple[BufferView, ...] = ()
    cameras: tuple[GltfCamera, ...] = ()
    images: tuple[Image, ...] = ()
    materials: tuple[GltfMaterial, ...] = ()
    meshes: tuple[GltfMesh, ...] = ()
    nodes: tuple[Node, ...] = ()
    samplers: tuple[Sampler, ...] = ()
    scene: Index = 0
    scenes: tuple[GltfScene, ...] = ()
    skins: tuple[GltfSkin, ...] = ()
    textures: tuple[GltfTexture, ...] = ()
    extensions: RootExtensions = RootExtensions()
