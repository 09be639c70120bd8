"""Numbers written as text, parsed as whole arrays."""

import warnings

import numpy as np

from pellucid.scene.topology import Indices

SPACE, NEWLINE = b" \n"


def find_words(text: bytes) -> tuple[Indices, Indices]:
    """Where each word starts, and how many each line has. `text` must start and end with a line break."""
    data = np.frombuffer(text, np.uint8)
    blank = data <= SPACE
    starts = np.flatnonzero(blank[:-1] & ~blank[1:]) + 1
    return starts, np.diff(starts.searchsorted(np.flatnonzero(data == NEWLINE)))


def parse_numbers(text: bytes, dtype: type, count: int) -> np.ndarray | None:
    """Exactly `count` numbers, or None."""
    try:
        with warnings.catch_warnings(action="error", category=DeprecationWarning):  # NumPy before 2.3 only warns.
            numbers: np.ndarray = np.fromstring(text, dtype, sep=" ") if count else np.empty(0, dtype)
    except (ValueError, DeprecationWarning):
        return None
    return numbers if len(numbers) == count else None


def first_faulty(lines: list[bytes], dtype: type) -> int:
    """The index of the first of `lines` that is not all numbers, found by bisection. There must be one."""
    low, high = 0, len(lines)
    while high - low > 1:
        middle = (low + high) // 2
        head = b" ".join(lines[low:middle])
        low, high = (low, middle) if parse_numbers(head, dtype, len(head.split())) is None else (middle, high)
    return low
