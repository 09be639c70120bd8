"""Atomic writes: each file is drafted beside its destination, and renamed once it is complete."""

import io
import os
import shutil
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

from pellucid.errors import OutputError

Encoder = Callable[[BinaryIO], Any]


def check_writable(paths: Iterable[Path]) -> None:
    """Raises `OutputError` now if `write_files` would refuse one of these. It changes nothing."""
    probed = set()
    for path in paths:
        with OutputError.naming(path):
            if (folder := _destination(path).parent) not in probed:
                probed.add(folder)
                (draft := _draft_in(folder)).touch(exist_ok=False)
                draft.unlink()


def write_files(encoders: Mapping[Path, Encoder]) -> None:
    """Writes what each encoder gives. No file is replaced until all are on the disk, so they stay a matching set."""
    drafts: dict[Path, Path] = {}
    try:
        for path, encode in encoders.items():
            with OutputError.naming(path):
                drafts[path] = _draft_in(_destination(path).parent)
                # Encoded in memory: given a real file, Pillow writes to its descriptor and ignores a short write.
                encode(encoded := io.BytesIO())
                with drafts[path].open("xb") as file:
                    _copy_mode(path, drafts[path])
                    file.write(encoded.getbuffer())
                    file.flush()
                    os.fsync(file.fileno())
        for path in encoders:
            try:
                drafts[path].replace(os.path.realpath(path))
            except OSError as error:
                kept = [_set_aside(drafts.pop(each), each) for each in list(drafts)]
                raise _rename_error(path, error, kept) from None
            del drafts[path]
    finally:
        for draft in drafts.values():
            with suppress(OSError):
                draft.unlink()


def move_into_place(finished: Path, path: Path) -> None:
    """Renames a finished file to `path`. If that fails, it stays where it is."""
    try:
        _copy_mode(path, finished)
        finished.replace(path)
    except OSError as error:
        raise _rename_error(path, error, [finished]) from None


def _rename_error(path: Path, error: OSError, kept: Iterable[Path]) -> OutputError:
    names = ", ".join(repr(str(each)) for each in kept)
    return OutputError(f"cannot replace {str(path)!r} ({error.strerror or error}): the result is kept as {names}")


def _destination(path: Path) -> Path:
    """The file that `path` leads to through any links. Raises `OSError` if it cannot be replaced."""
    destination = Path(os.path.realpath(path))
    if not destination.parent.is_dir():
        raise OSError(f"there is no folder {str(destination.parent)!r}")
    if destination.exists() and not destination.is_file():
        raise OSError("it is a folder or a device")
    if destination.exists() and not os.access(destination, os.W_OK):
        raise OSError("it is read-only")
    return destination


def _draft_in(folder: Path) -> Path:
    return folder / f".pellucid-{os.urandom(8).hex()}.tmp"


def _copy_mode(earlier: Path, draft: Path) -> None:
    """A private file stays private when it is replaced."""
    with suppress(FileNotFoundError):
        shutil.copymode(earlier, draft)


def _set_aside(draft: Path, path: Path) -> Path:
    """Gives a finished draft a visible name with the right suffix, if it can be renamed at all."""
    with suppress(OSError):
        return draft.rename(draft.with_name(f"{path.stem}.new-{os.urandom(3).hex()}{path.suffix}"))
    return draft
