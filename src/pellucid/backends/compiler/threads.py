"""Warp and block intrinsics: votes, shuffles and thread indices. On a CPU each thread is a warp of one."""

from functools import partial
from typing import Any

from llvmlite import ir
from numba import types

from pellucid.backends.compiler.arithmetic import TYPERS, Recipe, Typer, call_llvm
from pellucid.backends.compiler.types import INDEX
from pellucid.backends.target import Target
from pellucid.dsl import intrinsics

WHOLE_WARP, LAST_LANE = INDEX(-1), INDEX(31)


def register(builder: ir.IRBuilder, name: str) -> ir.Value:
    """One of PTX's special registers."""
    return call_llvm(builder, f"llvm.nvvm.read.ptx.sreg.{name}", INDEX)


def linked(builder: ir.IRBuilder, name: str, kind: ir.Type, address_space: int = 0) -> ir.GlobalVariable:
    """A variable that `build.specialise` defines for each variant."""
    return builder.module.globals.get(name) or ir.GlobalVariable(builder.module, kind, name, address_space)


def block_size(builder: ir.IRBuilder) -> ir.Value:
    return builder.load(linked(builder, "block", INDEX))


def _vote(is_before: bool, condition: types.Type) -> Recipe:
    def emit(builder: ir.IRBuilder, holds: ir.Value) -> ir.Value:
        votes = call_llvm(builder, "llvm.nvvm.vote.ballot.sync", INDEX, WHOLE_WARP, holds)
        return builder.ctpop(builder.and_(votes, register(builder, "lanemask.lt")) if is_before else votes)

    return Recipe(types.int32, (types.boolean,), emit)


def _count_in_block(condition: types.Type) -> Recipe:
    signature, text = ir.FunctionType(INDEX, [ir.IntType(1)]), "barrier.red.popc.u32 $0, 0, $1;"
    return Recipe(types.int32, (types.boolean,), lambda b, holds: b.asm(signature, text, "=r,b", [holds], True))


def _from_first_lane(kind: types.Type) -> Recipe:
    def emit(builder: ir.IRBuilder, value: ir.Value) -> ir.Value:
        return call_llvm(builder, "llvm.nvvm.shfl.sync.idx.i32", INDEX, WHOLE_WARP, value, INDEX(0), LAST_LANE)

    return Recipe(types.int32, (types.int32,), emit)


def _thread_number(builder: ir.IRBuilder) -> ir.Value:
    return builder.add(builder.mul(register(builder, "ctaid.x"), block_size(builder)), register(builder, "tid.x"))


def _thread_count(builder: ir.IRBuilder) -> ir.Value:
    return builder.mul(register(builder, "nctaid.x"), block_size(builder))


def typers(target: Target) -> dict[Any, Typer]:
    """What to emit for each of the dialect's functions on threads."""
    if not target.is_ptx:
        return {
            intrinsics.count_lanes: TYPERS[int],
            intrinsics.count_in_block: TYPERS[int],
            intrinsics.lanes_before: lambda kind: Recipe(types.int32, (kind,), lambda builder, holds: INDEX(0)),
            intrinsics.from_first_lane: TYPERS[int],
        }
    return {
        intrinsics.count_lanes: partial(_vote, False),
        intrinsics.count_in_block: _count_in_block,
        intrinsics.lanes_before: partial(_vote, True),
        intrinsics.from_first_lane: _from_first_lane,
        intrinsics.thread_number: lambda: Recipe(types.int32, (), _thread_number),
        intrinsics.thread_count: lambda: Recipe(types.int32, (), _thread_count),
    }
