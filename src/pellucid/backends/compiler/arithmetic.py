"""Operators and functions on numbers and vectors.

As with Numba's intrinsics, each takes the types of its arguments and says what to emit for them.
"""

import math
import operator
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types

from pellucid.backends.compiler.types import (
    INDEX,
    SCALARS,
    VEC3,
    Vector,
    common_type,
    element_of,
    llvm_type,
    shaped_like,
)
from pellucid.dsl import intrinsics, language

# No reassociation, which would open cracks between triangles, and no assumption that values are finite.
FLOAT_FLAGS = ("contract", "nsz", "arcp", "afn")


class Recipe(NamedTuple):
    """A call's result type, the types to convert its arguments to, and `emit(builder, *arguments)`."""

    result: types.Type
    parameters: Sequence[types.Type]
    emit: Callable[..., Any]


Typer = Callable[..., Recipe]


def call_llvm(builder: ir.IRBuilder, name: str, result: ir.Type, *values: ir.Value, flags: Sequence[str] = ()) -> Any:
    """Calls one of LLVM's intrinsics."""
    signature = ir.FunctionType(result, [value.type for value in values])
    function = builder.module.globals.get(name) or ir.Function(builder.module, signature, name)
    return builder.call(function, values, fastmath=flags)


def _call_overloaded(builder: ir.IRBuilder, name: str, *values: ir.Value, flags: Sequence[str] = ()) -> Any:
    kind = values[0].type
    suffix = f"v{kind.count}{kind.element.intrinsic_name}" if isinstance(kind, ir.VectorType) else kind.intrinsic_name
    return call_llvm(builder, f"llvm.{name}.{suffix}", kind.element if "reduce" in name else kind, *values, flags=flags)


def _choose(kind: types.Type, for_float: str, for_signed: str, for_unsigned: str) -> str:
    return {types.float32: for_float, types.int32: for_signed}.get(element_of(kind), for_unsigned)


def _binary(for_float: str, for_signed: str, for_unsigned: str, left: types.Type, right: types.Type) -> Recipe:
    kind = common_type(left, right, *([] if for_signed else [types.float32]))
    name = _choose(kind, for_float, for_signed, for_unsigned)
    flags = FLOAT_FLAGS if name == for_float else ()
    return Recipe(kind, (kind, kind), lambda builder, a, b: getattr(builder, name)(a, b, flags=flags))


def _compare(symbol: str, left: types.Type, right: types.Type) -> Recipe:
    kind = common_type(left, right)
    name = _choose(kind, "fcmp_unordered" if symbol == "!=" else "fcmp_ordered", "icmp_signed", "icmp_unsigned")
    return Recipe(shaped_like(kind, types.boolean), (kind, kind), lambda b, *pair: getattr(b, name)(symbol, *pair))


def _negate(kind: types.Type) -> Recipe:
    is_float = element_of(kind) == types.float32
    return Recipe(kind, (kind,), lambda builder, x: builder.fneg(x) if is_float else builder.neg(x))


def _float_function(name: str, flags: Sequence[str], *kinds: types.Type) -> Recipe:
    kind = common_type(types.float32, *kinds)
    return Recipe(kind, (kind,) * len(kinds), lambda b, *values: _call_overloaded(b, name, *values, flags=flags))


def _extreme(name: str, *kinds: types.Type) -> Recipe:
    kind = common_type(*kinds)
    chosen = _choose(kind, f"{name}num", f"s{name}", f"u{name}")
    flags = ("nnan", "nsz") if chosen.endswith("num") else ()

    def emit(builder: ir.IRBuilder, *values: ir.Value) -> ir.Value:
        return reduce(lambda a, b: _call_overloaded(builder, chosen, a, b, flags=flags), values)

    return Recipe(kind, (kind,) * len(kinds), emit)


def _select(condition: types.Type, *options: types.Type) -> Recipe:
    kind = common_type(condition, *options)

    def emit(builder: ir.IRBuilder, *values: ir.Value) -> ir.Value:
        chosen = builder.select(*values)
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))  # Or LLVM may make it a branch.
        return chosen

    return Recipe(kind, (shaped_like(condition, types.boolean), kind, kind), emit)


def _conversion(target: types.Type, source: types.Type) -> Recipe:
    kind = shaped_like(source, target)
    return Recipe(kind, (kind,), lambda builder, x: x)


def _reinterpret(source: types.Type, target: types.Type, given: types.Type) -> Recipe:
    kind = shaped_like(given, target)
    return Recipe(kind, (shaped_like(given, source),), lambda builder, x: builder.bitcast(x, llvm_type(kind)))


def _make_vec3(*kinds: types.Type) -> Recipe:
    def emit(builder: ir.IRBuilder, *components: ir.Value) -> ir.Value:
        vector = llvm_type(VEC3)(ir.Undefined)
        for index, component in enumerate(components):
            vector = builder.insert_element(vector, component, INDEX(index))
        return vector

    return _conversion(VEC3, *kinds) if len(kinds) == 1 else Recipe(VEC3, (types.float32,) * 3, emit)


def _highest_bit(kind: types.Type) -> Recipe:
    return Recipe(types.int32, (types.int32,), lambda b, x: b.sub(INDEX(31), b.ctlz(x, ir.IntType(1)(1))))


def _mask_bits(mask: Vector) -> Recipe:
    return Recipe(types.int32, (mask,), lambda b, value: b.zext(b.bitcast(value, ir.IntType(mask.width)), INDEX))


def _least_lane(lanes: Vector) -> Recipe:
    return Recipe(types.int32, (lanes,), lambda builder, value: _call_overloaded(builder, "vector.reduce.smin", value))


def _compress(lanes: Vector, mask: Vector, rest: types.Type) -> Recipe:
    name = "experimental.vector.compress"
    return Recipe(lanes, (lanes, mask, lanes), lambda builder, *values: _call_overloaded(builder, name, *values))


def _expand(lanes: Vector, mask: Vector, others: Vector) -> Recipe:
    name = "x86.avx512.mask.expand"
    return Recipe(lanes, (lanes, mask, lanes), lambda b, new, free, old: _call_overloaded(b, name, new, old, free))


_BINARY = {
    operator.add: ("fadd", "add", "add"),
    operator.sub: ("fsub", "sub", "sub"),
    operator.mul: ("fmul", "mul", "mul"),
    operator.truediv: ("fdiv", "", ""),
    operator.floordiv: ("", "udiv", "udiv"),
    operator.mod: ("", "urem", "urem"),
    operator.lshift: ("", "shl", "shl"),
    operator.rshift: ("", "ashr", "lshr"),
    operator.and_: ("", "and_", "and_"),
    operator.or_: ("", "or_", "or_"),
    operator.xor: ("", "xor", "xor"),
}
_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_COMPARISONS |= {"==": operator.eq, "!=": operator.ne}

TYPERS: dict[Any, Typer] = {
    **{function: partial(_binary, *names) for function, names in _BINARY.items()},
    **{function: partial(_compare, symbol) for symbol, function in _COMPARISONS.items()},
    **{annotation: partial(_conversion, kind) for annotation, kind in SCALARS.items()},
    operator.neg: _negate,
    operator.invert: lambda kind: Recipe(kind, (kind,), ir.IRBuilder.not_),
    operator.not_: lambda kind: Recipe(types.boolean, (types.boolean,), ir.IRBuilder.not_),
    abs: partial(_float_function, "fabs", ()),
    math.copysign: partial(_float_function, "copysign", ()),
    intrinsics.floor: partial(_float_function, "floor", ()),
    intrinsics.fma: partial(_float_function, "fma", ()),
    **dict.fromkeys((math.sqrt, intrinsics.root), partial(_float_function, "sqrt", ("afn",))),
    **dict.fromkeys((min, intrinsics.minimum), partial(_extreme, "min")),
    **dict.fromkeys((max, intrinsics.maximum), partial(_extreme, "max")),
    intrinsics.select: _select,
    intrinsics.bits_of: partial(_reinterpret, types.float32, types.int32),
    intrinsics.float_from: partial(_reinterpret, types.int32, types.float32),
    intrinsics.reverse_bits: lambda kind: Recipe(types.uint32, (types.uint32,), ir.IRBuilder.bitreverse),
    intrinsics.trailing_zeros: lambda kind: Recipe(
        types.int32, (types.int32,), lambda b, x: b.cttz(x, ir.IntType(1)(1))
    ),
    intrinsics.highest_bit: _highest_bit,
    language.Vec3: _make_vec3,
    intrinsics.lane: lambda lanes, index: Recipe(lanes.element, (lanes, types.int32), ir.IRBuilder.extract_element),
    intrinsics.mask_bits: _mask_bits,
    intrinsics.least_lane: _least_lane,
    intrinsics.compress: _compress,
    intrinsics.expand: _expand,
    intrinsics.count_bits: lambda kind: Recipe(types.int32, (types.int32,), ir.IRBuilder.ctpop),
}
