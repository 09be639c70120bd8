"""The statements of an OBJ file, parsed as whole arrays.

trimesh's parser counts negative indices from the end of the file, where the format counts from the face's own line.
That scrambles many files, the Cornell box among them.
"""

import re
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pellucid.errors import SceneError
from pellucid.formats.read.files import as_text
from pellucid.formats.read.numerals import NEWLINE, SPACE, find_words, first_faulty, parse_numbers
from pellucid.scene.topology import Indices, run_starts

SLASH = ord("/")
LONGEST_KEYWORD = 6


class Rows(NamedTuple):
    """The numbers after one keyword: their line indices, all of them in a run, and how many each line has."""

    lines: Indices
    numbers: NDArray[np.float64]
    sizes: Indices

    def columns(self, start: int, count: int, default: float) -> NDArray[np.float64]:
        """Some of each line's numbers, with `default` where a line is too short."""
        wanted = start + np.arange(count)
        places = run_starts(self.sizes)[:, None] + wanted
        return np.where(wanted < self.sizes[:, None], np.append(self.numbers, 0).take(places, mode="clip"), default)


class ObjText:
    """Finds the lines of an OBJ file by their keyword."""

    def __init__(self, data: bytes) -> None:
        text = b"\n" + as_text(data, "backslashreplace").encode()
        text = text.replace(b"\r\n", b"\n").translate(bytes.maketrans(b"\r\t", b"\n "))
        # A continued line leaves a blank one before it, so that the lines after it keep their numbers.
        if b"\\\n" in text:
            text = re.sub(rb"\n *(?!#)((?:.*\\\n)+)", _joined, text)
        self._text = re.sub(rb"\n +", b"\n", text) + b"\n" + b" " * (LONGEST_KEYWORD + 1)
        self._bytes = np.frombuffer(self._text, np.uint8)
        self._breaks = np.flatnonzero(self._bytes == NEWLINE)
        self._initials = self._bytes[self._breaks[:-1] + 1]

    def lines(self, keyword: str) -> Indices:
        """The indices of the lines that start with `keyword`."""
        found = np.flatnonzero(self._initials == ord(keyword[0]))
        for place, letter in enumerate(keyword[1:].encode(), 2):
            found = found[self._bytes[self._breaks[found] + place] == letter]
        return found[self._bytes[self._breaks[found] + len(keyword) + 1] <= SPACE]

    def names(self, keyword: str) -> tuple[Indices, list[str]]:
        """The lines that start with `keyword`, and the rest of each."""
        found = self.lines(keyword)
        return found, [without_comment(self._line(line)[len(keyword) :]) for line in found]

    def rows(self, keyword: str, least: int) -> Rows:
        """The numbers of the lines that start with `keyword`, each of which must have `least` of them."""
        found = self.lines(keyword)
        text = self._arguments(keyword, found)
        starts, sizes = find_words(text)
        rows = Rows(found, self._numbers(text, np.float64, len(starts), found), sizes)
        self.refuse(found[sizes < least], f"needs {least} numbers")
        return rows

    def faces(self) -> tuple[Indices, Indices, Indices]:
        """The face lines, each one's number of corners, and each corner's v, vt and vn as written, or 0."""
        found = self.lines("f")
        text = self._arguments("f", found).replace(b"//", b"/0/").replace(b"/ ", b"/0 ").replace(b"/\n", b"/0\n")
        starts, sizes = find_words(text)
        slashes = np.flatnonzero(np.frombuffer(text, np.uint8) == SLASH)
        fields = 1 + np.diff(slashes.searchsorted(starts), append=len(slashes))
        numbers = self._numbers(text.replace(b"/", b" "), np.int64, int(fields.sum()), found)
        self.refuse(found[sizes < 3], "needs 3 corners")
        firsts, corners = run_starts(fields), np.zeros((len(fields), 3), np.intp)
        for field in range(3):
            corners[:, field] = numbers.take(firsts + field, mode="clip") * (fields > field)
        return found, sizes, corners

    def refuse(self, lines: Indices, fault: str) -> None:
        """Raises an error about the first of `lines`, if there are any."""
        if len(lines):
            raise self._error(lines[0], fault)

    def _error(self, line: int, fault: str) -> SceneError:
        return SceneError(f"line {line + 1}, {self._line(line)[:80]!r}, {fault}")

    def _line(self, line: int) -> str:
        return self._text[self._breaks[line] + 1 : self._breaks[line + 1]].decode()

    def _arguments(self, keyword: str, lines: Indices) -> bytes:
        """These lines without their keyword and comments. Each starts with a line break, and one more ends the last."""
        wanted = np.zeros(len(self._breaks) - 1, bool)
        wanted[lines] = True
        text = self._bytes[: self._breaks[-1]][np.repeat(wanted, np.diff(self._breaks))].tobytes()
        return re.sub(rb"#.*", b"", text.replace(b"\n" + keyword.encode(), b"\n")) + b"\n"

    def _numbers(self, text: bytes, dtype: type, count: int, lines: Indices) -> np.ndarray:
        numbers = parse_numbers(text, dtype, count)
        if numbers is None:
            fault = "has something that is not a number" if dtype is np.float64 else "has a bad index"
            raise self._error(lines[first_faulty(text.split(b"\n")[1:-1], dtype)], fault)
        return numbers


def without_comment(text: str) -> str:
    """A name, without a comment after it. 3ds Max's "Material #25" is a name."""
    return re.split(r"\s#(?!\d)", text, maxsplit=1)[0].strip()


def _joined(match: re.Match[bytes]) -> bytes:
    return b"\n" * match[0].count(b"\n") + match[1].replace(b"\\\n", b" ")
