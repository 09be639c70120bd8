"""The viewer's loop: it takes in commands, renders, and posts each frame to the pages."""

import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, Self

from pellucid import Frame, PellucidError, Renderer, Scene, ray_strokes
from pellucid.viewer.client import Client, Message
from pellucid.viewer.command_line import Source
from pellucid.viewer.commands import Command, Move, Save
from pellucid.viewer.picking import PATCH_MIDDLE, Picked
from pellucid.viewer.resolution import DynamicResolution
from pellucid.viewer.state import ViewState

SETTLE_SECONDS = 0.12  # Seconds without a change, after which the view counts as still.
SHORTEST_FRAME = 1 / 60  # Seconds.
REFINING_FRAMES = 48  # Of a still view under the realtime preset. Then the viewer rests.
MOST_STROKES = 300
LIVE: dict[str, Any] = {"quality": "realtime", "history": True, "samples": None, "denoise": None}


class _Cancelled(Exception):
    """Abandons the frame that is being rendered, because the view has changed."""


class Viewer:
    """Renders a scene on a thread of its own, for as long as a page is connected and the picture can improve.

    In a notebook it shows itself. Elsewhere, hand it to `Server` or `show_window`. Keywords are those of `Settings`,
    but the preset is `realtime` by default, and without a `size` the picture fills the page.
    """

    def __init__(self, scene: Scene, *, source: Source | None = None, **settings: Any) -> None:
        self._renderer = Renderer(scene, **settings)
        self._state = ViewState(self._renderer, source or Source(), settings)
        self._resolution = DynamicResolution()
        self._clients: list[Client] = []
        self._savers: list[Client] = []
        self._inbox: deque[tuple[Client, Command | None]] = deque()  # None stands for the client's arrival.
        self._wake, self._scene_lock = threading.Event(), threading.RLock()
        self._is_open, self._is_wanted = True, False
        self._changed_at, self._is_dirty, self._stills = 0.0, True, 0
        self._posted_at = 0.0
        self._latest: tuple[Frame, dict[str, Any]] | None = None
        self._thread = threading.Thread(target=self._run, name="pellucid viewer", daemon=True)
        self._thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _repr_mimebundle_(self, **options: Any) -> Any:
        from pellucid.viewer.notebook import ViewerWidget

        return ViewerWidget(self.connect)._repr_mimebundle_(**options)

    def connect(self) -> Client:
        """A new link for a page."""
        client = Client(self._deliver)
        self._deliver(client, None)
        return client

    @contextmanager
    def editing(self) -> Iterator[Scene]:
        """Holds the renderer while you change the scene, and then shows the change."""
        self._is_wanted = True
        with self._scene_lock:
            try:
                yield self._state.scene
            finally:
                self._is_wanted = False
                self._state.note_edit()
                self._note_change()
                self._wake.set()

    def close(self) -> None:
        """Stops rendering, and closes the pages' links."""
        self._is_open = False
        self._wake.set()
        self._thread.join()

    def _deliver(self, client: Client, command: Command | None) -> None:
        self._inbox.append((client, command))
        self._wake.set()
        if not self._is_open:
            client.close()

    def _run(self) -> None:
        try:
            while self._is_open:
                with self._scene_lock:
                    rest = self._step()
                self._wake.wait(SETTLE_SECONDS if self._is_wanted else rest)
                self._wake.clear()  # Before anything is looked at, so that no later call to wake is lost.
        finally:
            self._is_open = False
            for client in self._clients + [client for client, _ in list(self._inbox)]:
                client.close()

    def _step(self) -> float | None:
        """Does the next piece of work. Returns how long to rest, where None is until something happens."""
        self._read_inbox()
        self._clients = [client for client in self._clients if client.is_open]
        try:
            with suppress(_Cancelled):
                return self._work() if self._clients else None
            return 0
        except (PellucidError, MemoryError) as error:
            self._post({"type": "error", "text": str(error) or "out of memory"})
            self._state.picked, self._state.is_playing = None, False
            self._post_state()
            return None

    def _read_inbox(self) -> None:
        is_news = False
        for _ in range(len(self._inbox)):
            client, command = self._inbox.popleft()
            is_news |= not isinstance(command, Move | Save)
            if command is None:
                self._clients.append(client)
            elif isinstance(command, Save):
                self._savers.append(client)
            else:
                try:
                    if self._state.apply(command):
                        self._note_change()
                except PellucidError as error:
                    client.post(Message({"type": "error", "text": str(error)}))
        if is_news:
            self._post_state()
            if not self._is_dirty:
                self._post_frame()

    def _note_change(self) -> None:
        self._changed_at, self._is_dirty, self._stills = time.perf_counter(), True, 0

    def _work(self) -> float | None:
        state, now = self._state, time.perf_counter()
        picked = state.picked
        if picked and picked.is_stale and (self._stills if picked.tree else not self._is_dirty):
            self._trace(picked)
            return 0
        is_ready = self._stills > (state.settings.quality != "realtime")
        if self._savers and (is_ready or state.is_playing):
            self._save()
        if self._is_dirty or state.is_playing:
            if (early := self._posted_at + SHORTEST_FRAME - now) > 0:
                return early
            if state.is_playing:
                state.advance()
                self._note_change()
            self._render_moving()
            return 0
        if (early := self._changed_at + SETTLE_SECONDS - now) > 0:
            return early
        if self._stills < self._stills_wanted():
            self._render_still()
            return 0
        return None

    def _stills_wanted(self) -> int:
        """The slower presets follow one quick frame."""
        return REFINING_FRAMES if self._state.settings.quality == "realtime" else 2

    def _trace(self, picked: Picked) -> None:
        settings = self._state.render_settings() | LIVE | picked.view | {"history": False, "samples": 1}
        picked.take(self._renderer.trace(PATCH_MIDDLE, progress=self._report, **settings), self._state.scene)
        self._post_state()
        self._post_frame()

    def _render_moving(self) -> None:
        started, full = time.perf_counter(), self._state.settings.size
        settings = self._state.render_settings() | LIVE
        settings["size"] = self._resolution.size(full)
        frame = self._renderer.render(progress=self._report_compiling, **settings)
        self._resolution.note(time.perf_counter() - started, full)
        self._is_dirty = False
        self._post_frame(frame, "moving")

    def _render_still(self) -> None:
        settings = self._state.render_settings()
        if not self._stills or settings["quality"] == "realtime":
            settings |= LIVE
        frame = self._renderer.render(
            progress=self._report if settings.get("history") else self._report_all, **settings
        )
        self._stills += 1
        self._post_frame(frame, "refining" if self._stills < self._stills_wanted() else "done")

    def _save(self) -> None:
        if self._latest and self._stills:
            frame = self._latest[0]
        else:
            frame = self._renderer.render(**self._state.render_settings() | LIVE)
        while self._savers:
            self._savers.pop().post(Message({"type": "picture"}, frame))

    def _report_compiling(self, activity: str, fraction: float | None) -> None:
        if activity.startswith("Compiling"):
            self._post({"type": "busy", "text": activity, "fraction": None})

    def _report(self, activity: str, fraction: float | None) -> None:
        """Gives up a long frame as soon as anything is asked for but to save it."""
        self._report_compiling(activity, fraction)
        is_asked = any(not isinstance(command, Save) for _, command in list(self._inbox))
        if (is_asked or self._is_wanted or not self._is_open) and fraction is not None and fraction < 1:
            raise _Cancelled

    def _report_all(self, activity: str, fraction: float | None) -> None:
        self._post({"type": "busy", "text": activity, "fraction": fraction})
        if not any(client.is_open for client in self._clients):
            raise _Cancelled
        self._report(activity, fraction)

    def _post_state(self) -> None:
        self._post({"type": "state"} | self._state.describe())

    def _post_frame(self, frame: Frame | None = None, phase: str = "") -> None:
        """Posts a new frame, or the latest again with the rays that are now picked."""
        state, size = self._state, self._state.settings.size
        if frame:
            self._posted_at = time.perf_counter()
            self._latest = frame, {"type": "frame", "phase": phase, "size": frame.color.shape[1::-1], "full": size}
        if self._latest is None:
            return
        frame, header = self._latest
        tree = state.picked and state.picked.tree
        about = {
            "seconds": frame.stats.seconds,
            "device": frame.stats.device,
            "time": state.time,
            "command": state.command_line(),
            "strokes": ray_strokes(tree, state.camera, size)[-MOST_STROKES:] if tree else [],
        }
        self._post(header | about, frame)

    def _post(self, header: dict[str, Any], frame: Frame | None = None) -> None:
        for client in self._clients:
            client.post(Message(header, frame))
