"""Small, undenoised renders on each device."""

import pytest

import pellucid


@pytest.fixture
def renderer(device):
    def make(scene, **settings):
        return pellucid.Renderer(scene, **{"device": device, "size": (16, 16), "env": 0, "denoise": False} | settings)

    return make


@pytest.fixture
def picture(renderer):
    return lambda scene, **settings: renderer(scene, **settings).render().color


@pytest.fixture(params=["realtime", "standard", "reference"])
def preset(request):
    """The settings of each quality, with few enough samples for a test."""
    return {"quality": request.param, "samples": 64 if request.param == "reference" else None}


@pytest.fixture(params=["standard", "reference"])
def unbiased(request):
    """The same for the qualities that have all of the physics."""
    return {"quality": request.param, "samples": 64}
