"""Arithmetic on pairs of 16-bit floats, which GPUs do in one instruction. Other processors need it only in tests."""

from functools import partial
from typing import Any

from llvmlite import ir
from numba import types

from pellucid.backends.compiler.arithmetic import Recipe, Typer, call_llvm
from pellucid.backends.compiler.types import INDEX
from pellucid.backends.target import Target
from pellucid.dsl import intrinsics

HALVES, FLOATS = ir.VectorType(ir.HalfType(), 2), ir.VectorType(ir.FloatType(), 2)

# These are named outright, since LLVM would have them flush denormals as the kernel's 32-bit floats do.
INSTRUCTIONS = {
    "fma": "fma.rn.f16x2 $0, $1, $2, $3;",
    "minnum": "min.f16x2 $0, $1, $2;",
    "maxnum": "max.f16x2 $0, $1, $2;",
}
BY_MASK = "{ .reg .b32 mask; set.%s.u32.f16x2 mask, $1, $2; lop3.b32 $0, mask, $1, $2, 0xCA; }"
BEFORE_AMPERE = INSTRUCTIONS | {"minnum": BY_MASK % "lt", "maxnum": BY_MASK % "gt"}
SHORTCUTS: dict[Any, str] = {
    intrinsics.pick_bytes: "prmt.b32 $0, $1, $2, $3;",
    intrinsics.highest_bit: "bfind.u32 $0, $1;",
}


def _widened(builder: ir.IRBuilder, pair: ir.Value) -> ir.Value:
    return builder.fpext(builder.bitcast(pair, HALVES), FLOATS)


def _narrowed(builder: ir.IRBuilder, floats: ir.Value) -> ir.Value:
    return builder.bitcast(builder.fptrunc(floats, HALVES), INDEX)


def _halves_of(builder: ir.IRBuilder, low: ir.Value, high: ir.Value) -> ir.Value:
    floats = builder.insert_element(FLOATS(ir.Undefined), low, INDEX(0))
    return _narrowed(builder, builder.insert_element(floats, high, INDEX(1)))


def _low_half(builder: ir.IRBuilder, pair: ir.Value) -> ir.Value:
    return builder.extract_element(_widened(builder, pair), INDEX(0))


def _instruction(text: str, builder: ir.IRBuilder, *values: ir.Value) -> ir.Value:
    signature = ir.FunctionType(INDEX, [INDEX] * len(values))
    return builder.asm(signature, text, "=r" + ",r" * len(values), values, side_effect=False)


def _operation(target: Target, name: str, *kinds: types.Type) -> Recipe:
    def emit(builder: ir.IRBuilder, *pairs: ir.Value) -> ir.Value:
        if not target.is_gpu:
            widened = (_widened(builder, each) for each in pairs)
            return _narrowed(builder, call_llvm(builder, f"llvm.{name}.v2f32", FLOATS, *widened))
        return _instruction((BEFORE_AMPERE if target.processor == "sm_70" else INSTRUCTIONS)[name], builder, *pairs)

    return Recipe(types.int32, (types.int32,) * len(kinds), emit)


def _on_integers(text: str, *kinds: types.Type) -> Recipe:
    return Recipe(types.int32, (types.int32,) * len(kinds), partial(_instruction, text))


def typers(target: Target) -> dict[Any, Typer]:
    """What to emit for each of the dialect's functions on halves and bytes."""
    shortcuts: dict[Any, Typer] = {function: partial(_on_integers, text) for function, text in SHORTCUTS.items()}
    return (shortcuts if target.is_ptx else {}) | {
        intrinsics.halves_of: lambda *kinds: Recipe(types.int32, (types.float32,) * 2, _halves_of),
        intrinsics.low_half: lambda kind: Recipe(types.float32, (types.int32,), _low_half),
        intrinsics.fma_halves: partial(_operation, target, "fma"),
        intrinsics.min_halves: partial(_operation, target, "minnum"),
        intrinsics.max_halves: partial(_operation, target, "maxnum"),
    }
