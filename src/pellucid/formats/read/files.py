"""Reading a model and its side files, which must be regular files under one folder."""

import os
import stat
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path, PureWindowsPath

from pellucid.errors import Notice, SceneError
from pellucid.formats.read.limits import MAX_FILE_BYTES, check_limit
from pellucid.scene.names import folded

_read: ContextVar[list[Path] | None] = ContextVar("read", default=None)


@contextmanager
def listing_reads() -> Iterator[list[Path]]:
    """A list that gains each file which this thread reads with `read_file`."""
    paths: list[Path] = []
    token = _read.set(paths)
    try:
        yield paths
    finally:
        _read.reset(token)


def check_file(path: Path, what: str = "the file") -> None:
    """Refuses anything but a regular file of a sane size. Reading a pipe or a device might never end."""
    try:
        status = path.stat()
    except (OSError, ValueError) as error:
        raise _unreadable(what, error) from None
    if not stat.S_ISREG(status.st_mode):
        raise SceneError(f"{what} is not a regular file")
    if not status.st_size:
        raise SceneError(f"{what} is empty")
    check_limit(what, status.st_size, "bytes", MAX_FILE_BYTES)


def read_file(path: Path, what: str = "the file") -> bytes:
    """The whole of a regular file."""
    check_file(path, what)
    if (paths := _read.get()) is not None:
        paths.append(path.resolve())
    try:
        return path.read_bytes()
    except OSError as error:
        raise _unreadable(what, error) from None


def as_text(data: bytes | memoryview, errors: str = "replace") -> str:
    """UTF-8 text, without its byte-order mark or the zeros that some exporters pad it with."""
    text = str(data, "utf-8-sig", errors).rstrip("\0")
    if "\0" in text:
        raise SceneError("it is damaged, or is not text: if it is UTF-16, save it as UTF-8")
    return text


def _unreadable(what: str, error: Exception) -> SceneError:
    return SceneError(f"cannot read {what}: {getattr(error, 'strerror', None) or error}")


class SideFiles:
    """Finds the files that the file at `path` names."""

    def __init__(self, path: Path, root: Path | None) -> None:
        self._folder = path.parent.resolve()
        self.root = self._folder if root is None else Path(root).resolve()

    def locate(self, name: str) -> Path:
        """Where `name` leads, after following links. It may not exist, but it lies under the root."""
        path = self._resolved(name)
        if path.is_relative_to(self.root) and not os.path.lexists(path):
            path = self._respelt(path)
        if not path.is_relative_to(self.root):
            raise SceneError(f"{name!r} lies outside {str(self.root)!r}: allow a wider folder with --root DIR")
        return path

    def read(self, name: str) -> bytes:
        """The contents of a side file."""
        return read_file(self.locate(name), repr(name))

    def find(self, name: str) -> Path | None:
        """Where a file is that may have been named on another machine, or None after a notice that it is missing.

        It is also looked for beside the model.
        """
        written = PureWindowsPath(name)
        for spelling in name, written.name:
            if self.has(spelling):
                return self.locate(spelling)
        # A wider root would not help with an absolute path that leads nowhere here.
        is_foreign = bool(written.root) and not os.path.lexists(self._resolved(name))
        if not is_foreign and os.path.lexists(path := self.locate(name)):
            return path
        warnings.warn(f"{name!r} is missing, and was left out", Notice, stacklevel=2)
        return None

    def has(self, name: str) -> bool:
        """Whether `name` is a regular file under the root."""
        try:
            return self.locate(name).is_file()
        except (SceneError, OSError):
            return False

    def _resolved(self, name: str) -> Path:
        # Checked on the text first, since even resolving a Windows share such as //host/file uses the network.
        if "://" in name or PureWindowsPath(name).drive.startswith("\\\\"):
            raise SceneError(f"{name!r} is on the network, which loading never uses: save it beside the model")
        if "\0" in name:
            raise SceneError(f"{name!r} is not a file name")
        return Path(os.path.realpath(self._folder / name.replace("\\", "/")))

    def _respelt(self, path: Path) -> Path:
        """`path` with the letter case and accents that it has on the disk. Windows and macOS ignore the difference."""
        found = self.root
        for part in path.relative_to(self.root).parts:
            step = found / part
            if not os.path.lexists(step):
                with suppress(OSError):
                    step = min((each for each in found.iterdir() if folded(each.name) == folded(part)), default=step)
            found = Path(os.path.realpath(step))
            if not found.is_relative_to(self.root):
                break
        return found
