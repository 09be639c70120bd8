"""Reruns, failures and kills."""

import json
import os
import signal
import subprocess
import sys
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import psutil
import pytest
from PIL import Image

from pellucid import Notice, OutputError, load_job
from pellucid.batch import run
from pellucid.batch.tasks import work
from pellucid.batch.workers import LocalWorkers
from pellucid.cli import main
from tests.batch.jobs import SCENE, contents, records, stamps, write_job
from tests.processes import PATIENCE, started, wait_until
from tests.rendering.test_clips import write_slider

LOCAL = {"device": "cpu", "workers": 1}
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX limits and signals")

LIMITED_JOB = """
import resource, sys
from pellucid.cli import main

resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv[1]),) * 2)
sys.exit(main(["batch", "job.toml", "--device=cpu", "--workers=1"]))
"""
# Between two reports a job takes in at most half of its missing frames, so both deaths come before its end.
DOOMED_JOB = """
import os, sys, psutil
from pellucid.batch import run

victims, shares = [int(sys.argv[2]), os.getpid()], {0}

def kill_one_for_each_gain(activity, share):
    if share not in shares:
        shares.add(share)
        psutil.Process(victims.pop(0)).kill()

run("job.toml", device="cpu", scheduler=sys.argv[1], progress=kill_one_for_each_gain)
"""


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
    outcomes = [work(task, 1) for task in handed_out]
    assert outcomes and not any(each.records or each.failure for each in outcomes)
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


def test_a_bad_scene_is_named_and_spares_the_others(capsys):
    Path("bad.toml").write_text("objects = [")
    write_job(scenes=["bad.toml", "absent.glb", "table.toml"])
    command = ["batch", "job.toml", "--device", "cpu", "--workers", "1"]
    assert main(command) == 1
    said, before = capsys.readouterr().err, stamps()
    assert "3 of 9 frames" in said and "scene 'bad'" in said and "not valid TOML" in said and "scene 'absent'" in said
    Path("bad.toml").write_text(SCENE)
    main(command)
    assert "6 of 9 frames: 3 rendered" in capsys.readouterr().err and before.items() <= stamps().items()


@posix_only
def test_a_full_disk_loses_no_finished_frame():
    def run_with_room_for(size):
        # With no -B, Python would leave bytecode files that are cut short, and later imports would fail.
        command = [sys.executable, "-B", "-c", LIMITED_JOB, str(size)]
        done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
        assert done.returncode == 1 and "File too large" in done.stderr and "Traceback" not in done.stderr
        return done.stderr

    run(write_job("frames = 30"), output="undisturbed", **LOCAL)
    assert "out': File too large" in run_with_room_for(12_000)  # The manifest outgrows it.
    before = stamps()
    assert 0 < len(before) < 30
    assert ".npz': File too large" in run_with_room_for(1000)  # No frame fits.
    assert run("job.toml", **LOCAL).kept == len(before)
    assert contents() == contents("undisturbed") and before.items() <= stamps().items()


def local_workers(process):
    return [each for each in psutil.Process(process.pid).children() if "spawn_main" in " ".join(each.cmdline())]


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@posix_only
@pytest.mark.parametrize("ending", ["SIGKILL", "SIGINT"])
def test_a_killed_worker_is_replaced_and_none_outlives_the_job(ending):
    write_job("frames = 100000")
    with started("pellucid", "batch job.toml --device cpu --workers 1", stderr=subprocess.PIPE) as job:
        wait_until(records)
        local_workers(job)[0].kill()
        count = len(records())
        wait_until(lambda: len(records()) > count + 256)  # More than the task that it may have just handed in.
        (worker,) = local_workers(job)
        job.send_signal(getattr(signal, ending))
        wait_until(lambda: has_ended(worker))
        assert b"Traceback" not in job.stderr.read()
    assert [each["frame"] for each in records()] == list(range(len(records())))


def die_while_sending(pipe, gpu, threads):
    pipe.recv()
    os.write(pipe.fileno(), (1000).to_bytes(4) + b"not as long as it says")
    os._exit(9)


@posix_only
def test_a_worker_that_dies_in_the_middle_of_its_result_is_given_up(monkeypatch):
    monkeypatch.setattr("pellucid.batch.workers._serve", die_while_sending)
    summary = run(write_job(), **LOCAL)
    assert summary.failures == ["scene 'table': its worker was lost twice at frame 0 (it ended with status 9)"]


def test_a_cluster_survives_a_killed_worker_and_a_killed_job():
    distributed = pytest.importorskip("distributed")
    run(write_job("frames = 40"), output="undisturbed", **LOCAL)
    with ExitStack() as processes:

        def start(module, arguments):
            return processes.enter_context(started(module, arguments))

        quiet = "--host 127.0.0.1 --no-dashboard --dashboard-address 127.0.0.1:0 --scheduler-file dask.json"
        start("dask", f"scheduler --port 0 {quiet}")
        wait_until(lambda: Path("dask.json").exists() and Path("dask.json").read_text().endswith("}"))
        address = json.loads(Path("dask.json").read_text())["address"]
        workers = [start("dask", f"worker --nthreads 1 --no-nanny --local-directory . {quiet}") for _ in range(2)]
        with distributed.Client(address, timeout=PATIENCE) as client:
            client.wait_for_workers(2, PATIENCE)
            subprocess.run([sys.executable, "-c", DOOMED_JOB, address, str(workers[0].pid)], timeout=PATIENCE)
            workers[0].wait(PATIENCE)
            client.submit(int).result(PATIENCE)  # The other worker has then ended the task that it was on.
        before = stamps()
        summary = run("job.toml", device="cpu", scheduler=address)
    assert summary.kept == len(before) > 0 and summary.rendered > 0 and not summary.failures
    assert contents() == contents("undisturbed") and records() == records("undisturbed")
    assert before.items() <= stamps().items()
