"""Processes that share a kernel cache, whatever state it is in."""

import os
import shutil
import subprocess
import sys

import pytest

from pellucid.backends.cache import folder
from tests.kernel.integrator.formulas import through

SCRIPT = """
import pellucid
from pellucid.backends.device import COMPILING

scene, told = pellucid.Scene(cameras=[pellucid.Camera(pellucid.placement((0, 0, 5)), ortho_height=0.1)]), []
scene.add(pellucid.shapes.box(), pellucid.Material.glass())
scene.add(pellucid.shapes.box(), pellucid.Material.emitter(1), pellucid.placement((0, 0, -2)))
frame = pellucid.render(
    scene, size=(4, 4), env=0, quality="realtime", device="cpu", progress=lambda activity, _: told.append(activity)
)
print(frame.color.mean(), COMPILING in told)
"""


def render_at_once(cache, count=4):
    """Checks each process's picture, and returns whether any of them had to compile."""
    environment = os.environ | {"PELLUCID_CACHE": str(cache)}
    command, pipes = [sys.executable, "-c", SCRIPT], {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    processes = [subprocess.Popen(command, env=environment, text=True, **pipes) for _ in range(count)]
    outputs = [process.communicate() for process in processes]
    assert [errors for _, errors in outputs] == [""] * count
    means, has_compiled = zip(*(printed.split() for printed, _ in outputs), strict=True)
    assert list(map(float, means)) == pytest.approx([through(1.5)] * count, abs=1 / 256)
    return "True" in has_compiled


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    """A cache that was empty until four processes started on it."""
    cache = tmp_path_factory.mktemp("cache") / "not" / "made" / "yet"
    assert render_at_once(cache)
    return cache


@pytest.fixture
def copied(filled, tmp_path):
    """A copy, and its files from the smallest up. Harming only the small ones keeps the compiling short."""
    cache = shutil.copytree(filled, tmp_path / "cache")
    return cache, sorted(cache.iterdir(), key=lambda path: path.stat().st_size)


def test_an_empty_cache_is_filled_for_the_next_process(filled):
    assert all(path.is_file() for path in filled.iterdir())
    assert not render_at_once(filled, 1)


def test_a_damaged_cache_is_repaired(copied):
    cache, (emptied, cut_short, flipped, swapped, *others) = copied
    emptied.write_bytes(b"")
    cut_short.write_bytes(cut_short.read_bytes()[:-100])
    flipped.write_bytes(bytes(byte ^ (index == 200) for index, byte in enumerate(flipped.read_bytes())))
    swapped.write_bytes(others[0].read_bytes())
    assert render_at_once(cache)
    assert not render_at_once(cache, 1)


def test_a_cache_that_cannot_be_written_is_still_read(copied):
    cache, files = copied
    for path in files[:2]:  # Root ignores permissions, but cannot replace a folder by a file either.
        path.unlink()
        path.mkdir()
    cache.chmod(0o500)
    try:
        assert render_at_once(cache)
    finally:
        cache.chmod(0o700)
    assert set(cache.iterdir()) == set(files)


def test_the_environment_names_the_folder(monkeypatch, tmp_path):
    monkeypatch.setenv("PELLUCID_CACHE", str(tmp_path))
    assert folder() == tmp_path
