"""How large a model may be. A small file can claim any size, so each is checked before memory is allocated."""

import threading

from pellucid.errors import SceneError

MAX_TRIANGLES = 100_000_000  # Instances of a mesh count once.
MAX_OBJECTS = 2_000_000
MAX_NODE_DEPTH = 10_000
MAX_IMAGE_SIDE = 32_768
MAX_IMAGE_PIXELS = 16_384**2
MAX_FILE_BYTES = 4 << 30  # All that a GLB can hold.
MAX_DECODED_BYTES = 8 << 30


def check_limit(what: str, amount: int, unit: str, limit: int) -> None:
    """Refuses `what` if its `amount` is over `limit`."""
    if amount > limit:
        raise SceneError(f"{what} has {amount:,} {unit}, and the limit is {limit:,}")


class MemoryBudget:
    """Counts the bytes that one model decodes to."""

    def __init__(self) -> None:
        self._spent = 0
        self._lock = threading.Lock()  # Images are decoded in threads.

    def spend(self, what: str, size: int) -> None:
        """Call this before allocating `size` bytes for `what`."""
        with self._lock:
            self._spent += size
            check_limit(f"with {what}, the model", self._spent, "bytes of decoded data", MAX_DECODED_BYTES)

    def spend_image(self, what: str, width: int, height: int, bytes_per_pixel: int = 4) -> None:
        """Call this before decoding an image."""
        check_limit(what, max(width, height), "pixels on one side", MAX_IMAGE_SIDE)
        check_limit(what, width * height, "pixels", MAX_IMAGE_PIXELS)
        self.spend(what, width * height * bytes_per_pixel)
