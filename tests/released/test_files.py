"""What users stored with release 0.1.0 opens whole, and resumes.

In `data`, that release rendered `job.toml` into `set`, and was interrupted after two of four frames. `info.json` is its
account of `table.toml`, and `whole-transforms.json` is from a run that it finished. Never make these files again.
Lighting may change between releases, so colours are not compared.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import pellucid
from pellucid.batch import run
from pellucid.cli import main
from tests.batch.jobs import LOCAL, contents, records, stamps

pytestmark = pytest.mark.filterwarnings("error::pellucid.Notice")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(Path(__file__).with_name("data"), tmp_path / "data"))


def assert_holds(new, old):
    """`new` has all that `old` has, to rounding. It may have more keys."""
    if isinstance(old, dict):
        for key, value in old.items():
            assert_holds(new[key], value)
    elif isinstance(old, list):
        for each, value in zip(new, old, strict=True):
            assert_holds(each, value)
    else:
        assert new == (pytest.approx(old, abs=1e-6) if isinstance(old, float) else old)


def read_json(path):
    return json.loads(Path(path).read_text())


def test_the_scene_file_opens_whole(capsys):
    assert main(["info", "table.toml", "--json"]) == 0
    assert_holds(json.loads(capsys.readouterr().out), read_json("info.json"))
    assert pellucid.load("table.toml").settings == {"exposure": 0.5}


def test_the_data_set_resumes_with_the_cameras_that_the_release_would_have_drawn():
    files, untouched, manifest = contents("set"), stamps("set"), Path("set/manifest.jsonl").read_bytes()
    summary = run("job.toml", **LOCAL)
    assert (summary.kept, summary.rendered, summary.failures) == (2, 2, [])
    assert files.items() <= contents("set").items() and untouched.items() <= stamps("set").items()
    assert Path("set/manifest.jsonl").read_bytes().startswith(manifest)
    assert_holds(read_json("set/table/transforms.json"), read_json("whole-transforms.json"))


def test_the_data_set_resumes_with_the_exposure_that_it_began_with():
    run("job.toml", **LOCAL)
    assert [each["settings"]["metering"] for each in records("set")[2:]] == ["lights", "lights"]


def test_a_frame_that_is_made_again_has_the_same_draws_and_labels():
    old_record, old = records("set")[1], dict(np.load("set/table/000001.npz"))
    Path("set/table/000001.npz").unlink()
    assert run("job.toml", **LOCAL).kept == 1
    new_record, new = records("set")[2], dict(np.load("set/table/000001.npz"))
    del old_record["views"][0]["files"]  # Their sizes depend on the colours.
    assert_holds(new_record, old_record)
    assert all((new[name].shape, new[name].dtype) == (each.shape, each.dtype) for name, each in old.items())
    np.testing.assert_array_equal(new["names"], old["names"])
    np.testing.assert_array_equal(new["id"], old["id"])
    np.testing.assert_allclose(new["depth"], old["depth"], rtol=1e-4)
