import sys
from functools import cache
from types import SimpleNamespace

import pytest

from pellucid.backends.cuda import device, driver
from pellucid.backends.gpu import launch_sizes
from pellucid.backends.wgpu import adapters

from .mock_driver import MockApi


@pytest.fixture
def api(monkeypatch):
    """Two mock GPUs in place of any real ones. Kernels are not compiled, and launches do what `api.run` does."""
    mock = MockApi()
    monkeypatch.setitem(sys.modules, "cuda", SimpleNamespace())
    monkeypatch.setitem(sys.modules, "cuda.bindings", SimpleNamespace(driver=mock))
    monkeypatch.setattr(device, "open_driver", cache(driver.Driver))  # The real ones are remembered, and must stay so.
    monkeypatch.setattr(device, "compiled", lambda *_: b"")
    monkeypatch.setattr(launch_sizes, "perf_counter", lambda: mock.clock)
    monkeypatch.setattr(adapters, "adapters", tuple)  # Or `auto` would go on to a real one.
    return mock
