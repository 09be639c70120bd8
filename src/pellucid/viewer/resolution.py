"""Dynamic resolution: scales a moving picture down to hold the frame rate."""

import math
from collections import deque
from statistics import median

SLOWEST, FASTEST = 1 / 20, 1 / 34  # Seconds a frame. Between these the size is left alone, which keeps the history.
STEP = 2 ** (1 / 4)  # The ratio of the sides of one size to those of the next.
FIRST_PIXELS, FEWEST_PIXELS = 320 * 180, 128 * 72
JUDGED_FRAMES = 3  # Their median ignores one that had to compile or upload.

Size = tuple[int, int]


class DynamicResolution:
    def __init__(self) -> None:
        self._pixels = float(FIRST_PIXELS)
        self._seconds: deque[float] = deque(maxlen=JUDGED_FRAMES)

    def size(self, full: Size) -> Size:
        """The size for a moving frame of a picture whose `full` size is this."""
        scale = min(math.sqrt(self._pixels / math.prod(full)), 1)
        return math.ceil(full[0] * scale), math.ceil(full[1] * scale)

    def note(self, seconds: float, full: Size) -> None:
        """Records how long a moving frame took."""
        self._seconds.append(seconds)
        usual = median(self._seconds)
        if len(self._seconds) < JUDGED_FRAMES or FASTEST <= usual <= SLOWEST:
            return
        steps = max(-4, min(round(math.log(math.sqrt(SLOWEST * FASTEST) / usual, STEP**2)), 4))
        self._pixels = max(min(self._pixels, math.prod(full)) * STEP ** (2 * steps), FEWEST_PIXELS)
        self._seconds.clear()
