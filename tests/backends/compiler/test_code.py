"""What the compiler makes for processors that this machine need not have."""

import importlib
import inspect
import pkgutil
import re
import struct
from pathlib import Path

import pytest

import pellucid.accel
import pellucid.kernel
from pellucid.backends.cache import compiled
from pellucid.backends.compiler import build
from pellucid.backends.cpu.device import cpu_target
from pellucid.backends.cuda import device as cuda
from pellucid.dsl.language import Work
from pellucid.kernel.features import DETERMINISTIC, DISPERSION, INDIRECT_RAYS, INSTANCES, LAYERS, LIT, TEXTURES
from pellucid.kernel.integrator.camera import trace_samples
from tests.accel.test_bvh import shoot

EVERYTHING = INSTANCES | LIT | TEXTURES | LAYERS | INDIRECT_RAYS | DISPERSION
TIERS = {
    "plain": 0,
    "lit": LIT | INDIRECT_RAYS,
    "textured": LIT | INDIRECT_RAYS | TEXTURES,
    "everything": EVERYTHING,
    "deterministic": EVERYTHING & ~INDIRECT_RAYS | DETERMINISTIC,
}
ELF_AARCH64 = 183


def takes_work(function):
    return [each.annotation for each in inspect.signature(function).parameters.values()][1:] == [Work]


def kernels():
    """Each function of the two packages that takes a job and its work."""
    for package in pellucid.kernel, pellucid.accel:
        for found in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            for _, function in inspect.getmembers(importlib.import_module(found.name), inspect.isfunction):
                if function.__module__ == found.name and takes_work(function):
                    yield function


def code_for(kernel, target, features=0):
    return compiled(kernel, target, features, lambda: None)


def assert_single_precision_ptx(kernel, features=0):
    ptx = code_for(kernel, cuda.TARGET, features).decode()
    assert f".entry {build.ENTRY}" in ptx
    assert ".f64" not in ptx
    assert ".extern" not in ptx  # The driver has no library to link with.


@pytest.mark.parametrize(
    "kernel", [each for each in kernels() if each is not trace_samples], ids=lambda each: each.__name__
)
def test_every_kernel_compiles_to_single_precision_ptx(kernel):
    assert_single_precision_ptx(kernel, EVERYTHING)


@pytest.mark.parametrize("tier", TIERS)
def test_every_tier_of_the_tracer_compiles_to_single_precision_ptx(tier):
    assert_single_precision_ptx(trace_samples, TIERS[tier])


def test_gpus_before_ampere_get_none_of_its_instructions():
    new, old = (code_for(shoot, target).decode() for target in (cuda.TARGET, cuda.TARGET_BEFORE_AMPERE))
    assert ".target sm_70" in old
    for instruction in "min.f16x2", "max.f16x2":
        assert instruction in new
        assert instruction not in old
    assert "cvt.rn.f16x2" not in old


def test_plain_glass_does_not_pay_for_other_materials():
    sizes = [
        len(code_for(trace_samples, cuda.TARGET, TIERS[tier])) for tier in ("plain", "lit", "textured", "everything")
    ]
    assert sizes == sorted(set(sizes))


def test_the_tracer_compiles_for_aarch64():
    code = code_for(trace_samples, cpu_target("aarch64-unknown-linux-gnu", "generic", "+neon"))
    assert code.startswith(b"\x7fELF")
    assert struct.unpack_from("<H", code, 18) == (ELF_AARCH64,)


@pytest.mark.parametrize(
    ("triple", "processor", "features", "multiply_add"),
    [
        ("x86_64-unknown-linux-gnu", "skylake-avx512", "+avx512f", r"vfmadd\d+ps\s.*zmm"),
        ("x86_64-unknown-linux-gnu", "haswell", "+avx2,+fma", r"vfmadd\d+ps\s.*ymm"),
        ("aarch64-unknown-linux-gnu", "generic", "+neon", r"fmla\s+v\d+\.4s"),
    ],
    ids=["AVX-512", "AVX2", "NEON"],
)
def test_traversal_uses_the_widest_vectors(monkeypatch, triple, processor, features, multiply_add):
    target = cpu_target(triple, processor, features)
    monkeypatch.setattr(build.llvm.TargetMachine, "emit_object", build.llvm.TargetMachine.emit_assembly)
    assembly = build.specialise(build.translate(shoot, target), shoot, target, 0)
    assert len(re.findall(multiply_add, assembly)) >= 6  # One for each side of the boxes.


def test_one_module_uses_the_internals_of_numba():
    package = Path(pellucid.__file__).parent
    users = [each.name for each in package.rglob("*.py") if "numba.core" in each.read_text(encoding="utf-8")]
    assert users == ["pipeline.py"]
