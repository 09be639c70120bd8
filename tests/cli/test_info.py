"""`pellucid info`."""

import json

from pellucid.cli import main
from tests.formats.read.files import GLASS, Gltf


def test_info(tmp_path, capsys):
    gltf = Gltf()
    node = gltf.add("nodes", mesh=gltf.mesh(material=gltf.add("materials", **GLASS)), name="pane\x1b[31m[red]")
    gltf.animate(node, "scale", [0, 2], [(1, 1, 1), (2, 2, 2)], name="grow")
    path = tmp_path / "a.glb"
    path.write_bytes(gltf.glb())
    assert main(["info", str(path), "--json"]) == 0
    facts = json.loads(capsys.readouterr().out)
    assert (facts["triangles"], facts["objects"][0]["name"]) == (1, "pane\x1b[31m[red]")
    assert facts["animations"] == [{"name": "grow", "duration": 2}]
    assert "open sheet" in facts["notices"][0]
    assert main(["info", str(path)]) == 0
    text = capsys.readouterr().out
    assert r"'pane\x1b[31m[red]'" in text
    assert "open sheet" in text
    assert "\x1b" not in text
