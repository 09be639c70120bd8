"""What is compiled differently for WGSL. A call of `wgsl.NAME` is left for `backends.wgsl` to translate."""

from functools import partial
from typing import Any

from llvmlite import ir
from numba import types

from pellucid.backends.compiler.arithmetic import Recipe, Typer, call_llvm
from pellucid.backends.compiler.types import INDEX, llvm_type
from pellucid.backends.target import Target
from pellucid.dsl import intrinsics

QUAD = ir.VectorType(INDEX, 4)
PURE, AMONG_LANES = ("readnone", "nounwind", "willreturn", "nomerge"), ("convergent", "nounwind")


class _Attributes(ir.FunctionAttributes):
    _known = frozenset(PURE + AMONG_LANES)  # llvmlite's own list lacks some.


def call_wgsl(name: str, result: ir.Type, builder: ir.IRBuilder, *values: ir.Value, traits: Any = PURE) -> Any:
    call = call_llvm(builder, f"wgsl.{name}", result, *values)
    call.callee.attributes = _Attributes(traits)
    return call


def load_constant(builder: ir.IRBuilder, held: ir.Type, base: ir.Value, offset: int) -> ir.Value:
    """Reads from an aligned record by quads of 16 bytes. Drivers do not know the alignment, so they merge no loads."""

    def word(start: int) -> ir.Value:
        quad = call_wgsl("quad", QUAD, builder, builder.gep(base, [INDEX(start - start % 16)]))
        return builder.extract_element(quad, INDEX(start % 16 // 4))

    if isinstance(held, ir.VectorType):
        vector = held(ir.Undefined)
        for lane in range(held.count):
            vector = builder.insert_element(
                vector, load_constant(builder, held.element, base, offset + 4 * lane), INDEX(lane)
            )
        return vector
    if isinstance(held, ir.PointerType):
        return builder.inttoptr(word(offset), held)
    if isinstance(held, ir.FloatType):
        return builder.bitcast(word(offset), held)
    if held.width == 64:
        low, high = (builder.zext(word(start), held) for start in (offset, offset + 4))
        return builder.or_(low, builder.shl(high, held(32)))
    return builder.trunc(builder.lshr(word(offset), INDEX(offset % 4 * 8)), held)


def _function(name: str, traits: Any, result: types.Type, parameter: types.Type, *given: types.Type) -> Recipe:
    return Recipe(result, [parameter] * len(given), partial(call_wgsl, name, llvm_type(result), traits=traits))


def typers(target: Target) -> dict[Any, Typer]:
    """What to emit for each of the dialect's functions on threads and halves."""
    whole, real, truth = types.int32, types.float32, types.boolean
    functions: dict[Any, tuple[Any, ...]] = {
        intrinsics.thread_number: (PURE, whole, None),
        intrinsics.thread_count: (PURE, whole, None),
        intrinsics.count_in_block: (AMONG_LANES, whole, truth),
        intrinsics.halves_of: (PURE, whole, real),
        intrinsics.low_half: (PURE, real, whole),
        **dict.fromkeys((intrinsics.fma_halves, intrinsics.min_halves, intrinsics.max_halves), (PURE, whole, whole)),
    }
    if target.subgroups:
        functions |= dict.fromkeys((intrinsics.count_lanes, intrinsics.lanes_before), (AMONG_LANES, whole, truth))
        functions[intrinsics.from_first_lane] = AMONG_LANES, whole, whole
    return {each: partial(_function, each.__name__, *rest) for each, rest in functions.items()}
