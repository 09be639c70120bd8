"""Fixtures for the commands' tests."""

from pathlib import Path

import pytest

from benchmarks.scenes import glassware, write_glb


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """The working folder, with a model, a truncated model and an earlier picture."""
    monkeypatch.chdir(tmp_path)
    Path("cut.glb").write_bytes(write_glb(glassware(12), Path("model.glb")).read_bytes()[:-100])
    Path("old.png").write_bytes(b"old")
    return tmp_path
