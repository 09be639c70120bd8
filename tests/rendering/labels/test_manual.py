"""The manual's Python runs, one block after another."""

import re
from pathlib import Path

import numpy as np


def test_the_manuals_python_runs(tmp_path, monkeypatch):
    manual = (Path(__file__).parents[3] / "docs/labels.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", manual, re.DOTALL)), names)
    assert names["ball"].name == "ball" and names["depth"].shape == (16, 128, 128)
    assert np.isfinite(names["scan"].passes["range"]).any() and Path("left.depth.png").exists()
