"""One page's link to the viewer. The renderer never waits for a page."""

import io
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import msgspec

from pellucid import Frame
from pellucid.viewer.commands import AnyCommand, Command, Shown

FRAMES_IN_FLIGHT = 2  # One on the wire while another is shown. More would only be seen late.
CODECS: dict[str, dict[str, Any]] = {
    "frame": {"format": "JPEG", "quality": 92, "subsampling": "4:4:4"},
    "picture": {"format": "PNG", "compress_level": 3},
}


@dataclass(frozen=True)
class Message:
    """From the viewer to a page. `header` is JSON data, and its `type` says what it is."""

    header: dict[str, Any]
    frame: Frame | None = None

    def image(self) -> bytes:
        """The encoded frame, or nothing. It is made on the caller's thread, and only for frames that get sent."""
        if self.frame is None:
            return b""
        from PIL import Image

        file, codec, image = io.BytesIO(), CODECS[self.header["type"]], Image.fromarray(self.frame.to_srgb())
        (image.convert("RGB") if codec["format"] == "JPEG" else image).save(file, **codec)
        return file.getvalue()


class Client:
    """Holds the latest message of each type, so a slow page skips frames and its queue never grows."""

    def __init__(self, deliver: Callable[["Client", Command], None]) -> None:
        self._deliver = deliver
        self._changed = threading.Condition()
        self._waiting: dict[str, Message] = {}
        self._credits = FRAMES_IN_FLIGHT
        self.is_open = True

    def send(self, command: str | bytes | Mapping[str, Any]) -> None:
        """Passes on a command from the page, as JSON or as its data. A malformed one is answered with an error."""
        try:
            data = msgspec.json.decode(command) if isinstance(command, str | bytes) else command
            decoded = msgspec.convert(data, AnyCommand)
        except (msgspec.DecodeError, RecursionError) as error:
            return self.post(Message({"type": "error", "text": f"bad command: {error}"}))
        if not isinstance(decoded, Shown):
            return self._deliver(self, decoded)
        with self._changed:
            self._credits = min(self._credits + 1, FRAMES_IN_FLIGHT)
            self._changed.notify_all()

    def receive(self, timeout: float | None = None) -> Message | None:
        """Waits for the next message for the page. None means a closed link, or none within `timeout` seconds."""
        with self._changed:
            self._changed.wait_for(lambda: self._ready() or not self.is_open, timeout)
            if not (kind := self._ready()):
                return None
            self._credits -= kind == "frame"
            return self._waiting.pop(kind)

    def post(self, message: Message) -> None:
        """Leaves a message for the page, in place of any of its type that is still waiting."""
        with self._changed:
            self._waiting.pop(message.header["type"], None)  # It goes last, or it would overtake earlier news.
            self._waiting[message.header["type"]] = message
            self._changed.notify_all()

    def close(self) -> None:
        with self._changed:
            self.is_open = False
            self._changed.notify_all()

    def _ready(self) -> str | None:
        return next((kind for kind in self._waiting if kind != "frame" or self._credits), None)
