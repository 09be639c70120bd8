"""Reading TOML files whose keys are the keywords of Python functions."""

import inspect
import re
import tomllib
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any

from pellucid.errors import SceneError
from pellucid.formats.libraries import decoding
from pellucid.formats.read.files import as_text, read_file
from pellucid.scene.names import check_names

Table = dict[str, Any]

BACKSLASH_ADVICE = "write a path with /, or in 'single quotes'"


def read_document(path: Path, version: int, keys: Collection[str]) -> Table:
    """A TOML file of this format version, with none but these keys."""
    try:
        document = tomllib.loads(as_text(read_file(path)))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        advice = f": {BACKSLASH_ADVICE}" if re.search("Unescaped|hex value|Escaped", str(error)) else ""
        raise SceneError(f"it is not valid TOML: {error}{advice}") from None
    if (found := document.get("version", version)) != version:
        raise SceneError(f"it has version {found!r}, and this Pellucid reads only `version = {version}`")
    check_names("key", document, keys)
    return document


def entries(section: str, given: Any) -> Iterator[tuple[str, Table]]:
    """The tables of a section, which may be written as [section] or [[section]], and what messages call each."""
    for number, table in enumerate(given if isinstance(given, list) else [given], 1):
        where = f"[[{section}]] number {number}" if isinstance(given, list) else f"[{section}]"
        yield where, as_table(where, table)


def keys_of(*functions: Callable[..., Any]) -> list[str]:
    parameters = (each for function in functions for each in inspect.signature(function).parameters.values())
    return [each.name for each in parameters if each.kind is not each.VAR_KEYWORD]


def call(function: Callable[..., Any], table: Table, *passed_on_to: Callable[..., Any]) -> Any:
    """Calls `function` with a table as its keywords, after checking their names."""
    check_names("key", table, keys_of(function, *passed_on_to))
    for each in inspect.signature(function).parameters.values():
        if each.default is each.empty and each.kind is not each.VAR_KEYWORD and each.name not in table:
            raise SceneError(f"it needs {each.name!r}")
    check_types(table, function, *passed_on_to)
    with decoding("its values"):
        return function(**table)


def check_types(table: Table, *functions: Callable[..., Any]) -> None:
    """Python would take "no" for true, and a number for a name."""
    for each in (each for function in functions for each in inspect.signature(function).parameters.values()):
        if isinstance(each.default, bool | str) and not isinstance(
            table.get(each.name, each.default), type(each.default)
        ):
            kind = "true or false" if isinstance(each.default, bool) else "text"
            raise SceneError(f"{each.name} must be {kind}, not {table[each.name]!r}")


def choose(key: str, name: Any, choices: dict[str, Any]) -> Any:
    if name is None:
        raise SceneError(f"it needs {key!r}, one of {', '.join(choices)}")
    check_names(key, [as_string(key, name)], choices)
    return choices[name]


def as_table(what: str, value: Any) -> Table:
    if not isinstance(value, dict):
        raise SceneError(f"{what} must be a table, not {value!r}")
    return value


def as_string(what: str, value: Any) -> str:
    if not isinstance(value, str):
        raise SceneError(f"{what} must be text in quotes, not {value!r}")
    return value


def as_file_name(what: str, value: Any) -> str:
    """A path that may have been written on Windows, with forward slashes."""
    name = as_string(what, value)
    if any(letter < " " for letter in name):  # TOML reads the "\t" of "models\table.glb" as a tab.
        raise SceneError(f"{what} is not a file name, as {name!r} holds an escape: {BACKSLASH_ADVICE}")
    return name.replace("\\", "/")
