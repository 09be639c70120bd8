"""The elements of a PLY file, parsed as whole arrays.

trimesh's parser loops over the lines of a text file, and cannot read a binary one whose faces differ in size.
"""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from pellucid.errors import SceneError
from pellucid.formats.read.files import as_text
from pellucid.formats.read.numerals import find_words, first_faulty, parse_numbers
from pellucid.scene.topology import Indices, blocks, run_starts

BYTE_ORDERS = {"ascii": "=", "binary": "<", "binary_little_endian": "<", "binary_big_endian": ">"}
# A type may also go by its size, as in NumPy: "uint8", "float32".
TYPES = {"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4"}
TYPES |= {"long": "i8", "ulong": "u8", "half": "f2", "float": "f4", "double": "f8"}
TYPES |= {np.dtype(code).name: code for code in TYPES.values()}


class Property(NamedTuple):
    """One column of an element. It is a list if it has a `size_type`."""

    name: str
    type: np.dtype
    size_type: np.dtype | None


class Element(NamedTuple):
    """What the header says of one table, such as the vertices."""

    name: str
    rows: int
    properties: list[Property]


class Column(NamedTuple):
    """A property's values in a run, and for a list, how many each row has."""

    values: np.ndarray
    sizes: Indices | None


Columns = dict[str, Column]


class PlyFile:
    """A text or binary PLY file. Only its header is read at first."""

    def __init__(self, data: bytes) -> None:
        if not (end := re.search(rb"end_header[ \t]*(\r?\n|\r)", data)):
            raise SceneError("the file is truncated, or is not PLY: it has no 'end_header'")
        self.header = [line.strip() for line in re.split(r"\r\n?|\n", as_text(data[: end.start()]))]
        self._body = memoryview(data)[end.end() :]
        self._format = ""
        self._elements: list[Element] = []
        for number, line in enumerate(self.header, 1):
            try:
                self._declare(line.lower().split())
            except (LookupError, ValueError):
                raise SceneError(f"line {number}, {line[:80]!r}, is not valid in a PLY header") from None

    def read(self, *names: str) -> list[Columns]:
        """The columns of the elements with these names. One that is missing or has no rows has no columns."""
        body = _TextBody(bytes(self._body), len(self.header)) if self._format == "ascii" else _BinaryBody(self._body)
        elements = [each for each in self._elements if each.rows and each.properties]
        while elements and elements[-1].name not in names:
            elements.pop()
        tables = {each.name: body.read(each) for each in elements}
        return [tables.get(name, {}) for name in names]

    def _declare(self, words: list[str]) -> None:
        def typed(name: str) -> np.dtype:
            return np.dtype(BYTE_ORDERS[self._format] + TYPES[name])

        match words:
            case ["format", name, *_] if name in BYTE_ORDERS:
                self._format = name
            case ["element", name, rows] if rows.isdecimal():
                self._elements.append(Element(name, int(rows), []))
            case ["property", "list", size_type, kind, name]:
                self._elements[-1].properties.append(Property(name, typed(kind), typed(size_type)))
            case ["property", kind, name]:
                self._elements[-1].properties.append(Property(name, typed(kind), None))
            case ["format" | "element" | "property", *_]:
                raise ValueError


class _Rows:
    """Steps through the properties of many rows at once.

    `view` gives, for a type, an array of the value at every offset, and how many offsets one value takes.
    """

    def __init__(self, element: Element, view: Callable[[np.dtype], tuple[np.ndarray, int]], limit: int) -> None:
        self._properties, self._view, self._limit = element.properties, view, limit

    def ends(self, starts: Indices) -> Indices:
        """Where the rows that start at `starts` end. Those that do not fit end just past the limit."""
        *_, (_, _, ends) = self._steps(starts)
        return np.minimum(ends, self._limit + 1)

    def columns(self, starts: Indices) -> Columns:
        """The values of the rows that start at `starts`, which must fit."""
        columns = {}
        for each, (offsets, sizes, _) in zip(self._properties, self._steps(starts), strict=True):
            values, width = self._view(each.type)
            if sizes is not None:
                offsets = np.repeat(offsets - width * run_starts(sizes), sizes) + width * np.arange(sizes.sum())
            columns[each.name] = Column(values[offsets], sizes)
        return columns

    def _steps(self, offsets: Indices) -> Iterator[tuple[Indices, Indices | None, Indices]]:
        """For each property: where its values start, how many there are if it is a list, and where they end."""
        for each in self._properties:
            sizes = None
            if each.size_type is not None:
                values, width = self._view(each.size_type)
                written = values[np.minimum(offsets, self._limit)]
                sizes = np.where((written >= 0) & (written <= self._limit), written, np.intp(self._limit))
                sizes, offsets = sizes.astype(np.intp, copy=False), offsets + width
            ends = offsets + self._view(each.type)[1] * (1 if sizes is None else sizes)
            yield offsets, sizes, ends
            offsets = ends


class _TextBody:
    """A row is a line, and offsets count words. Fractions keep all their digits, whatever type they are given."""

    def __init__(self, text: bytes, first_line: int) -> None:
        text = b"\n" + text.rstrip(b"\0\x1a").replace(b"\r\n", b"\n").replace(b"\r", b"\n") + b"\n"
        self._text, self._first_line = re.sub(rb"#.*", b"", text), first_line
        words, sizes = find_words(self._text)
        numbers = parse_numbers(self._text, np.float64, len(words))
        if numbers is None:
            line = first_faulty(self._text.split(b"\n")[1:], np.float64)
            raise self._error(line, "has something that is not a number")
        self._numbers, self._bounds = np.append(numbers, 0), np.append(0, np.cumsum(sizes))
        self._unread = np.flatnonzero(sizes)

    def read(self, element: Element) -> Columns:
        """The next element."""
        if element.rows > len(self._unread):
            raise _truncated(element)
        lines, self._unread = np.split(self._unread, [element.rows])
        rows, starts = _Rows(element, lambda _: (self._numbers, 1), len(self._numbers) - 1), self._bounds[lines]
        short = lines[rows.ends(starts) > self._bounds[lines + 1]]
        if len(short):
            raise self._error(short[0], f"is truncated: it is too short for a {element.name!r}")
        columns = rows.columns(starts)
        for each in element.properties:
            values, sizes = columns[each.name]
            # Text is often loose about its types, so values that do not fit theirs stay as they were written.
            if each.type.kind != "f" and np.array_equal(whole := values.astype(each.type), values):
                columns[each.name] = Column(whole, sizes)
        return columns

    def _error(self, line: int, fault: str) -> SceneError:
        text = self._text.split(b"\n", line + 2)[line + 1].decode(errors="replace")
        return SceneError(f"line {self._first_line + line + 1}, {text[:80]!r}, {fault}")


class _BinaryBody:
    """Rows follow each other without a gap, and offsets count bytes."""

    def __init__(self, data: memoryview) -> None:
        self._size, self._start = len(data), 0
        self._data = b"".join([data, bytes(8)])  # So that a value of any type can be read at every offset.

    def read(self, element: Element) -> Columns:
        """The next element."""
        if element.rows > self._size - self._start:
            raise _truncated(element)
        rows = _Rows(element, self._view, self._size)
        stride = rows.ends(np.array([self._start]))[0] - self._start
        bounds = self._start + stride * np.arange(element.rows + 1)
        if not np.array_equal(rows.ends(bounds[:-1]), bounds[1:]):
            bounds = self._uneven_bounds(rows, element.rows)
        if bounds[-1] > self._size:
            raise _truncated(element)
        self._start = int(bounds[-1])
        return rows.columns(bounds[:-1])

    def _view(self, dtype: np.dtype) -> tuple[np.ndarray, int]:
        return np.ndarray(self._size + 1, dtype, self._data, strides=1), dtype.itemsize

    def _uneven_bounds(self, rows: _Rows, count: int) -> Indices:
        """Where rows of different lengths start, and the last one ends. Pointer doubling finds them with no loop."""
        jumps = np.empty(self._size + 2 - self._start, np.intp)
        for block in blocks(len(jumps)):
            jumps[block] = rows.ends(np.arange(*block.indices(len(jumps))) + self._start) - self._start
        bounds = np.zeros(1, np.intp)
        while len(bounds) <= count:
            bounds, jumps = np.concatenate([bounds, jumps[bounds]]), jumps.take(jumps)
        return self._start + bounds[: count + 1]


def _truncated(element: Element) -> SceneError:
    return SceneError(f"the file is truncated: it ends before the last of its {element.rows:,} {element.name!r} rows")
