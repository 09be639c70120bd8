"""Ways in which a file system fails."""

import errno
import os
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import pytest


@contextmanager
def disk_full_at(size):
    """A write past this size is cut short, and the next one fails, just as when a disk fills."""
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        with patch("sys.dont_write_bytecode", True):  # Bytecode that is cut short would break later imports.
            yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def refuse_renames_to(path):
    """As Windows does while another program has the file open."""
    replace = Path.replace

    def refusing(source, target):
        if os.path.realpath(target) == os.path.realpath(path):
            raise PermissionError(errno.EACCES, "Access is denied")
        return replace(source, target)

    return patch.object(Path, "replace", refusing)
