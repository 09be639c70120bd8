"""The flags that are made from the settings."""

from dataclasses import fields
from pathlib import Path

import pellucid
from pellucid.cli import main

FLAGS = [
    f"--{each.name.replace('_', '-')}"
    for kind in (pellucid.Settings, pellucid.LoadOptions)
    for each in fields(kind)
    if each.metadata.get("is_flag", True)
]


def test_help_and_the_manual_cover_every_flag(capsys):
    assert main(["render", "--help"]) == 0
    for text in capsys.readouterr().out, (Path(__file__).parents[2] / "docs/cli.md").read_text(encoding="utf-8"):
        assert [flag for flag in FLAGS if flag not in text] == []
        assert "pellucid render vase.glb" in text
