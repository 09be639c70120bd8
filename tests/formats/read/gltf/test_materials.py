"""Materials, textures and tangents."""

import io
import math
import struct
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from pellucid import Material, Mesh, SceneError, shapes
from pellucid.scene.tangents import with_tangents
from tests.formats.read.files import QUAD, QUAD_UVS, image_bytes


def material_of(gltf, folder, **material):
    gltf.shown(material=gltf.add("materials", **material))
    return gltf.load(folder).objects[0].material


@pytest.mark.parametrize(
    ("extension", "given", "expected"),
    [
        ("transmission", {"transmissionFactor": 0.5}, {"transmission": 0.5}),
        ("volume", {"thicknessFactor": 0.1, "attenuationDistance": 2}, {"solid": True, "attenuation_distance": 2}),
        ("volume", {"attenuationColor": [1, 0, 0], "attenuationDistance": 0}, {"attenuation_color": (1, 0, 0)}),
        ("ior", {"ior": 2.4}, {"ior": 2.4}),
        ("ior", {"ior": 0}, {"ior": 1000}),
        ("dispersion", {"dispersion": 0.3}, {"dispersion": 0.3}),
        (
            "specular",
            {"specularFactor": 0, "specularColorFactor": [2, 1, 1]},
            {"specular": 0, "specular_color": (2, 1, 1)},
        ),
        (
            "clearcoat",
            {"clearcoatFactor": 1.01, "clearcoatRoughnessFactor": 0.2},
            {"clearcoat": 1, "clearcoat_roughness": 0.2},
        ),
        (
            "sheen",
            {"sheenColorFactor": [0, 1, 0], "sheenRoughnessFactor": 1},
            {"sheen_color": (0, 1, 0), "sheen_roughness": 1},
        ),
        (
            "iridescence",
            {"iridescenceFactor": 1, "iridescenceThicknessMaximum": 9},
            {"iridescence": 1, "iridescence_thickness": 9},
        ),
        (
            "anisotropy",
            {"anisotropyStrength": 1, "anisotropyRotation": math.pi},
            {"anisotropy": 1, "anisotropy_rotation": 180},
        ),
        ("emissive_strength", {"emissiveStrength": 4}, {"emission": (4, 2, 0)}),
        ("unlit", {}, {"unlit": True}),
    ],
)
def test_extensions(gltf, tmp_path, extension, given, expected):
    plain = Material(base_color=1, metallic=1, roughness=1, double_sided=False, emission=(1, 0.5, 0))
    material = material_of(gltf, tmp_path, emissiveFactor=[1, 0.5, 0], extensions={f"KHR_materials_{extension}": given})
    assert material == replace(plain, **expected)


def test_alpha_and_priority(gltf, tmp_path):
    surface = {"baseColorFactor": [1, 0, 0, 0.25]}
    material = material_of(gltf, tmp_path, pbrMetallicRoughness=surface, alphaMode="MASK", extras={"priority": 2})
    assert (material.base_color, material.alpha, material.alpha_mode, material.priority) == ((1, 0, 0), 0.25, "mask", 2)


def test_specular_glossiness(gltf, tmp_path):
    texture = {"index": gltf.texture(image_bytes((10, 20, 30, 200)))}
    old = {"diffuseFactor": [0.5, 0, 0, 1], "glossinessFactor": 0.5, "specularGlossinessTexture": texture}
    material = material_of(gltf, tmp_path, extensions={"KHR_materials_pbrSpecularGlossiness": old})
    assert (material.base_color, material.metallic, material.roughness, material.ior) == ((0.5, 0, 0), 0, 1, 1000)
    assert material.metallic_roughness_texture.pixels[0, 0, 1] == 255 - 100
    assert_array_equal(material.specular_color_texture.pixels[0, 0, :3], (10, 20, 30))


def test_textures_share_an_image_and_unused_images_stay_unread(gltf, tmp_path):
    index = gltf.texture(image_bytes((1, 2, 3)), sampler=gltf.add("samplers", wrapS=33071, wrapT=33648, magFilter=9728))
    gltf.add("textures", source=gltf.add("images", uri="missing.png"))
    transform = {"KHR_texture_transform": {"offset": [1, 2], "rotation": math.pi / 2, "scale": [3, 4], "texCoord": 1}}
    maps = {"normalTexture": {"index": index, "scale": 2}, "emissiveTexture": {"index": index, "extensions": transform}}
    material = material_of(gltf, tmp_path, occlusionTexture={"index": 1}, **maps)
    texture = material.emission_texture
    assert texture.pixels is material.normal_texture.pixels
    assert (texture.offset, texture.rotation, texture.scale, texture.uv_set) == ((1, 2), 90, (3, 4), 1)
    assert (texture.wrap, texture.nearest, material.normal_scale) == (("clamp", "mirror"), True, 2)


def test_a_later_uv_set_takes_a_free_place(gltf, tmp_path):
    material = gltf.add("materials", emissiveTexture={"index": gltf.texture(image_bytes((1, 2, 3))), "texCoord": 3})
    gltf.shown(QUAD, [0, 1, 2, 0, 2, 3], TEXCOORD_0=QUAD_UVS * 0, TEXCOORD_3=QUAD_UVS, material=material)
    (only,) = gltf.load(tmp_path).objects
    assert only.material.emission_texture.uv_set == 0
    assert_array_equal(only.mesh.uvs, QUAD_UVS)


def test_webp(gltf, tmp_path):
    image = gltf.add("images", bufferView=gltf.view(image_bytes((9, 8, 7), "WEBP")))
    texture = {"index": gltf.add("textures", extensions={"EXT_texture_webp": {"source": image}})}
    assert_array_equal(
        material_of(gltf, tmp_path, emissiveTexture=texture).emission_texture.pixels[0, 0], (9, 8, 7, 255)
    )


def solid_ktx2(color):
    """A KTX2 file of one UASTC block, in the mode that holds a single colour."""
    block = (0x17 | int.from_bytes(bytes(color), "little") << 5).to_bytes(16, "little")
    descriptor = struct.pack(
        "<IIHH4B4B8BHBB4BII", 44, 0, 2, 40, 166, 1, 2, 0, 3, 3, 0, 0, 16, *[0] * 7, 0, 127, 3, *[0] * 4, 0, 2**32 - 1
    )
    header = struct.pack("<9I4I2Q3Q", 0, 1, 4, 4, 0, 0, 1, 1, 0, 104, 44, 0, 0, 0, 0, 160, 16, 16)
    return (b"\xabKTX 20\xbb\r\n\x1a\n" + header + descriptor).ljust(160, b"\0") + block


def test_ktx2(gltf, tmp_path):
    pytest.importorskip("opengl_basisu")
    image = gltf.add("images", bufferView=gltf.view(solid_ktx2((9, 8, 7, 6))))
    texture = {"index": gltf.add("textures", extensions={"KHR_texture_basisu": {"source": image}})}
    assert_array_equal(material_of(gltf, tmp_path, emissiveTexture=texture).emission_texture.pixels[3, 3], (9, 8, 7, 6))


def test_sixteen_bit_grey_is_scaled(gltf, tmp_path):
    stream = io.BytesIO()
    Image.fromarray(np.full((2, 2), 0x4000, np.uint16)).save(stream, "PNG")
    material = material_of(gltf, tmp_path, emissiveTexture={"index": gltf.texture(stream.getvalue())})
    assert_array_equal(material.emission_texture.pixels[0, 0], (64, 64, 64, 255))


def test_variants(gltf, tmp_path):
    plain, red = (gltf.add("materials", name=name) for name in ("plain", "red"))
    gltf.json["extensions"] = {"KHR_materials_variants": {"variants": [{"name": "Navy"}, {"name": "Ruby"}]}}
    gltf.shown(
        material=plain, extensions={"KHR_materials_variants": {"mappings": [{"material": red, "variants": [1]}]}}
    )
    names = [gltf.load(tmp_path, variant=each).objects[0].material.name for each in (None, "Navy", "Ruby")]
    assert names == ["plain", "plain", "red"]
    with pytest.raises(SceneError, match="choose from 'Navy', 'Ruby'"):
        gltf.load(tmp_path, variant="green")


def test_a_normal_map_gets_tangents_whose_bitangent_points_up_the_image(gltf, tmp_path):
    material = gltf.add("materials", normalTexture={"index": gltf.texture(image_bytes((128, 128, 255)))})
    gltf.shown(QUAD, [0, 1, 2, 0, 2, 3], TEXCOORD_0=QUAD_UVS, material=material)
    assert_allclose(gltf.load(tmp_path).objects[0].mesh.tangents, [(1, 0, 0, 1)] * 4)


def test_vertices_on_a_mirror_seam_are_split():
    uvs = np.array([(0, 1), (0, 0), (1, 1), (1, 1)], np.float32)
    mesh, sources = with_tangents(Mesh([(0, 0, 0), (0, 1, 0), (1, 0, 0), (-1, 0, 0)], [(0, 2, 1), (0, 1, 3)]), uvs)
    assert sorted(sources) == [0, 0, 1, 1, 2, 3]
    assert_allclose(mesh.tangents[mesh.triangles], [[(1, 0, 0, 1)] * 3, [(-1, 0, 0, -1)] * 3])


def test_tangents_circle_a_ball():
    ball = shapes.sphere(1, 48)
    mesh, _ = with_tangents(ball, ball.uvs)
    belt = np.abs(mesh.positions[:, 1]) < 0.9
    east = np.cross((0, 1, 0), mesh.positions[belt])
    assert_allclose(mesh.tangents[belt, :3], east / np.linalg.norm(east, axis=1, keepdims=True), atol=0.07)


@pytest.mark.parametrize(
    ("name", "sellmeier"),
    [
        ("crown-glass", [(1.03961212, 0.00600069867), (0.231792344, 0.0200179144), (1.01046945, 103.560653)]),
        ("Flint", [(1.34533359, 0.00997743871), (0.209073176, 0.0470450767), (0.937357162, 111.886764)]),
        ("diamond", [(0.3306, 0.175**2), (4.3356, 0.106**2)]),
        ("acrylic", [(1.1819, 0.011313)]),
    ],
)
def test_presets_follow_their_dispersion_formulas(name, sellmeier):
    squares = np.array([0.58756, 0.48613, 0.65627]) ** 2
    yellow, blue, red = np.sqrt(1 + sum(b * squares / (squares - c) for b, c in sellmeier))
    material = Material.preset(name)
    assert material.ior == pytest.approx(yellow, abs=1e-4)
    assert material.dispersion == pytest.approx(20 * (blue - red) / (yellow - 1), rel=2e-3)


def test_presets_take_changes():
    assert Material.preset("water", dispersion=0, priority=1) == Material.glass(name="water", ior=1.3334, priority=1)
    assert Material.glass(abbe=40).dispersion == 0.5
