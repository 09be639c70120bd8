"""The command that opens the live viewer."""

import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import pellucid
from pellucid.cli.flags import LoadFlags, SettingFlags, given
from pellucid.cli.signals import restore_default_actions
from pellucid.cli.terminal import say


def view(
    scene: Path | None = None,
    /,
    *,
    window: Annotated[bool | None, Parameter(negative="--browser", show_default=False)] = None,
    port: int = 0,
    settings: SettingFlags = None,
    options: LoadFlags = None,
) -> None:
    """Fly around a scene, edit its glass and inspect its rays. Here the default quality is realtime.

    Args:
        scene: The file to read. By default, the demo.
        window: Where to show it. By default a window, if there is a display and the window extra is installed.
        port: The port to listen on, for this machine alone. 0 takes a free one.
    """
    import webbrowser

    from pellucid.viewer import Server, Source, Viewer, show_window
    from pellucid.viewer.window import can_show_window, has_display

    pellucid.Settings.of(given(settings))
    loaded = pellucid.load(scene, **given(options)) if scene else pellucid.demo_scene()
    changed = {name: value for name, value in given(options).items() if value != getattr(pellucid.LoadOptions, name)}
    with Viewer(loaded, source=Source(scene, changed), **given(settings)) as viewer:
        if can_show_window() if window is None else window:
            restore_default_actions()  # Python's signal handlers never run inside Qt's event loop.
            return show_window(viewer, port)
        with Server(viewer, port) as server, suppress(KeyboardInterrupt):
            say(f"The viewer is at {server.url}")
            if has_display():
                webbrowser.open(server.url)
            else:
                say(f"From another machine, first run: ssh -L {server.port}:127.0.0.1:{server.port} THIS-MACHINE")
            say("Press Ctrl-C to stop.")
            while True:
                time.sleep(0.5)  # A Ctrl-C that another thread takes is only seen between sleeps.
