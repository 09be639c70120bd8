"""Finding things by the names that people type."""

import difflib
import unicodedata
from collections.abc import Collection, Iterable, Sequence

from pellucid.errors import SceneError

MAX_NAMES_LISTED = 12


def composed(name: str) -> str:
    """`name` with its accents stored in one way. macOS stores them in another."""
    return unicodedata.normalize("NFC", name)


def folded(name: str) -> str:
    """`composed`, and without its letter case."""
    return composed(name.casefold())


def suggestion(name: object, known: Iterable[str]) -> str:
    """The end of a message about an unknown `name`: its nearest match, or else the choices."""
    choices = list(dict.fromkeys(filter(None, known)))
    spellings = {folded(each): each for each in choices}
    if nearest := difflib.get_close_matches(folded(str(name)), spellings, 1):
        return f"did you mean {spellings[nearest[0]]!r}?"
    more = ", ..." if len(choices) > MAX_NAMES_LISTED else ""
    return f"choose from {', '.join(map(repr, choices[:MAX_NAMES_LISTED]))}{more}" if choices else "none has a name"


def check_names(kind: str, given: Iterable[str], known: Collection[str]) -> None:
    """Refuses the first of `given` that is not `known`."""
    for name in given:
        if name not in known:
            raise SceneError(f"unknown {kind} {name!r}: {suggestion(name, known)}")


def find_named(kind: str, choice: str | int, names: Sequence[str]) -> int:
    """The index of `choice`, which is one of `names` or an index."""
    wanted = composed(str(choice))
    for spellings in list(map(composed, names)), list(map(str, range(len(names)))):
        if wanted in spellings:
            return spellings.index(wanted)
    raise SceneError(f"there is no {kind} {choice!r}: {suggestion(choice, names) if names else 'there are none'}")
