"""Guards that keep a run from writing over its own inputs, or into another run's folder."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pellucid.errors import OutputError

LOCK_FILE = ".pellucid.lock"


def protect_inputs(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Raises `OutputError` if an output is one of the inputs, under any name: by a link, or in another letter case."""
    read = {identity: path for path in inputs if (identity := _identity(path))}
    for path in outputs:
        if (identity := _identity(path)) in read:
            name = read[identity].name
            raise OutputError(f"cannot write {str(path)!r}: it would replace the input {name!r}: choose another output")


def _identity(path: Path) -> tuple[int, int] | str | None:
    """The device and inode of a file, or None if it does not exist. Some network drives have no inodes."""
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    return (status.st_dev, status.st_ino) if status.st_ino else str(path.resolve()).casefold()


@contextmanager
def locked_folder(folder: Path) -> Iterator[None]:
    """Makes the folder and keeps other runs out of it. The system releases the lock if the process is killed."""
    from filelock import FileLock, Timeout

    lock = FileLock(folder / LOCK_FILE, blocking=False)
    with OutputError.naming(folder):
        folder.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire()
        except Timeout:
            raise OSError("another run is writing there: wait for it to end, or choose another output") from None
    try:
        yield
    finally:
        # Unlinked while it is held, so that a newcomer cannot lock it first. On Windows, `release` removes it.
        with suppress(OSError):
            (folder / LOCK_FILE).unlink()
        lock.release()
