"""Serves the page and its WebSocket, to this machine alone and only to those who have the address."""

import base64
import hashlib
import json
import logging
import re
import secrets
import struct
import threading
from contextlib import suppress
from http import HTTPStatus
from typing import TYPE_CHECKING, Self

from pellucid import SettingsError
from pellucid.viewer.assets import script
from pellucid.viewer.client import Client
from pellucid.viewer.viewer import Viewer

if TYPE_CHECKING:
    from websockets.http11 import Request, Response
    from websockets.sync.server import ServerConnection

LOOPBACK = "127.0.0.1"
# Any other name may be a foreign site's, pointed here by its DNS. A tunnel may change the port.
OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d{1,5})?")
LARGEST_COMMAND = 4096  # Bytes.
TIMEOUT = 2.0  # Seconds, for the opening and closing handshakes. A browser's idle connections delay closing so long.
PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<title>Pellucid</title><link rel="icon" href="data:,"><body><script type="module">{}</script></body></html>"""

_log = logging.getLogger(__name__)
_log.addHandler(logging.NullHandler())  # A browser that drops a connection is nothing to print.


class Server:
    """Serves a viewer on a thread of its own until it is closed. Port 0 takes a free one.

    Attributes:
        url: The page's address, with the token that every request needs.
    """

    def __init__(self, viewer: Viewer, port: int = 0) -> None:
        from websockets.sync.server import serve

        self._viewer, self._path, self._script = viewer, f"/?token={secrets.token_urlsafe(24)}", script("socket.js")
        try:
            self._server = serve(
                self._talk,
                LOOPBACK,
                port,
                process_request=self._answer,
                compression=None,
                max_size=LARGEST_COMMAND,
                open_timeout=TIMEOUT,
                close_timeout=TIMEOUT,
                logger=_log,
            )
        except (OSError, OverflowError) as error:
            raise SettingsError(f"cannot listen on port {port}: {error}") from None
        self.port: int = self._server.socket.getsockname()[1]
        self.url = f"http://{LOOPBACK}:{self.port}{self._path}"
        threading.Thread(target=self._server.serve_forever, name="pellucid server", daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Closes every page's connection, and stops listening."""
        self._server.shutdown()

    def _answer(self, connection: "ServerConnection", request: "Request") -> "Response | None":
        """A refusal or the page, or None to let a WebSocket open."""
        hosts, origins = request.headers.get_all("Host"), request.headers.get_all("Origin")
        is_socket = "Upgrade" in request.headers
        if len(hosts) != 1 or not OWN_HOST.fullmatch(hosts[0]):
            return connection.respond(HTTPStatus.FORBIDDEN, "The viewer answers only as 127.0.0.1 or localhost.\n")
        if (origins or is_socket) and origins != [f"http://{hosts[0]}"]:
            return connection.respond(HTTPStatus.FORBIDDEN, "The viewer answers only its own page.\n")
        if not secrets.compare_digest(request.path.encode(errors="replace"), self._path.encode()):
            return connection.respond(HTTPStatus.FORBIDDEN, "Open the whole address that the viewer printed.\n")
        if is_socket:
            return None
        response = connection.respond(HTTPStatus.OK, PAGE.format(self._script))
        digest = base64.b64encode(hashlib.sha256(self._script.encode()).digest()).decode()
        policy = f"default-src 'none'; script-src 'sha256-{digest}'; connect-src ws://{hosts[0]}; img-src data:"
        del response.headers["Content-Type"]
        response.headers.update(
            {
                "Content-Type": "text/html; charset=utf-8",
                "Content-Security-Policy": f"{policy}; frame-ancestors 'none'",
                "Cache-Control": "no-store",
                "Referrer-Policy": "no-referrer",
            }
        )
        return response

    def _talk(self, connection: "ServerConnection") -> None:
        from websockets.exceptions import ConnectionClosed

        client = self._viewer.connect()
        threading.Thread(target=_forward, args=(client, connection), daemon=True).start()
        try:
            with suppress(ConnectionClosed):
                for command in connection:
                    client.send(command)
        finally:
            client.close()


def _forward(client: Client, connection: "ServerConnection") -> None:
    """Each message is the length of its header, the header, and its image."""
    from websockets.exceptions import ConnectionClosed

    with suppress(ConnectionClosed):
        while message := client.receive():
            header = json.dumps(message.header).encode()
            connection.send(struct.pack("<I", len(header)) + header + message.image())
    connection.close()
