"""The command that shows a pixel's ray tree."""

from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

import pellucid
from pellucid.cli.flags import LoadFlags, SettingFlags, given
from pellucid.cli.terminal import progress_display, say, show

BACKDROP_SAMPLES = 4


def trace(
    scene: Path,
    /,
    *,
    pixel: Annotated[str, Parameter(metavar="X,Y", allow_leading_hyphen=True)],
    as_json: Annotated[bool, Parameter(name="--json", negative=())] = False,
    whole: Annotated[bool, Parameter(name="--all", negative=())] = False,
    output: Annotated[Path | None, Parameter(alias="-o")] = None,
    settings: SettingFlags = None,
    options: LoadFlags = None,
) -> None:
    """Print the ray tree of one sample of a pixel. Here the default quality is realtime, whose tree is fixed.

    Args:
        scene: The file to read.
        pixel: The column and the row, from 0,0 at the top left.
        as_json: Print JSON, with every ray.
        whole: Print every ray. By default, each faint branch is folded into one line.
        output: Also draw the rays in the scene, seen from the side, to this .png or .jpg.
    """
    chosen = given(settings)
    pellucid.Settings.of(chosen)
    if output:
        pellucid.check_output(output, **chosen)
    loaded = pellucid.load(scene, **given(options))
    if output:
        pellucid.check_output(output, loaded, **chosen)
    with progress_display() as progress:
        renderer = pellucid.Renderer(loaded, progress=progress, **chosen)
        tree = renderer.trace(pixel)
        if output:
            camera = pellucid.side_view(tree, renderer.camera())
            lens: dict[str, Any] = {"camera": camera, "eye": None, "target": None, "fov": None, "aperture": 0}
            backdrop = renderer.render(quality="realtime", samples=BACKDROP_SAMPLES, **lens)
            pellucid.draw_rays(tree, backdrop, camera).save(output)
    show(tree.to_json() if as_json else tree.to_text(0) if whole else tree.to_text())
    if output:
        say(f"Wrote {output}")
