"""The game loop and the benchmark of motion run, and show what they say. Nothing here is timed."""

import json
import runpy
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from benchmarks import motion


def test_the_game_loop_moves_its_ball(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.argv", ["game_loop.py", "3"])
    names = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "game_loop.py"))
    assert names["ball"].transform[1, 3] == pytest.approx(1.1 - 6 * 9.8 / 60**2)
    assert np.asarray(Image.open("game_loop.png")).std() > 10


def test_the_benchmark_gives_every_figure(tmp_path, monkeypatch):
    small = {"REPEATS": 3, "WARM_UP": 2, "MEMORY_SIZE": (8, 8), "VIEWER_SIZE": (32, 18), "VIEWER_SECONDS": 0.2}
    for name, value in small.items():
        monkeypatch.setattr(motion, name, value)
    flags = "--size 32x18 --threads 1 --frames 2 --reference-samples 16 --memory-frames 3 --json"
    motion.main([*flags.split(), str(tmp_path / "figures.json")])
    figures = json.loads((tmp_path / "figures.json").read_text())
    assert len(figures) == 11
    assert np.isfinite(list(figures.values())).all()
    assert 12 < figures["In mid-motion, dB"] < 60
