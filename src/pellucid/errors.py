"""Everything Pellucid raises or warns about on purpose."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager


class PellucidError(Exception):
    """The base of Pellucid's errors. The message is one line that names the cause."""

    def __str__(self) -> str:
        return re.sub(r"\n\s+", " ", super().__str__())  # It may quote an array, whose repr has many lines.


class SceneError(PellucidError, ValueError):
    """A scene, or a file that it is read from, is missing or invalid."""


class SettingsError(PellucidError, ValueError):
    """A render setting is unknown or out of range."""


class OutputError(PellucidError, OSError):
    """A result cannot be written."""

    @classmethod
    @contextmanager
    def naming(cls, path: str | os.PathLike[str]) -> Iterator[None]:
        """Turns the system's errors within it into one that names `path`."""
        try:
            yield
        except cls:
            raise
        except OSError as error:
            raise cls(f"cannot write {os.fspath(path)!r}: {error.strerror or error}") from None


class DeviceError(PellucidError, RuntimeError):
    """The chosen device is missing, has failed or has run out of memory."""


class MissingExtraError(PellucidError, ImportError):
    """An optional dependency is not installed. The message gives the command that installs it."""

    @classmethod
    def for_extra(cls, extra: str, purpose: str) -> "MissingExtraError":
        """The error for `purpose`, such as "Denoising", which needs the package extra called `extra`."""
        return cls(f"{purpose} needs the '{extra}' extra: run `pip install \".[{extra}]\"` in Pellucid's folder")


class Notice(UserWarning):
    """Part of a scene was skipped or repaired, or a GPU could not be used. The picture is still made."""
