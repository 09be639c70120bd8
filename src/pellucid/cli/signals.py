"""Ctrl-C, and the other signals that ask a command to stop."""

import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

TERMINATING = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


class Terminated(KeyboardInterrupt):
    """SIGTERM or SIGHUP, which unwinds a command just as Ctrl-C does."""

    def __init__(self, number: int) -> None:
        self.number = number


@contextmanager
def terminating_gracefully() -> Iterator[None]:
    """Turns SIGTERM and SIGHUP into `Terminated`, unless they are ignored, as under `nohup`."""

    def stop(number: int, frame: object) -> None:
        raise Terminated(number)

    with _handling([each for each in TERMINATING if signal.getsignal(each) == signal.SIG_DFL], stop):
        yield


@contextmanager
def deferring_interrupts() -> Iterator[None]:
    """Puts Ctrl-C off until the end. An extension module that is interrupted as it loads reports a broken install."""
    held = []
    with _handling([signal.SIGINT], lambda number, frame: held.append(number)):
        yield
    if held:
        signal.raise_signal(signal.SIGINT)


def restore_default_actions() -> None:
    """Lets these signals end the process at once."""
    for number in signal.SIGINT, *TERMINATING:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.SIG_DFL)


@contextmanager
def _handling(numbers: Iterable[int], handler: Callable[[int, Any], None]) -> Iterator[None]:
    is_main = threading.current_thread() is threading.main_thread()  # No other thread may set handlers.
    previous = {number: signal.signal(number, handler) for number in numbers if is_main}
    try:
        yield
    finally:
        for number, each in previous.items():
            signal.signal(number, each)
