"""Small jobs, and ways to look at what they make."""

import json
import os
from pathlib import Path

import pytest

SCENE = """
camera = { eye = [0, 1, 3], target = [0, 0.3, 0] }
objects = [
  { shape = "plane", width = 6, depth = 6, material = { base_color = 0, specular = 0, emission = 0.4 } },
  { shape = "sphere", radius = 0.3, segments = 16, position = [-0.5, 0.31, 0], name = "ball", material = "glass" },
  { shape = "box", width = 0.4, height = 0.6, position = [0.5, 0.31, 0], name = "block", material = "glass" },
  { shape = "mirror", width = 2, position = [0, 0.5, -1], name = "mirror" },
]
"""
VARIED = """
[views]
type = "random"
azimuth = [-60, 60]
fov = [30, 50]

[[vary]]
objects = "b*"
position = [[-0.1, 0, -0.3], [0.1, 0, 0.3]]
rotation = [0, [0, 360, 0]]
scale = [0.8, 1.2]
presets = ["glass", "water"]
material = { attenuation_color = [0.5, 1], attenuation_distance = 1 }

[environment]
choices = [0.3, [0.2, 0.5, 0.9]]
rotation = [0, 360]
"""


def write_job(top="frames = 3", rest=VARIED, scenes=("table.toml",), size="24x16", passes="depth,id,seen_id"):
    settings = f'[settings]\nsize = "{size}"\nquality = "realtime"\nthreads = 1\npasses = "{passes}"\n'
    listed = "".join(f'[[scenes]]\nfile = "{each}"\n' for each in scenes)
    Path("job.toml").write_text(f'version = 1\noutput = "out"\n{top}\n{listed}{settings}{rest}')
    return "job.toml"


def records(output="out"):
    """The whole lines of the manifest after its first, in the order of the frames."""
    path = Path(output, "manifest.jsonl")
    lines = path.read_bytes().split(b"\n")[1:-1] if path.exists() else []
    return sorted(map(json.loads, lines), key=lambda each: (each["scene"], each["frame"]))


def contents(output="out"):
    return {path.relative_to(output).as_posix(): path.read_bytes() for path in Path(output).glob("*/*")}


def stamps(output="out"):
    """For the files of each recorded frame, something that changes if it is written again."""
    paths = (Path(output, x["scene"], name) for x in records(output) for view in x["views"] for name in view["files"])
    return {path: (path.stat().st_ino, path.stat().st_mtime_ns) for path in paths}


LOCAL = {"device": "cpu", "workers": 1}
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX limits and signals")
