"""The `pellucid` command."""

import signal
from collections.abc import Sequence

from pellucid.cli.signals import Terminated, deferring_interrupts, terminating_gracefully
from pellucid.cli.terminal import say_why

SIGNALLED = 128  # Shells report this plus the signal's number.


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs a command, and returns its exit status."""
    try:
        with deferring_interrupts():
            from pellucid.cli.commands import run
        with terminating_gracefully():
            return run(arguments)
    except KeyboardInterrupt as interrupt:
        say_why("Interrupted", interrupt)
        return SIGNALLED + (interrupt.number if isinstance(interrupt, Terminated) else signal.SIGINT)
