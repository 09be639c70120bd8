"""Hands out ranges of one buffer, since a shader can bind only a few and records hold addresses."""

from bisect import bisect
from collections import deque

ALIGNMENT = 256  # Bytes. No two allocations share a cache line.


class Allocator:
    """First fit, over the addresses from `start` to `end`. That keeps them low, so the buffer can stay small."""

    def __init__(self, start: int, end: int) -> None:
        self._free = [(start, end)]
        self._returned: deque[tuple[int, int]] = deque()

    def allocate(self, size: int) -> int | None:
        """The address of so many bytes, or None if they do not fit."""
        while self._returned:
            self._merge(*self._returned.popleft())
        for index, (start, end) in enumerate(self._free):
            if (rest := start + _padded(size)) <= end:
                self._free[index : index + 1] = [(rest, end)] if rest < end else []
                return start
        return None

    def free(self, address: int, size: int) -> None:
        """Finalizers call this, on any thread and at any moment, so it only leaves a note."""
        self._returned.append((address, address + _padded(size)))

    def _merge(self, start: int, end: int) -> None:
        first = last = bisect(self._free, (start, end))
        if first > 0 and self._free[first - 1][1] == start:
            first, start = first - 1, self._free[first - 1][0]
        if last < len(self._free) and self._free[last][0] == end:
            last, end = last + 1, self._free[last][1]
        self._free[first:last] = [(start, end)]


def _padded(size: int) -> int:
    return max(size + -size % ALIGNMENT, ALIGNMENT)
