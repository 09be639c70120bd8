"""A live Renderer outlasts misuse, and calls that are cut short."""

import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import numpy as np
import pytest

import pellucid
from pellucid import Material, Mesh, Renderer, Scene, SceneError, SettingsError, placement, shapes
from pellucid.rendering.packing import world

QUICK = {"size": (24, 16), "quality": "realtime", "threads": 1, "env": 0.2}
RED, GREEN = Material.emitter((1, 0, 0)), Material.emitter((0, 1, 0))


def two_boxes(scale=1):
    scene = Scene()
    scene.add(shapes.box(), RED, placement((-scale, 0, 0), scale=scale))
    scene.add(shapes.box(), GREEN, placement((scale, 0, 0), scale=scale))
    return scene


def test_calls_from_two_threads_take_turns():
    live, sizes = Renderer(two_boxes(), **QUICK), [(20, 20), (120, 120)] * 20
    alone = {size: live.render(size=size).color for size in sizes[:2]}
    with ThreadPoolExecutor(2) as threads:
        for size, frame in zip(sizes, threads.map(lambda size: live.render(size=size), sizes), strict=True):
            np.testing.assert_array_equal(frame.color, alone[size])


def test_a_frame_shows_one_state_of_a_scene_that_another_thread_edits():
    scene, meshes = two_boxes(), [shapes.box(), Mesh.joined([shapes.sphere(0.4, 8), shapes.plane()])]
    live, done, usual = Renderer(scene, **QUICK), Event(), sys.getswitchinterval()
    expected = []
    for scene.objects[0].mesh in meshes:
        expected.append(live.render().color)

    def edit():
        while not done.is_set():
            for scene.objects[0].mesh in meshes:
                pass

    with ThreadPoolExecutor(1) as thread:
        editing = thread.submit(edit)
        sys.setswitchinterval(1e-5)
        try:
            frames = [live.render().color for _ in range(20)]
        finally:
            done.set()
            sys.setswitchinterval(usual)
    editing.result()
    assert all(any(np.allclose(frame, each) for each in expected) for frame in frames)


def test_edits_during_a_frame_wait_for_the_next():
    scene = two_boxes()
    live = Renderer(scene, passes="id", **QUICK)
    before = live.render()

    def edit(*_):
        del scene.objects[1:]
        scene.objects[0].name, scene.objects[0].material = "edited", GREEN
        live.camera()

    during, after = live.render(progress=edit), live.render()
    np.testing.assert_array_equal(during.color, before.color)
    assert (during.names, after.names) == (("", "box", "box"), ("", "edited"))


def test_a_scene_that_has_not_changed_is_not_packed_again(monkeypatch):
    live = Renderer(two_boxes(), **QUICK)
    before = live.render().color
    monkeypatch.delattr(world.PackedWorld, "follow")
    np.testing.assert_array_equal(live.render().color, before)


def test_progress_cannot_start_a_frame_within_a_frame():
    live = Renderer(two_boxes(), **QUICK)
    with pytest.raises(SettingsError, match="progress must not render"):
        live.render(progress=lambda *_: live.render(size=(2, 2)))
    live.render(progress=lambda *_: live.camera())


def test_progress_is_a_default_like_any_other_keyword():
    usual, special = [], []
    live = Renderer(two_boxes(), progress=lambda *report: usual.append(report), **QUICK)
    usual.clear()
    live.render(progress=lambda *report: special.append(report))
    assert special and not usual
    live.render()
    assert usual[-1] == ("Rendering", 1)
    with pytest.raises(SettingsError, match="progress must be a function"):
        live.render(progress=True)


def test_an_interrupted_update_is_made_good(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    scene = two_boxes()
    live = Renderer(scene, **QUICK)
    scene.objects[0].transform = placement((-1, 0.2, 0))
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(world, "Parts", interrupt)
        live.render()
    np.testing.assert_allclose(live.render().color, pellucid.render(scene, camera=live.camera(), **QUICK).color)


def test_a_scene_that_starts_empty_is_framed_and_staged_once_it_is_filled():
    scene, settings = Scene(), QUICK | {"stage": "floor"}
    live = Renderer(scene, **settings)
    live.render()
    scene.include(two_boxes(scale=50))
    frame, fresh = live.render(), pellucid.render(scene, **settings)
    np.testing.assert_array_equal(frame.camera.transform, fresh.camera.transform)
    assert frame.color.mean() == pytest.approx(fresh.color.mean(), rel=0.01)


def test_the_new_slots_of_a_mesh_get_the_first_material():
    scene = two_boxes()
    live = Renderer(scene, **QUICK)
    before = live.render().color
    scene.objects[0].mesh = Mesh.joined([shapes.box(0.1, 0.1, 0.1), shapes.box()])
    assert scene.objects[0].materials == (RED, RED)
    np.testing.assert_allclose(live.render().color, before)
    with pytest.raises(SceneError, match="needs a Mesh"):
        scene.objects[0].mesh = "box"


@pytest.mark.parametrize("name", ["objects", "lights", "cameras"])
def test_a_stranger_in_a_list_is_named(name, tmp_path):
    scene = two_boxes()
    live = Renderer(scene, **QUICK)
    getattr(scene, name).append(shapes.box())
    for call in (
        live.render,
        live.camera,
        lambda: Renderer(scene),
        lambda: pellucid.render_clip(scene, tmp_path / "##.png"),
    ):
        with pytest.raises(SceneError, match=f"scene.{name} must hold only .* not a Mesh"):
            call()


def test_a_large_mesh_with_a_large_scale_is_refused_until_it_is_mended():
    scene = two_boxes()
    scene.objects[0].mesh = shapes.box(1e17, 1e17, 1e17)
    live, usual = Renderer(scene, camera=pellucid.Camera(), **QUICK), scene.objects[0].transform
    before = live.render().color
    scene.objects[0].transform = placement(scale=1e17)
    for call in live.render, lambda: Renderer(scene, camera=pellucid.Camera()):
        with pytest.raises(SceneError, match="'box' is too large"):
            call()
    scene.objects[0].transform = usual
    np.testing.assert_array_equal(live.render().color, before)


def test_one_number_is_no_list_of_cameras():
    with pytest.raises(SettingsError, match="cameras must be"):
        Renderer(two_boxes(), **QUICK).render_views(np.array(1.0))


def test_a_transposed_transform_is_refused_wherever_it_is_given():
    scene, transposed = two_boxes(), placement((1, 2, 3), 20).T
    live = Renderer(scene, **QUICK)
    coming = pellucid.NextFrame(transforms={scene.objects[0]: transposed})
    for call in (
        lambda: scene.add(shapes.box(), RED, transposed),
        lambda: scene.include(Scene(), transposed),
        lambda: pellucid.Camera(transposed),
        lambda: live.render_views(np.array([np.eye(4), transposed])),
        lambda: live.render(passes="motion", next_frame=coming),
    ):
        with pytest.raises(SceneError, match="transpose it"):
            call()


def test_an_error_that_quotes_an_array_is_one_line():
    with pytest.raises(SettingsError, match=r"\Aenv must be [^\n]*\Z"):
        pellucid.Settings(env=np.ones((4, 8, 3)))
