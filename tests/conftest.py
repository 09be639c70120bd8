"""Runs the tests that take `device` on each back end. A missing GPU is a skip."""

import pytest
from hypothesis import settings

import pellucid
from pellucid.backends.cpu.device import Cpu
from pellucid.backends.cuda.device import Cuda
from pellucid.backends.cuda.driver import open_driver

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(params=["cpu", "cuda"], scope="session")
def device(request):
    if request.param == "cuda":
        try:
            open_driver(0)
        except pellucid.DeviceError as error:
            pytest.skip(str(error))
    return request.param


@pytest.fixture(scope="session")
def backend(device):
    return Cuda() if device == "cuda" else Cpu()
