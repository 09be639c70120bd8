"""Files that are written whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from pellucid.errors import OutputError


def check_writable(path: str | os.PathLike[str]) -> None:
    """Raises `OutputError` now if `replacing` would. It changes nothing."""
    with _draft_of(path) as (draft, _):
        draft.touch(exist_ok=False)


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """An open file that takes the place of `path` only once it is complete."""
    with _draft_of(path) as (draft, destination):
        with draft.open("xb") as file:
            if destination.exists():
                shutil.copymode(destination, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(destination)


@contextmanager
def _draft_of(path: str | os.PathLike[str]) -> Iterator[tuple[Path, Path]]:
    """A spare name beside the file that `path` leads to, and that file. The spare is removed afterwards."""
    with OutputError.naming(path):
        destination = Path(os.path.realpath(path))
        if not destination.parent.is_dir():
            raise OSError(f"there is no folder {str(destination.parent)!r}")
        if destination.exists() and not destination.is_file():
            raise OSError("it is a folder or a device")
        if destination.exists() and not os.access(destination, os.W_OK):
            raise OSError("it is read-only")
        draft = destination.with_name(f".pellucid-{os.urandom(8).hex()}.tmp")
        try:
            yield draft, destination
        finally:
            draft.unlink(missing_ok=True)
