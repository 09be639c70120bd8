"""The manual's commands, code and links, and the gallery's scripts."""

import re
import runpy
import shlex
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import OpenEXR
import pytest
import trimesh
from PIL import Image

import pellucid
from benchmarks.scenes import glassware, write_glb
from pellucid.cli import main
from pellucid.cli.commands import app
from pellucid.rendering.clip import render as clip
from pellucid.rendering.presets import PRESETS

ROOT = Path(__file__).parents[1]
PAGES = {page.name: page for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}
TEXTS = {name: page.read_text(encoding="utf-8") for name, page in PAGES.items()}
GALLERY = re.findall(r"\]\(\.\./examples/(\w+)\.py\)", TEXTS["gallery.md"])
WIDEST = 480  # Pixels. Larger pictures are rendered as thumbnails.


def blocks(page, *languages):
    fenced = re.findall(r"^```(\w*)\n(.*?)^```", TEXTS[page], re.DOTALL | re.MULTILINE)
    return [code for language, code in fenced if language in languages]


def commands():
    lines = (line for page in PAGES for code in blocks(page, "", "sh") for line in code.splitlines())
    return sorted({shlex.join(shlex.split(x, comments=True)[1:]) for x in lines if x.startswith("pellucid ")})


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """The working folder, with the files that the manual speaks of."""
    monkeypatch.chdir(tmp_path)
    model = write_glb(glassware(12), Path("vase.glb"))
    for name in "hall", "gem", "glass":
        shutil.copy(model, f"{name}.glb")
    trimesh.creation.cylinder(0.3, 1).export("cup.stl")
    Path("park.hdr").write_bytes(b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 2 +X 4\n" + bytes([90, 110, 140, 128]) * 8)
    return tmp_path


@pytest.fixture(autouse=True)
def small_renders(monkeypatch):
    """Settings are checked as they are written, and then cut down."""
    checked = pellucid.Settings.of

    def cut_down(values):
        settings = checked(values)
        size = (32, 18) if settings.size[0] > WIDEST else settings.size
        return replace(settings, size=size, samples=settings.samples if settings.quality == "reference" else 1)

    monkeypatch.setattr(pellucid.Settings, "of", cut_down)
    monkeypatch.setattr(clip, "TURN_SECONDS", 0.1)


@pytest.mark.parametrize("command", [each for each in commands() if not each.startswith(("view", "batch"))])
def test_a_command_runs(command):
    arguments = shlex.split(re.sub(r"--pixel \S+", "--pixel 16,9", command))
    assert main(arguments) == 0
    if "-o" in arguments:
        assert Path(arguments[arguments.index("-o") + 1]).stat().st_size > 0


@pytest.mark.parametrize("command", [each for each in commands() if each.startswith(("view", "batch"))])
def test_a_command_that_serves_or_starts_workers_is_understood(command):
    """The tests of the viewer and of data sets run these."""
    function, _, _ = app.parse_args(shlex.split(command), exit_on_error=False)
    assert function.__name__ == command.split()[0]


@pytest.mark.parametrize("page", [name for name in PAGES if blocks(name, "python") and name != "labels.md"])
def test_a_pages_python_runs(page, monkeypatch):
    """The blocks run one after another. tests/rendering/labels runs those of labels.md."""
    monkeypatch.setattr("pellucid.viewer.Viewer", lambda scene: pellucid.Renderer(scene))  # It would never stop.
    script = Path("page.py").absolute()
    script.write_text("\n".join(blocks(page, "python")), encoding="utf-8")
    arrays = {"positions": np.eye(3), "triangles": np.array([[0, 1, 2]])}
    runpy.run_path(str(script), {"pellucid": pellucid, "trimesh": trimesh, **arrays})
    written = re.findall(r'(?:save\(|render_clip\(.*?)"([\w.]+)"', script.read_text(encoding="utf-8"))
    assert [name for name in written if not Path(name).exists()] == []


def test_the_manuals_scene_file_renders():
    (text,) = blocks("scenes.md", "toml")
    Path("scene.toml").write_text(text.replace('"Drink*=', '"*='), encoding="utf-8")
    Image.new("RGB", (2, 2), "brown").save("wood.png")
    assert main(["render", "scene.toml", "-o", "scene.exr"]) == 0
    assert OpenEXR.File("scene.exr").channels()["RGB"].pixels.std() > 0.01


def thumbnail(path):
    with Image.open(path) as image:
        return np.array(image.resize((16, 9), Image.Resampling.BOX), float)


def resembles(made, name):
    """Whether a thumbnail shows the gallery's picture. Layout is judged by correlation, which ignores exposure."""
    shown = thumbnail(ROOT / "docs/gallery" / f"{name}.jpg")
    ours, theirs = (each - each.mean(axis=(0, 1)) for each in (made, shown))
    return (
        0.5 < ours.std() / theirs.std() < 2
        and np.corrcoef(ours.ravel(), theirs.ravel())[0, 1] > 0.88
        and np.abs((made - shown).mean(axis=(0, 1))).max() < 25
    )


@pytest.mark.parametrize("name", GALLERY)
def test_a_gallery_script_makes_its_picture(name, monkeypatch):
    monkeypatch.setattr(sys, "argv", [name, "96x54"])
    runpy.run_path(str(ROOT / "examples" / f"{name}.py"))
    assert resembles(thumbnail(f"{name}.jpg"), name), "if the change is meant, run `make gallery`"


@pytest.mark.parametrize("name", GALLERY)
def test_the_gallery_check_tells_wrong_pictures_from_a_change_of_exposure(name):
    pictures = {each: thumbnail(ROOT / "docs/gallery" / f"{each}.jpg") for each in GALLERY}
    right = pictures.pop(name)
    flat = [np.full_like(right, shade) for shade in (*range(0, 256, 15), right.mean(axis=(0, 1)))]
    assert not any(resembles(each, name) for each in [*flat, *pictures.values(), right[::-1], right / 2])
    assert resembles(right * 0.9, name) and resembles(right * 1.1, name)


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    broken = []
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", TEXTS[page]):
        target = PAGES[page].parent / path if path else PAGES[page]
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{path}#{anchor}")
    assert broken == []


def test_the_readme_lists_every_page():
    assert [name for name in PAGES if name != "README.md" and f"(docs/{name})" not in TEXTS["README.md"]] == []


def test_the_api_page_names_everything_public():
    assert [name for name in pellucid.__all__ if not re.search(rf"`{name}\b", TEXTS["api.md"])] == []


def test_the_architecture_page_names_real_files():
    files = re.findall(r"`(\w+/[\w/]+\.py)`", TEXTS["architecture.md"])
    assert files
    assert [each for each in files if not any((top / each).exists() for top in (ROOT, ROOT / "src/pellucid"))] == []


def test_the_quality_page_has_the_presets_numbers():
    rows = {cells[1].strip(): cells[2:5] for line in TEXTS["quality.md"].splitlines() if (cells := line.split("|"))[4:]}

    def numbers(row):
        return [re.match(r" ([\d/]+|None)", re.sub(r"(?<=\d),(?=\d)", "", cell))[1] for cell in rows[row]]

    presets = PRESETS.values()
    assert numbers("Samples a pixel") == [str(each.samples) for each in presets]
    assert numbers("Rays split down to a weight of") == [f"1/{1 / each.split_threshold:.0f}" for each in presets]
    assert numbers("Most hits on a branch") == [str(each.max_depth) for each in presets]
    clamps = [f"{each.indirect_clamp:.0f}" if each.indirect_clamp < 1e6 else "None" for each in presets]
    assert numbers("Clamp on indirect light, in display whites") == clamps
