"""A run never writes over a file that it reads."""

from pathlib import Path

import pytest
from PIL import Image

from pellucid import OutputError
from pellucid.batch import run
from tests.batch.jobs import LOCAL, posix_only, write_job

TEXTURED = 'objects = [{{ shape = "plane", material.base_color_texture = "{}" }}]'


@pytest.fixture
def job():
    """Its folder has a manifest and no frames, since its scene was missing."""
    Path("table.toml").unlink()
    assert run(write_job('frames = 2\nformat = "png"', rest=""), **LOCAL).failures
    Path("out/table").mkdir()
    return "job.toml"


def assert_refused(job, path):
    before = Path(path).read_bytes()
    with pytest.raises(OutputError, match=f"would replace the input '{Path(path).name}'"):
        run(job, **LOCAL)
    assert Path(path).read_bytes() == before and not Path("out/table/000000.png").exists()


def test_a_texture_with_the_name_of_a_pass(job):
    Image.new("RGB", (1, 1)).save(texture := "out/table/000001.depth.png")
    Path("table.toml").write_text(TEXTURED.format(texture))
    assert_refused(job, texture)


@posix_only
@pytest.mark.parametrize(
    ("name", "target"), [("000001.png", "wood.png"), ("000001.id.png", "table.toml"), ("transforms.json", "job.toml")]
)
def test_a_link_to_an_input(job, name, target):
    Image.new("RGB", (1, 1)).save("wood.png")
    Path("table.toml").write_text(TEXTURED.format("wood.png"))
    Path("out/table", name).symlink_to(Path(target).absolute())
    assert_refused(job, target)
