import warnings

import pytest

from pellucid import Notice
from tests.formats.read.files import Gltf


@pytest.fixture
def gltf():
    return Gltf()


@pytest.fixture(autouse=True)
def unexpected_notices_fail():
    with warnings.catch_warnings(action="error", category=Notice):
        yield
