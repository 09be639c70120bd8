"""The benchmark's method. Nothing here depends on how fast the machine is."""

import json
import subprocess
import sys
from ctypes.util import find_library
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

import pellucid
from benchmarks import stages
from benchmarks.__main__ import main
from benchmarks.method import Point, climb, psnr, seconds_to
from benchmarks.scenes import glassware, write_glb
from pellucid.scene.staging.stage import stage_objects

GREY = np.full((2, 2, 3), 0.5**2.2)


class Converging:
    """Its error falls as the root of its samples, from 20 dB, and each sample takes a second."""

    def render(self, samples, denoise, seed):
        return np.full((2, 2, 3), (0.5 + 0.1 / samples**0.5) ** 2.2), float(samples)


def test_psnr_clips_and_encodes():
    assert psnr(GREY * 100, GREY) == pytest.approx(20 * np.log10(2))


def test_time_is_interpolated_in_log_time():
    points = list(climb(Converging(), GREY, denoise=False, goal=35, cap=1000))
    assert points[-1].samples == 36
    assert seconds_to(30, points) == pytest.approx(10)


def test_the_cap_stops_the_climb():
    assert list(climb(Converging(), GREY, denoise=False, goal=35, cap=20))[-1].seconds == 16


def test_time_is_never_extrapolated():
    points = [Point(1, 2.0, 31), Point(4, 8.0, 34)]
    assert (seconds_to(30, points), seconds_to(35, points)) == (2.0, None)


def test_a_run_needs_no_files(tmp_path):
    options = "--renderers pellucid --measure raw realtime --size 32x18 --reference-samples 64 --goals 15 --threads 1"
    assert main([*options.split(), "--output", str(tmp_path)]) == 0
    (record,) = json.loads((tmp_path / "results.json").read_text())
    assert record["curves"][0]["points"][-1]["psnr"] >= 15
    assert record["costs"]["Realtime rays, million a second"] > 0
    assert "| Seconds to reach | 15 dB |" in (tmp_path / "table.md").read_text(encoding="utf-8")


def test_the_reference_beside_a_scene_is_the_one_that_counts(tmp_path):
    scene = write_glb(glassware(12), tmp_path / "glass.glb")
    np.save(tmp_path / "glass-8x4.npy", np.zeros((4, 8, 3)))
    options = "--renderers pellucid --measure raw --size 8x4 --goals 0 --threads 1"
    assert main([str(scene), *options.split(), "--output", str(tmp_path)]) == 0
    (record,) = json.loads((tmp_path / "results.json").read_text())
    assert record["curves"][0]["points"][0]["psnr"] < 10


@pytest.mark.skipif(not (find_spec("mitsuba") and find_library("LLVM-19")), reason="needs the bench extra and LLVM 19")
def test_mitsuba_races_with_and_without_its_denoiser(tmp_path):
    scene = write_glb(glassware(12), tmp_path / "glass.glb")
    options = "--renderers mitsuba --measure raw denoised --size 64x36 --reference-samples 64 --goals 0 --threads 1"
    command = [sys.executable, "-m", "benchmarks", scene, *options.split(), "--output", tmp_path]
    subprocess.run(command, check=True, cwd=Path(__file__).parents[2])
    (record,) = json.loads((tmp_path / "results.json").read_text())
    raw, denoised = (curve["points"][0]["psnr"] for curve in record["curves"])
    assert denoised > raw + 1


def test_a_peer_is_given_the_same_stage(tmp_path):
    scene = pellucid.Scene([pellucid.Object(pellucid.shapes.sphere(), pellucid.Material.glass())])
    renderer = pellucid.Renderer(scene, stage="mirrors", size=(48, 27), quality="realtime", passes="albedo,depth")
    exported = write_glb(pellucid.Scene(scene.objects + stage_objects(scene, "mirrors")), tmp_path / "staged.glb")
    ours = renderer.render()
    theirs = pellucid.render(
        pellucid.load(exported), camera=ours.camera, size=(48, 27), quality="realtime", passes="albedo,depth"
    )
    for name, values in ours.passes.items():
        assert np.isclose(theirs.passes[name], values, rtol=1e-3).mean() > 0.99


def test_every_stage_and_way_in_is_timed(tmp_path):
    scene = pellucid.Scene([pellucid.Object(pellucid.shapes.box(), pellucid.Material.matte(0.5))])
    stages.main([str(write_glb(scene, tmp_path / "box.glb")), "--size", "16x16", "--json", str(tmp_path / "a.json")])
    figures = json.loads((tmp_path / "a.json").read_text())
    assert {"Tone mapping, ms", "Saving .exr, ms", "The command, ms"} <= set(figures) and min(figures.values()) > 0
