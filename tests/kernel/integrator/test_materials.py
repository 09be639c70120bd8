"""Every material keeps its energy, and none gives a pixel that is not a number."""

from dataclasses import fields, replace

import numpy as np
import pytest

from pellucid import Camera, Material, Mesh, Object, PointLight, Scene, SunLight, Texture, placement, shapes
from tests.kernel.integrator.measuring import CUT_OFF, ROUNDING, assert_agree, assert_mean, by_seed
from tests.kernel.integrator.props import GLASS, GLOW, MIRROR, add_sheet, add_slab, bench, ground, still_life

TABULATED = 0.01  # Rough lobes are rescaled by interpolated tables of their albedo.

WHITE = {
    "matte": Material.matte(1),
    "smooth plastic": Material(base_color=1, roughness=0),
    "rough plastic": Material(base_color=1, roughness=0.6),
    "satin metal": Material.mirror(roughness=0.25),
    "rough metal": Material.mirror(roughness=1),
    "half metal": Material(base_color=1, metallic=0.5, roughness=0.4),
    "brushed metal": Material.mirror(roughness=0.3, anisotropy=0.8, anisotropy_rotation=30),
    "smooth coat": Material.matte(1, clearcoat=1),
    "rough coat": Material.mirror(roughness=0.5, clearcoat=1, clearcoat_roughness=0.5),
    "sheen": Material.matte(1, sheen_color=1, sheen_roughness=0.5),
    "iridescent metal": Material.mirror(roughness=0.3, iridescence=1),
    "soap bubble": Material.glass(solid=False, iridescence=1),
    "frosted glass": Material.glass(roughness=0.3),
    "rough glass": Material.glass(roughness=1),
    "rough thin glass": Material.glass(roughness=0.5, solid=False),
    "milky thin glass": Material.glass(transmission=0.5, solid=False),
    "coated glass": Material.glass(clearcoat=1),
    "diamond": Material.preset("diamond"),
    "blended": Material.matte(1, alpha=0.5, alpha_mode="blend"),
    "unlit": Material(base_color=1, unlit=True),
}


def ball(material, mesh=None):
    scene = bench(None, width=1.6)
    scene.add(mesh or shapes.sphere(1, 48), material)
    return scene


@pytest.mark.parametrize("name", WHITE)
def test_a_white_material_vanishes_under_a_uniform_sky(renderer, preset, name):
    assert_mean(renderer(ball(WHITE[name]), env=1, **preset), 1, TABULATED, noise=0.005)


@pytest.mark.parametrize("name", ["rough plastic", "rough metal", "brushed metal", "rough coat", "rough glass"])
def test_a_white_material_vanishes_in_a_glowing_room(renderer, unbiased, name):
    """Light samples and scattered rays share this light between them, as they do not the uniform sky's."""
    scene = ball(WHITE[name])
    scene.add(shapes.box(12, 12, 12), GLOW)
    assert_mean(renderer(scene, **unbiased), 1, TABULATED, noise=0.01)


@pytest.mark.parametrize("follow", ["all", "first", "refracted"])
def test_clear_glass_and_mirrors_vanish_in_every_pixel(picture, follow):
    scene = still_life(lit=False)
    for each, material in zip(scene.objects, [MIRROR, GLASS, Material.glass(ior=2.4), GLASS, MIRROR], strict=True):
        each.material = material
    color = picture(scene, env=1, size=(48, 48), quality="realtime", follow=follow)
    np.testing.assert_allclose(color, 1, atol=CUT_OFF)


@pytest.mark.parametrize("material", [GLASS, MIRROR, WHITE["matte"]], ids=["glass", "mirror", "matte"])
def test_rays_that_shading_normals_send_astray_are_not_dropped(renderer, preset, material):
    box = shapes.box(1.2, 1.2, 1.2)
    scene = ball(material, replace(box, normals=box.positions / np.linalg.norm(box.positions, axis=1)[:, None]))
    scene.objects[0].transform = placement(rotation=(30, 40, 0))
    assert_mean(renderer(scene, env=1, **preset), 1)


@pytest.mark.parametrize("solid", [True, False])
def test_rough_glass_of_index_one_is_invisible(picture, preset, solid):
    scene = bench(None, width=1)
    add_sheet(scene, -5, GLOW, x=4)
    bare = picture(scene, **preset)
    add_slab(scene, 0.2, -0.2, Material.glass(ior=1, roughness=0.7, solid=solid), turn=30)
    np.testing.assert_allclose(picture(scene, **preset), bare, atol=ROUNDING)


@pytest.mark.parametrize("roughness", [0.2, 0.35])
def test_a_metals_highlight_has_the_peak_of_ggx(renderer, preset, roughness):
    scene = ground(1, [SunLight()])
    scene.objects[0].material = Material.mirror(roughness=roughness)
    alpha = roughness**2
    lost_at_most = 2 * alpha**2  # Head-on, to facets that send light below the horizon or into shadow.
    measured = by_seed(renderer(scene, **preset))
    assert_agree(measured, 1 / (4 * np.pi * alpha**2), lost_at_most + TABULATED)


def random_material(rng):
    """Each number is at an end of its range, or next to one, as often as it is in between."""
    values = {"solid": rng.random() < 0.6, "double_sided": rng.random() < 0.7}
    values["alpha_mode"] = str(rng.choice(["opaque", "opaque", "mask", "blend"]))
    for each in fields(Material):
        if "range" in each.metadata and rng.random() < 0.7:
            low, high = np.clip(each.metadata["range"], -1e3, 1e3)
            share = rng.choice([0, 1e-6, 1, *rng.random(3)], np.shape(each.default))
            values[each.name] = (low + (min(high, low + 2) if rng.random() < 0.8 else high) * share).clip(low, high)
        elif each.name.endswith("_texture") and rng.random() < 0.15:
            values[each.name] = Texture(rng.choice([0, 128, 255], (3, 5, 4)).astype(np.uint8))
    return Material(**values)


def assert_sane(color):
    assert np.isfinite(color).all()
    assert color.min() >= 0


def random_balls(seed):
    rng = np.random.default_rng(seed)
    scene = Scene(lights=[PointLight(position=(0, 0, 2), radius=0.1 * (seed % 2))], cameras=bench(width=6).cameras)
    for place in np.ndindex(6, 6):
        scene.add(shapes.sphere(0.55, 8), random_material(rng), placement((*np.subtract(place, 2.5), 0)))
    return scene


@pytest.mark.filterwarnings("ignore::pellucid.Notice")
@pytest.mark.parametrize("seed", range(2))
def test_random_materials_give_finite_pixels(picture, preset, seed):
    assert_sane(picture(random_balls(seed), env=0.5, size=(32, 32), **preset))


DEGENERATE = {
    "a point": Mesh(np.zeros((3, 3)), [(0, 1, 2)]),
    "a line": Mesh([(-1, 0, 0), (0, 0, 0), (1, 0, 0)], [(0, 1, 2), (0, 0, 1)]),
    "a sliver": Mesh([(-1, 0, 0), (1, 0, 0), (0, 1e-20, 0)], [(0, 1, 2)]),
    "one face many times": Mesh([(-1, -1, 0), (1, -1, 0), (0, 1, 0)], [(0, 1, 2), (0, 2, 1)] * 40),
    "no normals": replace(shapes.box(), normals=np.zeros((24, 3)), uvs=np.zeros((24, 2))),
    "wild normals": replace(shapes.box(), normals=np.random.default_rng(0).normal(size=(24, 3))),
}


@pytest.mark.parametrize("name", DEGENERATE)
def test_degenerate_meshes_give_finite_pixels(picture, name):
    scene = Scene(lights=[PointLight(position=(0, 0, 0))], cameras=[Camera.look_at((0, 1, 6), (0, 0, 0))])
    materials = [GLASS, WHITE["brushed metal"], WHITE["rough glass"], GLOW, WHITE["matte"]]
    for x, material in enumerate(materials, -2):
        for scale in 1, (1, 1, 0), 0:
            scene.objects.append(Object(DEGENERATE[name], material, placement((x, 0, 0), scale=scale)))
    for quality in "realtime", "reference":
        color = picture(scene, env=0.5, quality=quality, samples=4)
        assert_sane(color)
        assert color.mean() > 0


@pytest.mark.filterwarnings("ignore::pellucid.Notice")
@pytest.mark.parametrize("quality", ["realtime", "reference"])
@pytest.mark.parametrize("seed", range(6))
def test_no_sample_of_a_random_material_is_thrown_away(picture, quality, seed):
    """The film turns a sample that is not a number black. Here everything glows, so no other sample is black."""
    scene = random_balls(seed)
    for each in scene.objects:
        each.material = replace(each.material, emission=1, emission_texture=None, alpha_mode="opaque", dispersion=0)
    assert picture(scene, env=0.5, size=(96, 96), quality=quality, samples=1).min() > 0


@pytest.mark.parametrize("name", DEGENERATE)
@pytest.mark.parametrize("material", ["matte", "rough glass", "diamond"])
def test_white_degenerate_meshes_vanish_under_a_uniform_sky(renderer, name, material):
    scene = bench(None, width=2)
    scene.objects.append(Object(DEGENERATE[name], WHITE[material], placement(rotation=(20, 30, 0))))
    assert_mean(renderer(scene, env=1, quality="reference", samples=16), 1)
