"""Chromium's compiler, Tint, as a second opinion on the WGSL. It is stricter than wgpu's."""

import pytest

from pellucid.backends.wgpu.target import wgsl_target
from pellucid.kernel.integrator.camera import trace_samples
from tests.backends.compiler.test_code import EVERYTHING, code_for, kernels
from tests.viewer.test_page import CHROMIUM, sync_playwright

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on the PATH")

FLAGS = ["--enable-unsafe-webgpu", "--use-webgpu-adapter=swiftshader"]
OPEN = """async () => {
    const adapter = await navigator.gpu?.requestAdapter();
    if (!adapter) return null;
    const requiredFeatures = ["subgroups", "shader-f16"].filter(name => adapter.features.has(name));
    window.device = await adapter.requestDevice({requiredFeatures});
    return requiredFeatures;
}"""
COMPILE = """async code => {
    const {messages} = await device.createShaderModule({code}).getCompilationInfo();
    return messages.filter(each => each.type == "error").map(each => `${each.lineNum}: ${each.message}`);
}"""
# wgpu's compiler does not take these lines, and needs neither.
SUBGROUPS = "enable subgroups;\ndiagnostic(off, subgroup_uniformity);\n"


@pytest.fixture(scope="module")
def webgpu(tmp_path_factory):
    """The optional features that it has, and a function that gives a shader's errors."""
    blank = tmp_path_factory.mktemp("webgpu") / "blank.html"
    blank.touch()
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS) as browser:
        page = browser.new_page()
        page.goto(blank.as_uri())
        if (features := page.evaluate(OPEN)) is None:
            pytest.skip("this Chromium has no WebGPU")
        yield features, lambda code: page.evaluate(COMPILE, code)


def test_it_reports_errors(webgpu):
    assert webgpu[1]("fn f() { let x: u64 = 0; }")


@pytest.mark.parametrize(
    "kernel", [each for each in kernels() if ".accel." not in each.__module__], ids=lambda each: each.__name__
)
def test_every_kernel_compiles_with_no_optional_feature(webgpu, kernel):
    code = code_for(kernel, wgsl_target(subgroups=False, halves=False, persistent=True), EVERYTHING).decode()
    assert "enable" not in code
    assert webgpu[1](code) == []


def test_the_tracer_compiles_with_the_optional_features(webgpu):
    features, errors_in = webgpu
    if "subgroups" not in features:
        pytest.skip("this Chromium has no subgroups")
    target = wgsl_target(subgroups=True, halves="shader-f16" in features, persistent=True)
    assert errors_in(SUBGROUPS + code_for(trace_samples, target, EVERYTHING).decode()) == []
