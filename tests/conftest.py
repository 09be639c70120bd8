"""Runs the tests that take `device` on each back end. A missing GPU is a skip."""

import os

import pytest
from hypothesis import settings

import pellucid
from pellucid.backends.cpu.device import Cpu
from pellucid.backends.cuda.device import Cuda
from pellucid.backends.cuda.driver import open_driver
from pellucid.backends.wgpu.adapters import adapter_at
from pellucid.backends.wgpu.device import Wgpu

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
os.environ.setdefault("GALLIVM_PERF", "nopt")  # Mesa's software adapter takes far longer to optimise than to run.


def pytest_addoption(parser):
    parser.addoption("--wgpu", action="store_true", help="run every test that takes a device on wgpu too")


def pytest_generate_tests(metafunc):
    has_its_own = any("device" in mark.args[0] for mark in metafunc.definition.iter_markers("parametrize"))
    if "device" in metafunc.fixturenames and not has_its_own:
        names = ["cpu", "cuda", *["wgpu"] * metafunc.config.getoption("wgpu")]
        metafunc.parametrize("device", names, indirect=True, scope="session")


def skip_without(find_gpu):
    try:
        return find_gpu(0)
    except pellucid.DeviceError as error:
        pytest.skip(str(error))


@pytest.fixture(scope="session")
def adapter():
    return skip_without(adapter_at)


@pytest.fixture(scope="session")
def device(request):
    if request.param != "cpu":
        skip_without(open_driver if request.param == "cuda" else adapter_at)
    return request.param


@pytest.fixture(scope="session")
def backend(device):
    return {"cpu": Cpu, "cuda": Cuda, "wgpu": Wgpu}[device]()
