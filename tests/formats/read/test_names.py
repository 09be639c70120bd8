"""Names and paths that were written on another system."""

import os
import unicodedata

import pytest

import pellucid
from pellucid import Notice, SceneError
from tests.formats.read.files import image_bytes, load_text

TRIANGLE = "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3"
ROSE, MAC_ROSE = (unicodedata.normalize(form, "rosé") for form in ("NFC", "NFD"))


@pytest.mark.parametrize(("defined", "used"), [(ROSE, MAC_ROSE), (MAC_ROSE, ROSE)])
def test_accents_match_however_they_are_stored(gltf, tmp_path, defined, used):
    toml = f"[materials.'{defined}']\nbase_color = [1, 0, 0]\n[[objects]]\nshape = 'box'\nmaterial = '{used}'"
    obj = {"a.obj": f"mtllib {used}.mtl\nusemtl {used}\n{TRIANGLE}", f"{defined}.mtl": f"newmtl {defined}\nKd 1 0 0"}
    for files in {"a.toml": toml}, obj:
        assert load_text(tmp_path, files).objects[0].material.base_color == (1, 0, 0)
    node = gltf.shown()
    for seconds, name in (1, "other"), (2, defined):
        gltf.animate(node, "scale", [0, seconds], [(1, 1, 1), (2, 2, 2)], name=name)
    assert gltf.load(tmp_path, animation=used).duration == 2


def test_side_files_are_found_in_any_letter_case(gltf, tmp_path):
    gltf.shown()
    files = {"a.gltf": gltf.text(f"Data\\{MAC_ROSE}.BIN"), f"data/{ROSE}.bin": gltf.binary}
    assert load_text(tmp_path, files).bounds.tolist() == [[0, 0, 0], [1, 1, 0]]
    files = {"a.obj": f"mtllib a.mtl\nusemtl m\n{TRIANGLE}", "a.mtl": "newmtl m\nmap_Kd Maps\\Wood.PNG"}
    (only,) = load_text(tmp_path, files | {"maps/wood.png": image_bytes((1, 2, 3))}).objects
    assert only.material.base_color_texture.pixels[0, 0].tolist() == [1, 2, 3, 255]


@pytest.mark.skipif(os.name != "posix", reason="needs links")
def test_another_letter_case_does_not_lead_out_of_the_folder(gltf, tmp_path):
    gltf.shown()
    (tmp_path / "in").mkdir()
    (tmp_path / "in/link").symlink_to(tmp_path)
    with pytest.raises(SceneError, match="--root"):
        load_text(tmp_path, {"in/a.gltf": gltf.text("LINK/data.bin"), "data.bin": gltf.binary})


@pytest.mark.parametrize("folder", ["C:\\Art\\", "/nowhere/art/"])
def test_a_texture_left_on_its_authors_machine_is_a_notice(tmp_path, folder):
    files = {"a.obj": f"mtllib a.mtl\nusemtl m\n{TRIANGLE}", "a.mtl": f"newmtl m\nKd 1 0 0\nmap_Kd {folder}wood.png"}
    with pytest.warns(Notice, match=r"wood\.png' is missing"):
        assert load_text(tmp_path, files).objects[0].material.base_color == (1, 0, 0)


def test_a_texture_at_an_absolute_path_outside_the_folder_needs_root(tmp_path):
    files = {"in/a.obj": f"mtllib a.mtl\nusemtl m\n{TRIANGLE}", "in/a.mtl": f"newmtl m\nmap_Kd {tmp_path / 'a.png'}"}
    with pytest.raises(SceneError, match="--root"):
        load_text(tmp_path, files | {"a.png": image_bytes((1, 2, 3))})


def test_a_job_may_have_windows_paths(tmp_path):
    (tmp_path / "job.toml").write_text("output = 'sets\\one'\n[[scenes]]\nfile = 'models\\table.glb'")
    job = pellucid.load_job(tmp_path / "job.toml")
    assert (job.output, job.scenes[0].name) == (tmp_path / "sets" / "one", "table")
    assert job.scenes[0].file == tmp_path / "models" / "table.glb"


@pytest.mark.parametrize("path", ["models\\table.glb", "models\\cup.glb", "C:\\Users\\cup.glb"])
@pytest.mark.parametrize(
    ("read", "start"), [(pellucid.load, "[[objects]]\nmodel"), (pellucid.load_job, "[[scenes]]\nfile")]
)
def test_backslashes_that_toml_takes_for_escapes_are_explained(tmp_path, path, read, start):
    (tmp_path / "a.toml").write_text(f'{start} = "{path}"')
    with pytest.raises(SceneError, match="single quotes"):
        read(tmp_path / "a.toml")
