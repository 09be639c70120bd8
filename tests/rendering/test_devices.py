"""Which device `auto` takes, with mock adapters and no CUDA."""

import sys
from types import SimpleNamespace

import numpy as np
import pytest

import pellucid
from pellucid.backends import cache
from pellucid.backends.cpu.device import Cpu
from pellucid.backends.wgpu import adapters
from pellucid.backends.wgpu.adapters import Adapter, AdapterError
from pellucid.cli import main
from pellucid.rendering import adapter_check, devices, verdicts

TINY = {"size": (4, 4), "env": 0.5, "quality": "realtime"}


class MockWgpu(Cpu):
    kind, room = "wgpu", 10**6  # In items.

    def __init__(self, index):
        super().__init__()
        self.index = index

    def allocate(self, dtype, length):
        if length > self.room:
            raise AdapterError("it does not fit")
        return super().allocate(dtype, length)


def mock_adapter(name, kind, driver="1"):
    return Adapter(name, kind, "Vulkan", driver, 1 << 30, frozenset(), None)


def no_cuda(*_):
    raise devices.driver.NoGpuError("no CUDA")


@pytest.fixture
def machine(monkeypatch, tmp_path):
    """Its `faults` are what the checks find, and `checked` lists those that ran."""
    found = [mock_adapter("Big", "discrete"), mock_adapter("Small", "integrated"), mock_adapter("Soft", "software")]
    mock, path = SimpleNamespace(adapters=found, faults={}, checked=[]), cache._path
    monkeypatch.setattr(adapters, "adapters", lambda: mock.adapters)
    monkeypatch.setattr(adapters, "may_have_gpu", lambda: True)
    monkeypatch.setattr(devices, "Cuda", no_cuda)
    monkeypatch.setattr(devices.driver, "describe_gpus", no_cuda)
    monkeypatch.setattr(devices, "Wgpu", MockWgpu)
    monkeypatch.setattr(verdicts, "_run_check", lambda name: mock.checked.append(name) or mock.faults.get(name, ""))
    monkeypatch.setattr(cache, "_this_run", {})
    monkeypatch.setattr(cache, "_path", lambda key: tmp_path / path(key).name if "verdict" in key else path(key))
    return mock


def taken(**settings):
    return pellucid.Renderer(pellucid.Scene(), **TINY, **settings).device


def test_an_adapter_is_checked_once_for_each_driver(machine):
    assert taken() == "wgpu"
    cache._this_run.clear()
    assert (taken(), machine.checked) == ("wgpu", ["wgpu"])
    machine.adapters[0] = mock_adapter("Big", "discrete", driver="2")
    assert (taken(), machine.checked) == ("wgpu", ["wgpu"] * 2)
    pellucid.devices(recheck=True)
    assert machine.checked == ["wgpu"] * 3


def test_an_adapter_that_fails_its_check_is_passed_over_with_a_notice(machine):
    machine.faults["wgpu"] = "it is wrong"
    with pytest.warns(pellucid.Notice, match="Big.*it is wrong"):
        assert taken() == "wgpu:1"
    assert taken(device="wgpu") == "wgpu"


@pytest.mark.filterwarnings("error")
def test_a_software_adapter_is_taken_only_by_name(machine):
    del machine.adapters[:2]
    assert (taken(), taken(device="wgpu"), machine.checked) == ("cpu", "wgpu", [])
    assert pellucid.device_count("wgpu") == 0


def test_a_machine_with_no_gpu_does_not_start_wgpu(machine, monkeypatch):
    monkeypatch.setattr(adapters, "may_have_gpu", lambda: False)
    monkeypatch.setattr(adapters, "adapters", None)
    assert taken() == "cpu"


def test_a_frame_that_does_not_fit_moves_auto_to_the_cpu(machine):
    renderer = pellucid.Renderer(pellucid.Scene(), **TINY)
    with pytest.warns(pellucid.Notice, match="CPU.*does not fit"):
        frame = renderer.render()
    assert (frame.stats.device, renderer.device) == ("cpu", "cpu")
    np.testing.assert_allclose(frame.color, 0.5, rtol=1e-3)
    with pytest.raises(pellucid.DeviceError, match="does not fit"):
        pellucid.render(pellucid.Scene(), device="wgpu", **TINY)


def test_the_command_gives_a_reason_for_each_device(machine, capsys):
    machine.faults["wgpu"] = "it is wrong"
    assert main(["devices"]) == 0
    lines = capsys.readouterr().out.splitlines()
    reasons = {name.split()[0]: reason.strip() for name, reason in zip(lines[::2], lines[1::2], strict=True)}
    assert reasons == {
        "cuda": "passed over: no CUDA",
        "wgpu": "passed over: it is wrong",
        "wgpu:1": "auto takes this",
        "wgpu:2": f"passed over: {devices.SOFTWARE}",
        "cpu": "passed over: wgpu:1 comes first",
    }


@pytest.mark.parametrize(("found", "message"), [((), "found no adapter: it needs"), ((None,), "'wgpu:1': it sees 1")])
def test_a_missing_adapter_is_a_clear_error(monkeypatch, found, message):
    monkeypatch.setattr(adapters, "adapters", lambda: found)
    with pytest.raises(pellucid.DeviceError, match=message):
        taken(device="wgpu:1")


def test_the_check_reports_from_its_own_process():
    assert "wgpu found no adapter" in verdicts._run_check("wgpu:99")


def test_a_check_that_crashes_or_hangs_is_a_fault(monkeypatch):
    monkeypatch.setattr(verdicts, "CHECK", ("-c", "raise SystemExit(7)"))
    assert verdicts._run_check("wgpu") == "its check crashed, with status 7"
    monkeypatch.setattr(verdicts, "CHECK", ("-c", "import threading; threading.Event().wait()"))
    monkeypatch.setattr(verdicts, "CHECK_SECONDS", 0.1)
    assert "took more than" in verdicts._run_check("wgpu")
    monkeypatch.setattr(sys, "executable", "no-such-python")
    assert "could not be started" in verdicts._run_check("wgpu")


def test_the_check_tells_a_wrong_picture_and_a_slow_adapter(monkeypatch):
    monkeypatch.setattr(adapter_check, "TIMED_SIZE", (8, 8))
    assert adapter_check.wrong_answer("cpu") == ""
    assert adapter_check._seconds("cpu") > 0
    monkeypatch.setattr(adapter_check, "_seconds", {"wgpu": 3.0, "cpu": 2.0, "wgpu:1": 1.0}.get)
    assert "1.5 times as long" in adapter_check.slowness("wgpu")
    assert adapter_check.slowness("wgpu:1") == ""
    monkeypatch.setattr(adapter_check, "IOR", 1.7)
    assert "wrongly" in adapter_check.find_fault("cpu")
