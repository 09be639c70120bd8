"""The table of commands, and what their failures look like."""

import warnings
from collections.abc import Callable, Iterable, Sequence

from cyclopts import App, CycloptsError, Parameter

from pellucid import Notice, PellucidError
from pellucid.cli.batch import batch
from pellucid.cli.devices import devices
from pellucid.cli.info import info
from pellucid.cli.render import demo, render
from pellucid.cli.terminal import say, say_why, show_warning
from pellucid.cli.trace import trace
from pellucid.cli.view import view

FAILED, MISUSED = 1, 2

EXAMPLES: dict[Callable[..., None], list[str]] = {
    demo: ["demo", "demo --size 1920x1080 -o wine.jpg"],
    render: [
        "render vase.glb --stage mirrors -o vase.png",
        "render hall.glb --quality realtime --size 1920x1080 -o hall.jpg",
        "render gem.glb --env park.hdr --eye 0,1,3 --target 0,0,0 -o gem.exr",
        "render vase.glb --stage mirrors --turntable -o vase.mp4",
        "render fox.glb --animation Run --fps 24 -o 'fox-####.png'",
    ],
    view: ["view vase.glb --stage mirrors", "view hall.glb --browser --port 8800"],
    trace: ["trace vase.glb --pixel 480,270", "trace vase.glb --pixel 480,270 --follow first -o rays.png"],
    batch: ["batch job.toml", "batch job.toml --scheduler tcp://head:8786"],
    info: ["info vase.glb", "info room.obj --json"],
    devices: ["devices", "devices --recheck"],
}


def _epilogue(examples: Iterable[str]) -> str:
    return "\n  pellucid ".join(["Examples:", *examples])


app = App(
    name="pellucid",
    help="A ray tracer in which glass looks right: seen directly, in mirrors and behind other glass.",
    help_epilogue=_epilogue(examples[0] for examples in EXAMPLES.values()),
    help_format="plaintext",
    default_parameter=Parameter(negative_iterable=(), negative_none=()),
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)
for command, examples in EXAMPLES.items():
    app.command(command, help_epilogue=_epilogue(examples))


def run(arguments: Sequence[str] | None) -> int:
    """Runs a command, and returns its exit status. Each notice and each error is one line on stderr."""
    with warnings.catch_warnings(action="default", category=Notice):
        warnings.showwarning = show_warning
        try:
            app(arguments, print_error=False, exit_on_error=False)
        except CycloptsError as error:
            say(f"error: {error}")
            return MISUSED
        except PellucidError as error:
            say_why(f"error: {error}", error)
            return FAILED
        except MemoryError as error:
            say_why("error: out of memory: try a smaller --size or a simpler scene", error)
            return FAILED
    return 0
