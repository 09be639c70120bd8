"""Ceilings on the error in the worst region of a default picture. A good mean would hide blotches and leaks."""

import numpy as np
import pytest

import pellucid
from pellucid import Camera, Environment, Material, Mesh, PointLight, Scene, SunLight, Texture, placement, shapes
from tests.kernel.integrator.formulas import reflectance, through, through_pane
from tests.kernel.integrator.props import GLASS, GLOW, add_sheet, add_slab, bench, ground, skylit_room

SIDE = 96
CENTRES = (np.arange(SIDE) + 0.5) / SIDE - 0.5


@pytest.fixture
def default(device):
    usual = {"device": device, "size": (SIDE, SIDE), "env": 0}
    return lambda scene, **settings: pellucid.Renderer(scene, **usual | settings)


def worst_block(one, other, side=6):
    """In display units."""
    error = np.clip(one, 0, 1) ** (1 / 2.2) - np.clip(other, 0, 1) ** (1 / 2.2)
    return abs(error.reshape(len(error) // side, side, -1, side, 3).mean(axis=(1, 3))).max()


def glazed_room(pane):
    """A room with a skylight, which may be left open."""
    scene = skylit_room(SunLight(direction=(0.4, -1, -0.3), intensity=8), opening=0.8)
    if pane:
        scene.add(shapes.box(1, 0.005, 2.2), pane, placement((0, 1.15, 0)))
    scene.cameras.append(Camera.look_at((-0.6, 0, 0.9), (0.4, -0.6, -1), fov=60))
    return scene


def test_a_sunlit_room_has_no_blotches(default):
    expected = default(glazed_room(GLASS)).render(quality="reference", samples=192).color
    assert worst_block(default(glazed_room(GLASS)).render().color, expected) < 0.025


def test_a_window_adds_no_noise_to_a_room(default):
    def noise(pane):
        one, other = (default(glazed_room(pane), samples=8, denoise=False).render(seed=x).color for x in (0, 1))
        return (one - other).std() / one.mean()

    assert noise(GLASS) < 1.4 * noise(None)


def test_a_contact_shadow_keeps_its_depth(default):
    scene, radius = ground(0.7, view=1, height=1), 0.03
    scene.add(shapes.sphere(radius), Material.matte(0), placement((0, radius, 0)))
    away = np.hypot(CENTRES, CENTRES[:, None])
    ring = (away > 1.3 * radius) & (away < 2 * radius)
    hidden = 1 - default(scene, env=1).render().color[ring].mean() / 0.7
    assert hidden == pytest.approx((radius**3 / np.hypot(radius, away[ring]) ** 3).mean(), rel=0.15)


def test_no_light_crosses_a_wall(default):
    scene = Scene(lights=[PointLight(position=(0.5, 0.3, 0))])
    scene.add(shapes.box(2, 2, 2), Material.matte(0.8))
    scene.add(shapes.box(0.02, 3, 3), Material.matte(0.8))
    found = default(scene, camera=Camera(placement((0, 0.9, 0), (-90, 0, 0)), ortho_height=1.9)).render().color
    assert found[:, CENTRES < -0.03].max() < 0.01 * found[:, CENTRES > 0.03].mean()


def test_open_ground_is_one_tone_under_soft_boxes(default):
    pixels = np.full((64, 128, 3), 0.1)
    pixels[10:14, 20:26], pixels[20:23, 90:93] = 60, 300
    found = default(ground(0.6, view=1), env=Environment(pixels)).render().color
    assert abs(found / found.mean() - 1).max() < 0.04


def test_a_cut_out_casts_its_own_pattern_however_small_it_is(default):
    is_open = (np.arange(12) + np.arange(12)[:, None]) % 2 == 0
    texels = np.zeros((12, 12, 4), np.uint8)
    texels[~is_open, 3] = 255
    scene = ground(0.01, [PointLight(position=(0, 2, 0))], view=1)
    mask = Material.matte(0, alpha_mode="mask", base_color_texture=Texture(texels, nearest=True))
    scene.add(shapes.plane(0.005, 0.005), mask, placement((0, 1.99, 0)))
    squares = default(scene).render().color[4::8, 4::8, 0] / (0.01 / np.pi / 4)
    assert squares[is_open].min() > 0.8
    assert squares[~is_open].max() < 0.02


def tables(*depths):
    scene = Scene(lights=[SunLight(direction=(-0.8, -1, 0.2), intensity=3)])
    for z in depths:
        scene.add(shapes.plane(2, 2), Material.matte(0.4), placement((0, 0, z)))
        scene.add(shapes.sphere(0.2), GLASS, placement((0, 0.2, z)))
    return scene


def over_table(z=0.0):
    return Camera.look_at((-0.4, 1.3, z + 0.6), (-0.15, 0, z), fov=35)


def test_a_caustic_does_not_depend_on_glass_out_of_view(default):
    crowded = tables(0)
    crowded.add(shapes.sphere(80), GLASS, placement((0, -100, 300)))
    alone, beside = (default(scene, camera=over_table()).render().color for scene in (tables(0), crowded))
    assert worst_block(alone, beside) < 0.03


def test_a_caustic_does_not_depend_on_other_cameras(default):
    renderer = default(tables(0, 250))
    together = renderer.render_views([over_table(250), over_table()]).color
    assert worst_block(together[1], renderer.render(camera=over_table()).color) < 0.03


def test_free_rays_find_the_caustic_that_the_camera_does(default):
    renderer = default(tables(0), camera=over_table())
    frame, eye = renderer.render(passes=["id", "position"]), over_table().transform[:3, 3]
    on_table = frame.passes["id"] == 1
    pixels, rays = frame.color[on_table], renderer.trace_rays(eye, frame.passes["position"][on_table] - eye).color
    in_caustic = pixels[:, 0] > 2 * np.median(pixels)
    assert rays[in_caustic].mean() == pytest.approx(pixels[in_caustic].mean(), rel=0.1)


def test_photons_are_all_kept_when_they_spread_over_many_cells(default):
    """In a closed sphere, a lamp at the centre gives the radiance a I / (π r² (1 - a)) everywhere."""
    scene = Scene(lights=[PointLight(position=(0, 0, 0))], cameras=[Camera.look_at((0, 0, 0.5), (0, 0, 1), fov=50)])
    scene.add(shapes.sphere(2, 64), Material.matte(0.5))
    scene.add(shapes.sphere(0.1), GLASS)
    found = default(scene, size=(800, 600), quality="reference", samples=1).render().color
    assert found.mean(dtype=float) == pytest.approx(1 / (4 * np.pi), rel=0.03)


def test_a_long_rod_carries_light_by_total_reflection(default):
    scene, angle = Scene(), np.radians(40)
    scene.add(shapes.box(0.02, 0.02, 3), GLASS, placement((0, 0, -1.5)))
    scene.add(shapes.box(0.2, 0.2, 0.01), GLOW, placement((0, 0, -3.006)))
    camera = Camera.look_at((0, np.sin(angle), np.cos(angle)), (0, 0, 0), ortho_height=0.005)
    found = default(scene, camera=camera, size=(8, 8)).render().color
    assert found == pytest.approx(through_pane(reflectance(1.5, 40)), abs=0.03)


def test_thin_panes_stay_in_a_very_large_mesh(default):
    pane, scene = shapes.box(1, 1, 0.003), bench()
    positions = np.concatenate([pane.positions, pane.positions + np.array([0, 1000, 0])])
    scene.add(Mesh(positions, np.concatenate([pane.triangles, pane.triangles + len(pane.positions)])), GLASS)
    assert default(scene, size=(8, 8)).render().color == pytest.approx(through(1.5), abs=0.02)


@pytest.mark.parametrize("quality", ["standard", "reference"])
def test_dispersion_leaves_a_pane_as_see_through_as_it_was(default, quality):
    def alpha(material):
        scene = bench(backdrop=None)
        add_slab(scene, 0, -0.3, material, turn=30)
        return default(scene, size=(8, 8), env=1, transparent=True, quality=quality, samples=64).render().alpha

    assert alpha(Material.glass(abbe=20)) == pytest.approx(alpha(GLASS), abs=0.02)


def test_crown_glass_puts_no_coloured_specks_in_a_grey_scene(default):
    scene = Scene(cameras=[Camera.look_at((0, 0.3, 1.5), (0, 0, 0), fov=25)])
    scene.add(shapes.sphere(0.25), Material.preset("crown glass"))
    add_sheet(scene, -1, Material.matte(0.5))
    shown = default(scene, env="studio").render().to_srgb().astype(float)
    green_or_magenta = shown[..., 1] - (shown[..., 0] + shown[..., 2]) / 2
    assert abs(green_or_magenta).max() < 12
