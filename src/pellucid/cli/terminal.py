"""Results on stdout, and messages and progress on stderr."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from time import monotonic

import pellucid

LOG_SECONDS = 60

Reporter = Callable[[str, float | None], None]


def say(message: str) -> None:
    """Prints one plain line. Line breaks and terminal escapes, which a name in a file may hold, are spelt out."""
    print("".join(each if each.isprintable() else repr(each)[1:-1] for each in message), file=sys.stderr)


def say_why(message: str, error: BaseException) -> None:
    """Prints why a command ended, and then the error's notes, such as where the finished frames are."""
    with suppress(OSError):  # After SIGHUP the terminal is gone.
        for line in message, *getattr(error, "__notes__", ()):
            say(line)


def show(result: str) -> None:
    """Prints a command's result on stdout. A pipe on Windows cannot take every character, so some may be spelt out."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    try:
        print(result.encode(encoding, "backslashreplace").decode(encoding), flush=True)
    except OSError as error:
        with Path(os.devnull).open("wb") as nowhere:  # Or Python would fail again as it flushes at exit.
            os.dup2(nowhere.fileno(), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):  # A reader such as `head` may stop when it likes.
            raise pellucid.OutputError(f"cannot write the result: {error.strerror}") from None


def show_warning(message: Warning | str, *_: object, **__: object) -> None:
    """Stands in for `warnings.showwarning`, whose source locations mean nothing to a user."""
    say(f"notice: {message}")


@contextmanager
def progress_display() -> Iterator[Reporter]:
    """Gives a renderer's `progress` callback: a bar in a terminal, or else lines. Compiling always gets a line."""
    announced = set()
    with _bar() if sys.stderr.isatty() else nullcontext(_logger()) as display:

        def report(activity: str, fraction: float | None) -> None:
            if activity.startswith("Compiling") and activity not in announced:
                announced.add(activity)
                say(f"{activity}...")
            display(activity, fraction)

        yield report


def _logger() -> Reporter:
    """A line now and then, so that the log of a long job shows it to be alive."""
    said_at = monotonic()

    def log(activity: str, fraction: float | None) -> None:
        nonlocal said_at
        if fraction is not None and monotonic() >= said_at + LOG_SECONDS:
            said_at = monotonic()
            say(f"{activity}: {fraction:.0%}")

    return log


@contextmanager
def _bar() -> Iterator[Reporter]:
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bars:

        def update(activity: str, fraction: float | None) -> None:
            if bars.tasks and bars.tasks[0].description != activity:  # Its speed says nothing of the time now left.
                bars.remove_task(bars.task_ids[0])
            if not bars.tasks:
                bars.add_task(activity, total=None)
            bars.update(bars.task_ids[0], completed=fraction, total=None if fraction is None else 1)

        yield update
