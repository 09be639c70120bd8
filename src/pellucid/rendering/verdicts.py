"""Whether `auto` may take an adapter. Each adapter and driver is checked once, and the verdict is cached."""

import json
import os
import subprocess
import sys

from pellucid.backends import cache
from pellucid.backends.cpu.device import core_count
from pellucid.backends.device import COMPILING, Progress, device_name
from pellucid.backends.wgpu import adapters

CHECK = ("-m", "pellucid.rendering.adapter_check")
CHECK_SECONDS = 180


def verdict_on(index: int, progress: Progress | None, recheck: bool = False) -> str:
    """Why the adapter should not be used, or nothing if it should."""
    adapter = adapters.adapter_at(index)
    key = f"verdict on {adapter} {adapter.driver} {core_count()} {cache.source_digest(__file__)}"

    def check() -> bytes:
        if progress:
            progress(f"{COMPILING} to check {adapter.name}, once", None)
        return json.dumps(_run_check(device_name("wgpu", index))).encode()

    if recheck:
        cache.forget(key)
    return str(json.loads(cache.cached(key, check)))


def _run_check(device: str) -> str:
    """In another process, since a faulty driver may crash or hang."""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    command = [sys.executable, "-P", *CHECK, device]
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, env=environment, timeout=CHECK_SECONDS
        )
        return str(json.loads(done.stdout.splitlines()[-1]))
    except subprocess.TimeoutExpired:
        return f"its check took more than {CHECK_SECONDS} s"
    except OSError as error:
        return f"its check could not be started ({error.strerror})"
    except (IndexError, ValueError):
        return f"its check crashed, with status {done.returncode}"
