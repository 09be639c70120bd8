"""Runs that meet a bad job, a bad scene or a full disk."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

import pellucid
from pellucid import OutputError
from pellucid.batch import run
from pellucid.cli import main
from tests.batch.jobs import LOCAL, SCENE, VARIED, contents, posix_only, records, stamps, write_job
from tests.processes import PATIENCE

LIMITED_JOB = """
import resource, sys
from pellucid.cli import main

resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv[1]),) * 2)
sys.exit(main(["batch", "job.toml", "--device=cpu", "--workers=1"]))
"""


def test_a_bad_scene_is_named_and_spares_the_others(capsys):
    Path("bad.toml").write_text("objects = [")
    write_job(scenes=["bad.toml", "absent.glb", "table.toml"])
    command = ["batch", "job.toml", "--device", "cpu", "--workers", "1"]
    assert main(command) == 1
    said, before = capsys.readouterr().err, stamps()
    assert "3 of 9 frames" in said and "scene 'bad'" in said and "not valid TOML" in said and "scene 'absent'" in said
    Path("bad.toml").write_text(SCENE)
    main(command)
    said = capsys.readouterr().err
    assert "6 of 9 frames: 3 rendered" in said and " s on cpu, 3 kept" in said and before.items() <= stamps().items()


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


@pytest.mark.parametrize(
    ("top", "rest", "cause"),
    [
        ("frams = 3", "", "did you mean 'frames'"),
        ("frames = 0", "", "frames must be a whole number"),
        ('format = "gif"', "", "unknown format"),
        ("previews = 1", "", "true or false"),
        ("", "qualty = 1", "did you mean 'quality'"),
        ("", '[views]\ntype = "orbt"', "did you mean 'orbit'"),
        ("", '[views]\ntype = "path"\neyes = [[0, 0, 1]]', "needs 'targets'"),
        ("", VARIED.replace("[30, 50]", "[30, 500]"), "fov must be"),
        ("", '[[vary]]\nobjects = "*"\nmaterial = { ior = [0, 2] }', r"\[\[vary\]\] number 1: .*ior must be"),
        ("", '[[scenes]]\nfile = "a/Table.glb"', "two scenes are called"),
        ("", '[[scenes]]\nfile = "a.glb"\nname = "../a"', "cannot be a folder's name"),
        ("", '[environment]\nchoices = ["absent.hdr"]', "absent.hdr.*no such file"),
        ("", "[environment]\nchoice = []", "did you mean 'choices'"),
    ],
)
def test_a_bad_job_is_refused_before_anything_is_made(top, rest, cause):
    with pytest.raises(pellucid.PellucidError, match=cause):
        run(write_job(top, rest))
    assert not Path("out").exists()


def test_a_job_of_another_version_is_refused():
    Path("job.toml").write_text("version = 2")
    with pytest.raises(pellucid.SceneError, match="has version 2"):
        pellucid.load_job("job.toml")


@pytest.mark.parametrize("seed", [0, 1])
def test_a_second_run_on_one_folder_is_refused(seed):
    def start_another(activity, fraction):
        with pytest.raises(OutputError, match="another run is writing there"):
            run(replace(pellucid.load_job("job.toml"), seed=seed), **LOCAL)
        attempts.append(fraction)

    attempts = []
    assert run(write_job(), progress=start_another, **LOCAL).rendered == len(records()) == 3
    assert attempts[0] == 0 < attempts[-1]
    assert sorted(each.name for each in Path("out").iterdir()) == ["manifest.jsonl", "table"]
