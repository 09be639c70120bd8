"""Keeps compiled kernels in the user's cache folder, or in the one that PELLUCID_CACHE names."""

import contextlib
import hashlib
import inspect
import os
import tempfile
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from functools import cache
from pathlib import Path

import llvmlite

from pellucid.backends.compiler import build
from pellucid.backends.target import Target
from pellucid.dsl.language import Kernel, T

COMPILED_PACKAGES = ("dsl", "kernel", "accel", "backends")
CHECKSUM_SIZE = hashlib.sha256().digest_size
INTERRUPT_CHECK = 0.1  # Seconds. On Windows a wait with no limit ignores Ctrl-C.

_compiling = threading.Lock()
_this_run: dict[str, bytes] = {}


def compiled(kernel: Kernel, target: Target, features: int, announce: Callable[[], None]) -> bytes:
    """Code for one variant of a kernel. `announce` is called first if it has to be compiled."""
    key = f"{source_digest(inspect.getfile(kernel))} {llvmlite.__version__} {target.identity} {kernel.__qualname__}"

    def compile_variant() -> bytes:
        with _compiling:
            bitcode = cached(key, lambda: build.translate(kernel, target))
            return build.specialise(bitcode, kernel, target, features)

    def compile_interruptibly() -> bytes:
        announce()
        return in_background(compile_variant)

    return cached(f"{key} {features}", compile_interruptibly)


def cached_for(kernel: Kernel, make: Callable[[], bytes]) -> bytes:
    """A result that depends on nothing but a kernel's source."""
    return cached(f"{source_digest(inspect.getfile(kernel))} result of {kernel.__qualname__}", make)


def cached(key: str, make: Callable[[], bytes]) -> bytes:
    """What `make` returns, from the cache if it is there and whole. A cache that cannot be written is skipped."""
    if key not in _this_run:
        path = _path(key)
        _this_run[key] = _read(path) or _write(path, make())
    return _this_run[key]


def forget(key: str) -> None:
    """Has `cached` make this result again."""
    _this_run.pop(key, None)
    with contextlib.suppress(OSError):
        _path(key).unlink()


def folder() -> Path:
    """Where the cache is."""
    if chosen := os.environ.get("PELLUCID_CACHE"):
        return Path(chosen)
    import platformdirs

    return platformdirs.user_cache_path("pellucid")


def _path(key: str) -> Path:
    return folder() / hashlib.sha256(key.encode()).hexdigest()[:32]


def _read(path: Path) -> bytes | None:
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    checksum, content = stored[:CHECKSUM_SIZE], stored[CHECKSUM_SIZE:]
    return content if checksum == _checksum(path, content) else None


def _write(path: Path, content: bytes) -> bytes:
    with contextlib.suppress(OSError):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            draft = Path(scratch, path.name)
            draft.write_bytes(_checksum(path, content) + content)
            draft.replace(path)
    return content


def _checksum(path: Path, content: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + content).digest()


@cache
def source_digest(own_file: str) -> str:
    """A digest of everything that a kernel in this file can be compiled from."""
    root = Path(__file__).parent.parent
    files = [Path(own_file), *(file for name in COMPILED_PACKAGES for file in sorted((root / name).rglob("*.py")))]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def in_background(task: Callable[[], T]) -> T:
    """Runs `task` on another thread, because Ctrl-C cannot interrupt a call into LLVM or a driver's compiler."""
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(task())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    while not outcome.done():
        wait([outcome], INTERRUPT_CHECK)
    return outcome.result()
