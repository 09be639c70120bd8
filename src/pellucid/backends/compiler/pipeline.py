"""A Numba pipeline that compiles kernel functions to unoptimised LLVM code, all in one module.

Numba's own pipeline optimises each function and makes machine code for it, again in every caller. Skipping
that is what keeps the first compile short, and leaves the code free to become PTX. Every use of Numba's
compiler internals is in this module.
"""

import operator
from collections.abc import Callable
from functools import cache, partial
from types import FunctionType, SimpleNamespace
from typing import Any

import numpy as np
from llvmlite import ir as llvm_ir
from numba import types
from numba.core import compiler, ir, ir_utils, lowering, typed_passes, untyped_passes
from numba.core.compiler_machinery import FunctionPass, PassManager, register_pass
from numba.core.registry import cpu_target
from numba.extending import models, register_model

from pellucid.backends.compiler import arithmetic, halves, memory, threads, webgpu
from pellucid.backends.compiler.arithmetic import Recipe, Typer
from pellucid.backends.compiler.types import INDEX, Constant, Reference, Snapshot, Vector, convert, llvm_type
from pellucid.backends.target import Target
from pellucid.dsl import intrinsics, language
from pellucid.dsl.intrinsics import claim
from pellucid.kernel.geometry import bvh


class Operation(types.Callable, Constant):
    """The type of anything that a kernel can call. Its `value` is the Python object."""

    def __init__(self, value: Any, typer: Typer) -> None:
        self.value, self.recipe = value, cache(typer)
        types.Dummy.__init__(self, f"operation {id(self.recipe)}")

    def get_call_type(self, context: Any, args: Any, kws: Any) -> Any:
        return self.recipe(*args, **dict(kws)).result(*args, *dict(kws).values())

    def get_call_signatures(self) -> Any:
        return [], True

    def get_impl_key(self, sig: Any) -> Any:
        return self


register_model(Operation)(models.OpaqueModel)


class Unit:
    """The functions compiled so far for one target. To Numba it is the library that receives them."""

    def __init__(self, target: Target) -> None:
        self.target = target
        self.module = llvm_ir.Module()
        self.module.triple = target.triple
        self.typers = arithmetic.TYPERS | halves.typers(target) | memory.typers(target) | threads.typers(target)
        self.typers |= webgpu.typers(target) if target.is_wgsl else {}
        self.typers[intrinsics.uses] = _uses
        self.typers[bvh.node_width] = partial(_number, target.layout.node_width)
        self.typers[bvh.leaf_width] = partial(_number, target.layout.leaf_width)
        self.typers[intrinsics.batch_size] = partial(_number, target.batch_size)
        self.typers[intrinsics.lane_numbers] = partial(_lane_numbers, Vector(types.int32, target.lanes))
        self.typers[memory.snapshot] = memory.snapshot
        self.typers[range] = lambda *ends: self.operation(_count if ends[1:] else _count_from_zero).recipe(*ends)
        self.typers[next] = lambda loop: self.operation(_claim if loop.record is language.Work else _step).recipe(loop)
        self.operation = cache(self._operation)
        self._reload_init: set[Any] = set()
        self.recorded_timings = None

    def create_ir_module(self, name: str) -> llvm_ir.Module:
        return self.module

    def add_ir_module(self, module: llvm_ir.Module) -> None:
        """Does nothing, since every function is written straight into the one module."""

    def add_linking_library(self, library: Any) -> None:
        """Does nothing, since kernels use none of Numba's run-time library."""

    def _operation(self, callee: Any, field: str = "") -> Operation:
        if callee is getattr:
            return Operation(callee, partial(memory.get_field, field))
        if callee is setattr:
            return Operation(callee, partial(memory.set_field, field))
        if language.is_record(callee):
            return Operation(callee, partial(memory.construct, callee))
        if callee in self.typers:
            return Operation(callee, self.typers[callee])
        return Operation(callee, partial(self._compile, self.target.bindings.get(callee, callee)))

    def _compile(self, function: Callable[..., Any], *given: types.Type) -> Recipe:
        parameters = tuple(map(types.unliteral, given))
        if parameters != given:
            return self.operation(function).recipe(*parameters)
        flags = compiler.Flags()
        flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = flags.forceinline = True
        flags.nrt, flags.error_model = False, "numpy"
        context = cpu_target.target_context
        pipeline = _Pipeline(cpu_target.typing_context, context, self, parameters, None, flags, {})
        state = pipeline.state
        pipeline.compile_extra(function)
        if wide := [name for name, kind in state.typemap.items() if kind in (types.float64, types.int64)]:
            raise TypeError(f"{function.__name__} gives {wide[0]} values of different types")
        result = state.return_type

        def emit(builder: llvm_ir.IRBuilder, *values: llvm_ir.Value) -> Any:
            _, value = context.call_internal_no_propagate(builder, state.cr.fndesc, result(*parameters), values)
            return memory.restore(builder, result, value) if isinstance(result, Snapshot) else value

        return Recipe(Reference(result.record, False) if isinstance(result, Snapshot) else result, parameters, emit)


class _Count(language.Record):
    next: int
    end: int


def _count(begin: int, end: int) -> _Count:
    return _Count(begin, end)


def _count_from_zero(end: int) -> _Count:
    return _Count(0, end)


def _step(count: _Count) -> tuple[int, bool]:
    count.next += 1
    return count.next - 1, count.next - 1 < count.end


def _claim(work: language.Work) -> tuple[int, bool]:
    item = claim(work)
    return item, item >= 0


def _number(value: int) -> Recipe:
    return Recipe(types.int32, (), lambda builder: INDEX(value))


def _lane_numbers(kind: Vector) -> Recipe:
    return Recipe(kind, (), lambda builder: llvm_type(kind)(list(range(kind.width))))


def _uses(features: types.Type) -> Recipe:
    def emit(builder: llvm_ir.IRBuilder, wanted: llvm_ir.Value) -> llvm_ir.Value:
        present = threads.linked(builder, "features", INDEX)
        return builder.icmp_unsigned("!=", builder.and_(builder.load(present), wanted), INDEX(0))

    return Recipe(types.boolean, (types.int32,), emit)


def _narrowed(value: Any) -> Any:
    """A literal in its 32-bit type."""
    if isinstance(value, tuple):
        return tuple(map(_narrowed, value))
    if type(value) is int:
        return np.int32(value) if value < 2**31 else np.uint32(value) if value < 2**32 else np.uint64(value)
    return np.float32(value) if isinstance(value, float) else value


@register_pass(mutates_CFG=False, analysis_only=False)
class _ApplyDialect(FunctionPass):
    """Narrows literals, and turns operators, fields, subscripts and loops into calls of operations."""

    _name = "pellucid_apply_dialect"

    def __init__(self) -> None:
        FunctionPass.__init__(self)

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            statements, block.body = block.body, []
            for statement in statements:
                _Rewriter(state, block, statement.loc).rewrite(statement)
        state.func_ir._definitions = ir_utils.build_definitions(state.func_ir.blocks)
        return True


class _Rewriter:
    def __init__(self, state: Any, block: ir.Block, loc: ir.Loc) -> None:
        self.unit, self.function, self.block, self.loc = state.library, state.func_ir, block, loc

    def rewrite(self, statement: ir.Stmt) -> None:
        if isinstance(statement, ir.Assign):
            statement.value = self._expression(statement.value)
        elif isinstance(statement, ir.SetAttr):
            statement = self._assignment(self._call(setattr, statement.target, statement.value, field=statement.attr))
        elif isinstance(statement, ir.SetItem):
            statement = self._assignment(
                self._call(operator.setitem, statement.target, statement.index, statement.value)
            )
        self.block.append(statement)

    def _expression(self, value: Any) -> Any:
        if isinstance(value, ir.Const | ir.Global | ir.FreeVar):
            known = value.value
            if isinstance(known, FunctionType) or language.is_record(known) or known in self.unit.typers:
                return self._typed(self.unit.operation(known))
            return ir.Const(_narrowed(known), self.loc)
        match getattr(value, "op", None):
            case "binop":
                return self._call(value.fn, value.lhs, value.rhs)
            case "inplace_binop":
                return self._call(value.immutable_fn, value.lhs, value.rhs)
            case "unary":
                return self._call(value.fn, value.value)
            case "getattr":
                return self._call(getattr, value.value, field=value.attr)
            case "getitem":
                return self._call(operator.getitem, value.value, value.index)
            case "getiter":
                return value.value
            case "iternext":
                return self._call(next, value.value)
            case "pair_first" | "pair_second":
                return ir.Expr.static_getitem(value.value, int(value.op == "pair_second"), None, self.loc)
            case "cast":  # Precedes each return.
                value.value = self._temporary(self._call(memory.snapshot, value.value))
            case "call" if self._known(value.func) in (intrinsics.local, intrinsics.local_for_batch):
                value.args = [value.args[0], self._temporary(self._typed(Constant(self._known(value.args[1]))))]
        return value

    def _known(self, variable: ir.Var) -> Any:
        return getattr(ir_utils.guard(ir_utils.get_definition, self.function, variable), "value", None)

    def _typed(self, kind: types.Type) -> ir.Global:
        return ir.Global(kind.name, SimpleNamespace(_numba_type_=kind), self.loc)

    def _call(self, callee: Any, *arguments: ir.Var, **field: str) -> ir.Expr:
        return ir.Expr.call(self._temporary(self._typed(self.unit.operation(callee, **field))), arguments, (), self.loc)

    def _assignment(self, value: Any) -> ir.Assign:
        return ir.Assign(value, self.block.scope.redefine("$dialect", self.loc), self.loc)

    def _temporary(self, value: Any) -> ir.Var:
        self.block.append(self._assignment(value))
        return self.block.body[-1].target


class _Lower(lowering.Lower):
    def lower_call(self, result: types.Type, call: ir.Expr) -> Any:
        callee = self.typeof(call.func.name)
        if not isinstance(callee, Operation):
            return super().lower_call(result, call)
        named = dict(call.kws)
        recipe = callee.recipe(
            *(self.typeof(each.name) for each in call.args), **{key: self.typeof(named[key].name) for key in named}
        )
        values = [
            convert(self.builder, self.loadvar(each.name), self.typeof(each.name), parameter)
            for each, parameter in zip([*call.args, *named.values()], recipe.parameters, strict=True)
        ]
        value = recipe.emit(self.builder, *values)
        if recipe.result == types.none:
            return self.context.get_dummy_value()
        return self.context.cast(self.builder, value, recipe.result, result)


@register_pass(mutates_CFG=True, analysis_only=False)
class _LowerOperations(typed_passes.BaseNativeLowering):
    _name = "pellucid_lower_operations"
    lowering_class = _Lower


class _Pipeline(compiler.CompilerBase):
    def define_pipelines(self) -> list[PassManager]:
        passes = PassManager("pellucid")
        for each in (
            untyped_passes.TranslateByteCode,
            untyped_passes.FixupArgs,
            untyped_passes.IRProcessing,
            _ApplyDialect,
            typed_passes.NopythonTypeInference,
            _LowerOperations,
        ):
            passes.add_pass(each)
        passes.finalize()
        return [passes]
