"""Calling the libraries that decode files, so that their failures become Pellucid's errors."""

import importlib
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType

from pellucid.errors import MissingExtraError, PellucidError, SceneError


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Imports a module that the package extra called `extra` installs."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtraError.for_extra(extra, purpose) from error


@contextmanager
def decoding(what: str) -> Iterator[None]:
    """Reports any failure inside as damage to `what`. Decoders raise nearly every kind of exception on bad data."""
    try:
        yield
    except (PellucidError, MemoryError):
        raise
    except Exception as error:
        reason = " ".join(str(error).split())[:200] or type(error).__name__
        raise SceneError(f"cannot decode {what}: {reason if reason.isprintable() else repr(reason)}") from error


@contextmanager
def error_context(where: str) -> Iterator[None]:
    """Puts `where` before the message of any SceneError raised inside."""
    try:
        yield
    except SceneError as error:
        raise SceneError(f"{where}: {error}") from error.__cause__
