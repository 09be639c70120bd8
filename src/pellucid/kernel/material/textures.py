"""Mip-mapped textures, and how each changes a material's parameters."""

from math import sqrt

from pellucid.dsl.intrinsics import advance, floor, uses
from pellucid.dsl.language import Record, Table, Vec3, u32
from pellucid.kernel.features import LAYERS
from pellucid.kernel.geometry.bvh import Instance
from pellucid.kernel.material.params import MaterialParams
from pellucid.kernel.math.functions import clamp, log2, mix

REPEAT, CLAMP, MIRROR = 0, 1, 2

# What a texture is for. Those up to SHEEN_COLOR hold sRGB colours.
BASE_COLOR, EMISSION, SPECULAR_COLOR, SHEEN_COLOR = 0, 1, 2, 3
METALLIC_ROUGHNESS, NORMAL, TRANSMISSION, SPECULAR = 4, 5, 6, 7
CLEARCOAT, CLEARCOAT_ROUGHNESS, CLEARCOAT_NORMAL, SHEEN_ROUGHNESS = 8, 9, 10, 11
IRIDESCENCE, IRIDESCENCE_THICKNESS, ANISOTROPY = 12, 13, 14


class Image(Record):
    """A texture as one material uses it. Its mip levels follow one another, each half the last, rounded up."""

    to_u: Vec3  # The transform, as factors of (u, v, 1).
    role: int
    to_v: Vec3
    uv_set: int
    texels: Table[u32]
    width: int
    height: int
    wrap_u: int
    wrap_v: int
    resolution: float  # Texels along a unit of uv, after the transform.
    nearest: bool


class Textures(Record):
    images: Table[Image]
    from_srgb: Table[float]  # The linear value of each byte.


class Footprint(Record):
    """A texture look-up on a triangle: its barycentrics, and the share of the area that the ray cone covers."""

    b: float
    c: float
    share: float
    blends: bool  # Between two mip levels. Where many samples filter a pixel, the nearer level alone is enough.


def blend(at: Footprint, a: float, b: float, c: float) -> float:
    return a + (b - a) * at.b + (c - a) * at.c


def wrapped(place: float, mode: int) -> float:
    """A coordinate from 0 to 1."""
    if mode == CLAMP:
        return clamp(place, 0.0, 1.0)
    return place - floor(place) if mode == REPEAT else abs(place - 2.0 * floor(0.5 * place + 0.5))


def neighbours(place: float, size: int, mode: int) -> tuple[int, int, float]:
    """The two texels on either side of a wrapped coordinate, and the second one's weight."""
    position = place * size - 0.5
    first = int(floor(position))
    repeats = mode == REPEAT
    before, after = size - 1 if repeats else 0, 0 if repeats else size - 1
    return before if first < 0 else first, after if first + 1 >= size else first + 1, position - first


def decoded(textures: Textures, texel: u32, is_color: bool) -> tuple[Vec3, float]:
    red, green, blue, alpha = int(texel & 255), int(texel >> 8 & 255), int(texel >> 16 & 255), int(texel >> 24)
    if is_color:
        return Vec3(textures.from_srgb[red], textures.from_srgb[green], textures.from_srgb[blue]), alpha / 255.0
    return Vec3(red, green, blue) * (1 / 255), alpha / 255.0


def eval_texture(textures: Textures, image: Image, u: float, v: float, level: float) -> tuple[Vec3, float]:
    """The trilinearly filtered colour and alpha."""
    u, v = wrapped(u, image.wrap_u), wrapped(v, image.wrap_v)
    start, width, height = 0, image.width, image.height
    if image.nearest and level <= 0.0:
        u, v = (min(floor(u * width), width - 1.0) + 0.5) / width, (min(floor(v * height), height - 1.0) + 0.5) / height
    while level >= 1.0 and width * height > 1:  # Apart from the reading, which a GPU's threads then do together.
        start, width, height, level = start + width * height, (width + 1) >> 1, (height + 1) >> 1, level - 1.0
    coarser = max(level, 0.0) if width * height > 1 else 0.0
    color, alpha = Vec3(0.0), 0.0
    for step in range(2 if coarser > 0.0 else 1):
        weight = 1.0 - coarser if step == 0 else coarser
        x0, x1, across = neighbours(u, width, image.wrap_u)
        y0, y1, down = neighbours(v, height, image.wrap_v)
        for corner in range(4):
            right, lower = corner & 1 != 0, corner & 2 != 0
            texel = image.texels[start + (y1 if lower else y0) * width + (x1 if right else x0)]
            share = weight * (across if right else 1.0 - across) * (down if lower else 1.0 - down)
            texel_color, texel_alpha = decoded(textures, texel, image.role <= SHEEN_COLOR)
            color, alpha = color + texel_color * share, alpha + texel_alpha * share
        start, width, height = start + width * height, (width + 1) >> 1, (height + 1) >> 1
    return color, alpha


def apply_textures(
    textures: Textures, params: MaterialParams, placed: Instance, face: int, at: Footprint, last_role: int
) -> None:
    """Multiplies in the vertex colours, and the textures with roles up to `last_role`."""
    vertices, indices = placed.vertices, advance(placed.indices, 3 * face)
    a, b, c = vertices[indices[0]], vertices[indices[1]], vertices[indices[2]]
    params.tangent = a.tangent + (b.tangent - a.tangent) * at.b + (c.tangent - a.tangent) * at.c
    params.handedness = a.handedness
    params.base_color *= clamp(a.color + (b.color - a.color) * at.b + (c.color - a.color) * at.c, 0.0, 1.0)
    params.alpha *= blend(at, a.alpha, b.alpha, c.alpha)
    for index in range(params.first_texture, params.end_texture):
        image = textures.images[index]
        if image.role > last_role:
            break
        au, av, bu, bv, cu, cv = a.u, a.v, b.u, b.v, c.u, c.v
        if image.uv_set == 1:
            au, av, bu, bv, cu, cv = a.u2, a.v2, b.u2, b.v2, c.u2, c.v2
        u, v = blend(at, au, bu, cu), blend(at, av, bv, cv)
        area = abs((bu - au) * (cv - av) - (cu - au) * (bv - av))
        level = log2(sqrt(area * at.share) * image.resolution)
        level = level if at.blends else floor(level + 0.5)
        to_u, to_v = image.to_u, image.to_v
        color, alpha = eval_texture(
            textures, image, to_u.x * u + to_u.y * v + to_u.z, to_v.x * u + to_v.y * v + to_v.z, level
        )
        apply_texel(params, image.role, color, alpha)


def scaled_normal(scale: Vec3, texel: Vec3) -> Vec3:
    return Vec3(scale.x * (2.0 * texel.x - 1.0), scale.y * (2.0 * texel.y - 1.0), max(2.0 * texel.z - 1.0, 0.01))


def apply_texel(params: MaterialParams, role: int, color: Vec3, alpha: float) -> None:
    """Takes each value from the channel that glTF keeps it in."""
    if role == BASE_COLOR:
        params.base_color *= color
        params.alpha *= alpha
    elif role == EMISSION:
        params.emission *= color
    elif role == METALLIC_ROUGHNESS:
        params.roughness *= color.y
        params.metallic *= color.z
    elif role == NORMAL:
        params.normal_map = scaled_normal(params.normal_map, color)
    elif role == TRANSMISSION:
        params.transmission *= color.x
    elif role == SPECULAR:
        params.specular *= alpha
    elif role == SPECULAR_COLOR:
        params.specular_color *= color
    elif uses(LAYERS):
        apply_layer_texel(params, role, color, alpha)


def apply_layer_texel(params: MaterialParams, role: int, color: Vec3, alpha: float) -> None:
    if role == CLEARCOAT:
        params.clearcoat *= color.x
    elif role == CLEARCOAT_ROUGHNESS:
        params.clearcoat_roughness *= color.y
    elif role == CLEARCOAT_NORMAL:
        params.clearcoat_normal_map = scaled_normal(params.clearcoat_normal_map, color)
    elif role == SHEEN_COLOR:
        params.sheen_color *= color
    elif role == SHEEN_ROUGHNESS:
        params.sheen_roughness *= alpha
    elif role == IRIDESCENCE:
        params.iridescence *= color.x
    elif role == IRIDESCENCE_THICKNESS:
        params.iridescence_thickness = mix(params.iridescence_thickness_min, params.iridescence_thickness, color.y)
    elif role == ANISOTROPY:
        x, y, turn = 2.0 * color.x - 1.0, 2.0 * color.y - 1.0, params.anisotropy_direction
        params.anisotropy_direction = Vec3(turn.x * x - turn.y * y, turn.y * x + turn.x * y, 0.0)
        params.anisotropy *= color.z
