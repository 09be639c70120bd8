"""Progress on stderr, and results on stdout."""

import io
import os
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

from pellucid.cli.terminal import progress_display


def test_a_terminal_gets_a_bar(monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    with progress_display() as progress:
        progress("Compiling kernels", None)
        progress("Rendering", 0.25)
    assert "Rendering" in terminal.getvalue()
    assert "25%" in terminal.getvalue()


def test_a_log_gets_a_line_each_minute(capsys, monkeypatch):
    clock = Mock(return_value=0)
    monkeypatch.setattr("pellucid.cli.terminal.monotonic", clock)
    with progress_display() as progress:
        for clock.return_value in range(0, 200, 10):
            progress("Rendering", clock.return_value / 200)
    assert capsys.readouterr().err.splitlines() == ["Rendering: 30%", "Rendering: 60%", "Rendering: 90%"]


def info_into(stdout):
    Path("face.obj").write_text("v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n")
    command = [sys.executable, "-m", "pellucid", "info", "face.obj"]
    done = subprocess.run(command, stdout=stdout, stderr=subprocess.PIPE, text=True, check=False)
    return done.returncode, done.stderr.splitlines()


def test_a_reader_may_stop_early():
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "wb") as pipe:
        assert info_into(pipe) == (0, [])


def test_a_result_that_cannot_be_written_is_one_line():
    with Path(os.devnull).open("rb") as read_only:
        status, (line,) = info_into(read_only)
    assert status == 1 and line.startswith("error: cannot write the result")
