"""Textures and vertex colours, against a sampler written in NumPy."""

from dataclasses import replace

import numpy as np
import pytest

from pellucid import Material, PointLight, SunLight, Texture, placement, shapes
from tests.kernel.integrator.formulas import linear, through
from tests.kernel.integrator.measuring import CUT_OFF, ROUNDING, assert_mean, assert_same_picture
from tests.kernel.integrator.props import GREEN, RED, TINT, add_sheet, add_slab, bench, ground, in_mirror, instanced

SIDE = 32
PIXELS = np.random.default_rng(0).integers(0, 256, (3, 4, 3), np.uint8)
UVS = (np.dstack(np.meshgrid(np.arange(SIDE), np.arange(SIDE))) + 0.5) / SIDE
SQUARE = shapes.plane(1, 1)
BYTE = 1 / 128  # The largest step in linear value between two sRGB bytes, near enough.


def plain(*texel):
    return Texture(np.array([[texel]], np.uint8))


def filling_the_view(material, mesh=SQUARE):
    scene = bench(None, width=1)
    scene.add(mesh, material, placement(rotation=(90, 0, 0)))
    return scene


def sampled(texture, uvs):
    """glTF's sampler and KHR_texture_transform."""
    cosine, sine = np.cos(np.radians(texture.rotation)), np.sin(np.radians(texture.rotation))
    size = np.array(texture.pixels.shape[1::-1])
    places = ((uvs * texture.scale) @ [[cosine, -sine], [sine, cosine]] + texture.offset) * size
    margin, texels = 32, linear(texture.pixels[..., :3])
    for axis, wrap in zip((1, 0), texture.wrap, strict=True):
        widths = [(margin * (axis == each),) * 2 for each in range(3)]
        texels = np.pad(texels, widths, {"repeat": "wrap", "clamp": "edge", "mirror": "symmetric"}[wrap])
    first, share = np.divmod((np.floor(places) if texture.nearest else places - 0.5) + margin, 1)
    (x, y), across, down = first.astype(int).transpose(2, 0, 1), share[..., :1], share[..., 1:]
    above, below = (texels[row, x] * (1 - across) + texels[row, x + 1] * across for row in (y, y + 1))
    return above * (1 - down) + below * down


@pytest.mark.parametrize("nearest", [False, True], ids=["linear", "nearest"])
@pytest.mark.parametrize(
    "sampler",
    [
        {},
        *(
            {"wrap": wrap, "scale": (3, 3), "offset": (-1.01, -0.99)}
            for wrap in (("repeat", "clamp"), ("clamp", "mirror"), ("mirror", "repeat"))
        ),
        {"rotation": 30, "scale": (2, -1.5), "offset": (0.2, 0.1)},
    ],
    ids=str,
)
def test_sampler_modes_and_transforms(picture, sampler, nearest):
    texture = Texture(PIXELS, nearest=nearest, **sampler)
    scene = filling_the_view(Material.emitter(TINT, emission_texture=texture))
    color = picture(scene, size=(SIDE, SIDE), quality="realtime")
    np.testing.assert_allclose(color, TINT * sampled(texture, UVS), atol=ROUNDING)


@pytest.mark.parametrize("uv_set", [0, 1])
def test_a_texture_follows_its_own_uv_set(picture, uv_set):
    texture = Texture(PIXELS, uv_set=uv_set)
    material = Material(base_color=1, unlit=True, base_color_texture=texture)
    scene = filling_the_view(material, replace(SQUARE, uvs2=SQUARE.uvs[:, ::-1] / 2))
    expected = sampled(texture, UVS[..., ::-1] / 2 if uv_set else UVS)
    np.testing.assert_allclose(picture(scene, size=(SIDE, SIDE), quality="realtime"), expected, atol=ROUNDING)


def test_vertex_colours_multiply_the_base_colour_and_alpha(picture):
    colors = np.column_stack([SQUARE.uvs, np.ones(4), np.full(4, 0.5)])
    material = Material(base_color=TINT, unlit=True, alpha_mode="blend")
    color = picture(filling_the_view(material, replace(SQUARE, colors=colors)), size=(SIDE, SIDE), quality="realtime")
    np.testing.assert_allclose(color, 0.5 * TINT * np.dstack([UVS, np.ones((SIDE, SIDE))]), atol=ROUNDING)


@pytest.mark.parametrize("route", ["direct", "mirror", "glass"])
@pytest.mark.parametrize("side", [256, 250])
def test_a_distant_chequerboard_fades_to_its_linear_mean(picture, route, side):
    board = np.indices((side, side, 3))[:2].sum(axis=0) % 2 * 255
    scene = filling_the_view(Material.emitter(1, emission_texture=Texture(board.astype(np.uint8))))
    scene.cameras[0] = replace(scene.cameras[0], ortho_height=0, fov=10)
    if route == "glass":
        add_slab(scene, 2, 1.9)
    color = picture(in_mirror(scene) if route == "mirror" else scene, quality="realtime")
    np.testing.assert_allclose(color, 0.5 * (through(1.5) if route == "glass" else 1), atol=BYTE + CUT_OFF)


@pytest.mark.parametrize(
    ("mode", "cutoff", "covered"), [("opaque", 0.5, 1), ("mask", 0.5, 0), ("mask", 0.3, 1), ("blend", 0.5, 0.4)]
)
def test_alpha_modes_in_the_view_and_in_shadows(renderer, preset, mode, cutoff, covered):
    alpha = {"alpha": 0.5, "alpha_mode": mode, "alpha_cutoff": cutoff, "base_color_texture": plain(0, 0, 0, 204)}
    scene = bench(Material.emitter(GREEN))
    add_sheet(scene, 0, Material.emitter(RED, **alpha))
    assert_mean(renderer(scene, **preset), (covered, 1 - covered, 0))
    scene = ground(1, [SunLight(intensity=np.pi)])
    scene.add(SQUARE, Material.matte(0, **alpha), placement((0, 1, 0)))
    assert_mean(renderer(scene, **preset), 1 - covered)


@pytest.mark.parametrize("as_instances", [False, True], ids=["merged", "instanced"])
@pytest.mark.parametrize(("mirrored", "strength"), [(1, 1), (-1, 1), (1, 0.5)])
def test_a_normal_map_tilts_red_to_the_right_and_green_to_the_top(renderer, as_instances, mirrored, strength):
    texel, towards_sun = np.array([180, 90, 230]), np.array([0.48, 0.8, 0.36])
    scene = ground(1, [SunLight(direction=-towards_sun, intensity=np.pi)])
    scene.objects.clear()
    material = Material.matte(1, normal_texture=plain(*texel), normal_scale=strength)
    scene.add(SQUARE, material, placement(scale=(mirrored, 1, 1)))
    right, top, out = (texel / 255 * 2 - 1) * (strength, strength, 1)
    normal = np.array([right * mirrored, out, -top])
    built = instanced(renderer, scene) if as_instances else renderer(scene)
    assert_mean(built, normal @ towards_sun / np.linalg.norm(normal), quality="realtime")


TEXEL = np.array([200, 150, 100, 60])
DATA, COLOR = TEXEL / 255, linear(TEXEL[:3])
SCALED = {
    "base_color": {"base_color": COLOR},
    "emission": {"emission": COLOR},
    "metallic_roughness": {"roughness": DATA[1], "metallic": DATA[2]},
    "transmission": {"transmission": DATA[0]},
    "specular": {"specular": DATA[3]},
    "specular_color": {"specular_color": COLOR},
    "clearcoat": {"clearcoat": DATA[0]},
    "clearcoat_roughness": {"clearcoat_roughness": DATA[1]},
    "sheen_color": {"sheen_color": COLOR},
    "sheen_roughness": {"sheen_roughness": DATA[3]},
    "iridescence": {"iridescence": DATA[0]},
    "iridescence_thickness": {"iridescence_thickness": DATA[1]},
}


@pytest.mark.parametrize("role", SCALED)
def test_each_texture_scales_its_factor_by_the_channel_that_gltf_names(picture, role):
    layers = {"clearcoat": 0.8, "clearcoat_roughness": 0.4, "sheen_color": 0.4, "sheen_roughness": 0.8}
    film = {"iridescence": 0.5, "iridescence_thickness_min": 0}
    base = Material(metallic=0.3, transmission=0.4, emission=0.05, **layers, **film)
    factors = {name: np.multiply(getattr(base, name), share) for name, share in SCALED[role].items()}
    pictures = []
    for changes in {f"{role}_texture": plain(*TEXEL)}, factors, {}:
        scene = bench(None, width=2)
        scene.lights.append(PointLight(position=(1, 2, 4), intensity=30))
        scene.add(shapes.sphere(1, 16), replace(base, **changes))
        pictures.append(picture(scene, quality="realtime"))
    textured, scaled, unscaled = pictures
    assert_same_picture(textured, scaled)
    assert abs(textured - scaled).mean() < 0.1 * abs(unscaled - scaled).mean()


def test_a_normal_map_that_is_assigned_later_bends_light_as_one_given_at_first(picture):
    bumpy = Material.matte(1, normal_texture=plain(200, 100, 220, 255))
    pictures = []
    for at_first in bumpy, Material():
        scene = bench(None, width=2)
        scene.lights.append(PointLight(position=(1, 2, 4), intensity=30))
        scene.add(shapes.sphere(1, 16), at_first).material = bumpy
        pictures.append(picture(scene, quality="realtime"))
    assert_same_picture(*pictures)
