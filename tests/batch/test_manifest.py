"""Reruns: what is kept, what is made again and what is refused."""

import json
from dataclasses import replace
from pathlib import Path

import pytest
from PIL import Image

from pellucid import Notice, OutputError, load_job
from pellucid.batch import run
from pellucid.batch.tasks import work
from pellucid.batch.workers import LocalWorkers
from tests.batch.jobs import LOCAL, SCENE, contents, records, stamps, write_job
from tests.formats.read.files import write_slider


def test_a_rerun_makes_only_what_is_missing():
    job = write_job('frames = 4\nformat = "png"')
    run(job, **LOCAL)
    whole, before, manifest = contents(), stamps(), Path("out/manifest.jsonl")
    assert "depth_file_path" in json.loads(whole["table/transforms.json"])["frames"][0]
    Path("out/table/000000.depth.png").unlink()
    Path("out/table/000001.png").write_bytes(b"cut")
    manifest.write_bytes(manifest.read_bytes()[:-20])
    summary = run(job, **LOCAL)
    assert (summary.kept, summary.rendered) == (1, 3) and contents() == whole
    assert {path.name[:6] for path, stamp in stamps().items() if stamp == before[path]} == {"000002"}
    assert run(job, **LOCAL).kept == 4


def test_a_task_that_runs_again_leaves_recorded_frames_alone(monkeypatch):
    handed_out, submit = [], LocalWorkers.submit
    monkeypatch.setattr(LocalWorkers, "submit", lambda self, task: handed_out.append(task) or submit(self, task))
    run(write_job("frames = 3"), **LOCAL)
    before = stamps()
    results = [work(task, 1) for task in handed_out]
    assert results and not any(each.records or each.failure for each in results)
    assert len(before) == 3 and stamps() == before


def test_frames_of_different_jobs_are_never_mixed():
    run(write_job("frames = 1"), **LOCAL)
    made, manifest = contents(), Path("out/manifest.jsonl")
    text = manifest.read_text()
    with pytest.raises(OutputError, match="another job, which differs in seed"):
        run(write_job("frames = 1\nseed = 1"), **LOCAL)
    with pytest.raises(OutputError, match="another job, which differs in frames"):
        run(replace(load_job(write_job("frames = 1")), frames=2), **LOCAL)
    Path("table.toml").write_text(SCENE.replace("0.4", "0.5"))
    with pytest.raises(OutputError, match=r"table\.toml.* has changed"):
        run(write_job("frames = 1"), **LOCAL)
    assert contents() == made and manifest.read_text() == text
    for damaged, cause in (text.replace('"version":1', '"version":2'), "version 2"), (text + "{\n", "line 3"):
        manifest.write_text(damaged)
        with pytest.raises(OutputError, match=cause):
            run("job.toml", **LOCAL)
    manifest.unlink()
    with pytest.raises(OutputError, match="other files in it"):
        run("job.toml", **LOCAL)


@pytest.fixture
def nested(folder):
    """A job whose scene names a panorama, a glTF file with a buffer, and an OBJ file with a textured material."""
    write_slider(folder)
    Path("sky.hdr").write_bytes(b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 2 +X 4\n" + bytes([90, 110, 140, 128]) * 8)
    Path("parts").mkdir()
    Path("parts/a.obj").write_text("mtllib a.mtl\nusemtl a\nv 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nf 1/1 2/1 3/1\n")
    Path("parts/a.mtl").write_text("newmtl a\nmap_Kd a.png\n")
    Image.new("RGB", (1, 1), "red").save("parts/a.png")
    models = 'objects = [{ model = "slider.gltf" }, { model = "parts/a.obj", position = [1, 0, 0] }]'
    Path("table.toml").write_text(f'{models}\nsettings.env = "sky.hdr"')
    return write_job("frames = 2", rest="")


def test_a_change_to_any_side_file_refuses_a_rerun(nested):
    run(nested, **LOCAL)
    side_files = ["parts/a.mtl", "parts/a.obj", "parts/a.png", "sky.hdr", "slider.bin", "slider.gltf"]
    assert list(records()[0]["inputs"]) == [*side_files, "table.toml"]
    for path in map(Path, side_files):
        path.write_bytes((original := path.read_bytes()) + b"\n")
        with pytest.raises(OutputError, match=f"{path.name}' has changed"):
            run(nested, **LOCAL)
        path.write_bytes(original)
    assert run(nested, **LOCAL).kept == 2


def test_a_manifest_need_not_list_inputs():
    run(write_job("frames = 2"), **LOCAL)
    manifest = Path("out/manifest.jsonl")
    manifest.write_text(manifest.read_text().replace('"inputs"', '"unknown"'))
    Path("out/table/000001.npz").unlink()
    summary = run("job.toml", **LOCAL)
    assert (summary.kept, summary.rendered, summary.failures) == (1, 1, [])


def test_a_side_file_that_was_missing_is_a_change_too(nested):
    hidden = Path("parts/a.png").rename("hidden")
    with pytest.warns(Notice, match="missing"):
        run(nested, **LOCAL)
    hidden.rename("parts/a.png")
    Path("out/table/000001.npz").unlink()
    summary = run(nested, **LOCAL)
    assert (summary.kept, summary.rendered) == (1, 0) and "'parts/a.png' has changed" in summary.failures[0]


def test_a_worker_that_outlives_a_run_reads_the_scene_again(nested, monkeypatch):
    monkeypatch.setattr(LocalWorkers, "submit", lambda self, task: self._waiters.submit(work, task, 1))
    run(nested, **LOCAL)
    Image.new("RGB", (1, 1), "blue").save("parts/a.png")
    run(nested, output="other", **LOCAL)
    assert contents()["table/000000.npz"] != contents("other")["table/000000.npz"]
