"""Importing the package, and starting the command. Each test needs a new interpreter."""

import ast
import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

import pellucid
from pellucid.scene import shapes

INTERRUPTED_START = """
import signal, sys

def interrupt(event, arguments):
    if event == "import" and arguments[0] == {module!r}:
        signal.raise_signal(signal.SIGINT)

signal.signal(signal.SIGINT, signal.default_int_handler)
sys.addaudithook(interrupt)
from pellucid.cli import main
sys.exit(main(["demo", "--size", "8x8"]))
"""


def python(code, folder=None):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, cwd=folder)


def test_importing_the_package_loads_nothing_else():
    loaded = python("import sys, pellucid; print(*sys.modules)").stdout.split()
    assert [name for name in loaded if name.startswith(("pellucid", "numpy"))] == ["pellucid"]


def test_help_loads_no_kernel_and_no_heavy_library():
    loaded = python("import sys, pellucid.cli; pellucid.cli.main(['--help']); print(*sys.modules)").stdout.split()
    assert "pellucid.cli.commands" in loaded
    heavy = "pellucid.kernel", "llvmlite", "numba", "PIL", "OpenEXR", "mitsuba_oidn"
    assert [name for name in loaded if name.startswith(heavy)] == []


def test_every_public_name_loads():
    assert {"render", "shapes", "Renderer"} < set(pellucid.__all__) <= set(dir(pellucid))
    assert [getattr(pellucid, name).__name__.rpartition(".")[2] for name in pellucid.__all__] == pellucid.__all__
    assert not hasattr(pellucid, "rendre")


def test_shapes_loads_as_the_first_name_used():
    listed = python("import pellucid; print(*pellucid.shapes.__all__)").stdout.split()
    assert listed == sorted(shapes.__all__)


@pytest.mark.parametrize("module", ["cyclopts", "numpy.linalg", "llvmlite"])
def test_ctrl_c_during_start_up_is_one_line(module, tmp_path):
    result = python(INTERRUPTED_START.format(module=module), tmp_path)
    assert (result.returncode, result.stderr) == (130, "Interrupted\n")


def test_every_imported_library_is_declared():
    def canonical(requirement):
        return re.match(r"[\w.-]+", requirement)[0].lower().replace("_", "-")

    root, installed = Path(__file__).parents[1], packages_distributions()
    project = tomllib.loads((root / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    groups = [each for name, each in project["optional-dependencies"].items() if name not in ("dev", "bench")]
    declared = {canonical(each) for group in [project["dependencies"], *groups] for each in group}
    nodes = [node for file in (root / "src").rglob("*.py") for node in ast.walk(ast.parse(file.read_bytes()))]
    imported = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    imported |= {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    libraries = {name.partition(".")[0] for name in imported} & installed.keys() - {"pellucid"}
    assert "numpy" in libraries
    assert {name for name in libraries if declared.isdisjoint(map(canonical, installed[name]))} == set()
