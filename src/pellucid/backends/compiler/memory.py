"""Reading and writing records, tables and buffers."""

import math
import operator
from collections.abc import Iterator
from functools import partial
from typing import Any

from llvmlite import ir
from numba import types

from pellucid.backends.compiler.arithmetic import Recipe, Typer, call_llvm
from pellucid.backends.compiler.threads import block_size, linked, register
from pellucid.backends.compiler.types import (
    BYTE_POINTER,
    INDEX,
    VEC3,
    Constant,
    Items,
    Reference,
    Snapshot,
    Vector,
    leaves,
    llvm_type,
    type_of,
)
from pellucid.backends.compiler.webgpu import call_wgsl, load_constant
from pellucid.backends.target import WGSL_TRIPLE, Target
from pellucid.dsl import intrinsics, language
from pellucid.dsl.language import RECORD_ALIGNMENT, Record, dtype_of
from pellucid.kernel.geometry import traversal

BYTE, ADDRESS = ir.IntType(8), ir.IntType(64)
GLOBAL_MEMORY, SHARED_MEMORY = 1, 3  # LLVM's address spaces on a GPU.
SCRATCH_ALIGNMENT = 64  # Bytes, so that the widest lanes can be stored.


def _pointer(builder: ir.IRBuilder, base: ir.Value, offset: int, held: ir.Type) -> ir.Value:
    return builder.bitcast(builder.gep(base, [ADDRESS(offset)], inbounds=True), held.as_pointer())


def _item(builder: ir.IRBuilder, items: Items, base: ir.Value, index: ir.Value) -> ir.Value:
    offset = builder.mul(builder.zext(index, ADDRESS), ADDRESS(dtype_of(items.item).itemsize))
    return builder.gep(base, [offset])


def _load(builder: ir.IRBuilder, held: ir.Type, base: ir.Value, offset: int, alignment: int, constant: bool) -> Any:
    if constant and alignment == RECORD_ALIGNMENT and builder.module.triple == WGSL_TRIPLE:
        return load_constant(builder, held, base, offset)
    if held is BYTE_POINTER and constant and builder.module.triple.startswith("nvptx64"):
        # A launch's tables are all in global memory. Saying so selects the faster loads.
        pointer = _load(builder, BYTE.as_pointer(GLOBAL_MEMORY), base, offset, alignment, constant)
        return builder.addrspacecast(pointer, BYTE_POINTER)
    value = builder.load(_pointer(builder, base, offset, held), align=math.gcd(offset, alignment))
    if constant:
        value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value


def _store(builder: ir.IRBuilder, value: ir.Value, base: ir.Value, offset: int, alignment: int) -> None:
    builder.store(value, _pointer(builder, base, offset, value.type), align=math.gcd(offset, alignment))


def _allocate(builder: ir.IRBuilder, size: int, alignment: int = RECORD_ALIGNMENT) -> ir.Value:
    with builder.goto_entry_block():
        scratch = builder.alloca(ir.ArrayType(BYTE, size))
        scratch.align = alignment
        return builder.bitcast(scratch, BYTE_POINTER)


def _read_all(builder: ir.IRBuilder, source: Reference, base: ir.Value) -> Iterator[ir.Value]:
    for kind, offset in leaves(source.record):
        yield _load(builder, llvm_type(kind), base, offset, RECORD_ALIGNMENT, source.constant)


def _write_all(builder: ir.IRBuilder, record: type[Record], values: Any, base: ir.Value | None = None) -> ir.Value:
    base = _allocate(builder, record.dtype.itemsize) if base is None else base
    for value, (_, offset) in zip(list(values), leaves(record), strict=True):
        _store(builder, value, base, offset, RECORD_ALIGNMENT)
    return base


def _writer(annotation: Any, given: types.Type) -> tuple[types.Type, Any]:
    """The type to convert a value to, and `write(builder, value, base, offset, alignment)`."""
    kind = type_of(annotation)
    if not isinstance(kind, Reference):
        return kind, _store
    if given.record is not kind.record:
        raise TypeError(f"cannot store {given} as {kind}")

    def write(builder: ir.IRBuilder, value: ir.Value, base: ir.Value, offset: int, alignment: int) -> None:
        _write_all(builder, kind.record, _read_all(builder, given, value), builder.gep(base, [ADDRESS(offset)]))

    return given, write


def get_field(name: str, owner: types.Type) -> Recipe:
    """`owner.name`."""
    if owner == VEC3:
        return Recipe(types.float32, (VEC3,), lambda builder, v: builder.extract_element(v, INDEX("xyz".index(name))))
    annotation, offset = owner.record.fields[name]
    kind = type_of(annotation, owner.constant)

    def emit(builder: ir.IRBuilder, base: ir.Value) -> ir.Value:
        if isinstance(kind, Reference):
            return builder.gep(base, [ADDRESS(offset)], inbounds=True)
        return _load(builder, llvm_type(kind), base, offset, RECORD_ALIGNMENT, owner.constant)

    return Recipe(kind, (owner,), emit)


def set_field(name: str, owner: Reference, given: types.Type) -> Recipe:
    """`owner.name = value`."""
    _require_writable(owner)
    annotation, offset = owner.record.fields[name]
    kind, write = _writer(annotation, given)
    return Recipe(types.none, (owner, kind), lambda b, base, value: write(b, value, base, offset, RECORD_ALIGNMENT))


def construct(record: type[Record], /, *positional: types.Type, **named: types.Type) -> Recipe:
    """`record(...)`."""
    reference = Reference(record, False)
    given = dict(zip(record.fields, positional, strict=False)) | named
    setters = [set_field(name, reference, kind) for name, kind in given.items()]

    def emit(builder: ir.IRBuilder, *values: ir.Value) -> ir.Value:
        base = _write_all(builder, record, (llvm_type(kind)(None) for kind, _ in leaves(record)))
        for setter, value in zip(setters, values, strict=True):
            setter.emit(builder, base, value)
        return base

    return Recipe(reference, [setter.parameters[1] for setter in setters], emit)


def snapshot(kind: types.Type) -> Recipe:
    """Makes a result outlive its function. `restore` undoes it in the caller."""
    if not isinstance(kind, Reference):
        return Recipe(types.unliteral(kind), (types.unliteral(kind),), lambda builder, value: value)

    def emit(builder: ir.IRBuilder, base: ir.Value) -> ir.Value:
        values = llvm_type(Snapshot(kind.record))(ir.Undefined)
        for index, value in enumerate(_read_all(builder, kind, base)):
            values = builder.insert_value(values, value, index)
        return values

    return Recipe(Snapshot(kind.record), (kind,), emit)


def restore(builder: ir.IRBuilder, kind: Snapshot, values: ir.Value) -> ir.Value:
    """A new record with the values of a snapshot."""
    return _write_all(builder, kind.record, (builder.extract_value(values, i) for i in range(len(values.type))))


def _require_writable(kind: Reference | Items) -> None:
    if kind.constant:
        raise TypeError(f"cannot write to {kind}")


def _get_item(items: Items, index: types.Type) -> Recipe:
    kind = type_of(items.item, items.constant)

    def emit(builder: ir.IRBuilder, *where: ir.Value) -> ir.Value:
        base = _item(builder, items, *where)
        if isinstance(kind, Reference):
            return base
        return _load(builder, llvm_type(kind), base, 0, dtype_of(items.item).alignment, items.constant)

    return Recipe(kind, (items, types.int32), emit)


def _set_item(items: Items, index: types.Type, given: types.Type) -> Recipe:
    _require_writable(items)
    kind, write = _writer(items.item, given)

    def emit(builder: ir.IRBuilder, base: ir.Value, index: ir.Value, value: ir.Value) -> None:
        write(builder, value, _item(builder, items, base, index), 0, dtype_of(items.item).alignment)

    return Recipe(types.none, (items, types.int32, kind), emit)


def _local(copies: int, item: Constant, length: Constant) -> Recipe:
    size = dtype_of(item.value).itemsize * length.value * copies
    return Recipe(Items(item.value, False), (item, length), lambda b, *_: _allocate(b, size, SCRATCH_ALIGNMENT))


def _traversal_scratch(target: Target) -> Recipe:
    return Recipe(Items(language.u64, False), (), lambda b: _allocate(b, target.traversal_scratch, SCRATCH_ALIGNMENT))


def _on_chip(target: Target, items: Items, index: types.Type) -> Recipe:
    def emit(builder: ir.IRBuilder, base: ir.Value, index: ir.Value) -> ir.Value:
        if not target.is_gpu:
            return _item(builder, items, base, index)
        if target.is_wgsl:
            shared, thread = call_wgsl("on_chip", BYTE_POINTER, builder), call_wgsl("thread_in_block", INDEX, builder)
        else:
            shared = linked(builder, "on_chip", ir.ArrayType(ADDRESS, 0), SHARED_MEMORY)
            shared, thread = builder.addrspacecast(shared, BYTE_POINTER), register(builder, "tid.x")
        # Threads' items interleave, so that each thread has its own bank whichever item it wants.
        return _item(builder, items, shared, builder.add(builder.mul(index, block_size(builder)), thread))

    return Recipe(items, (items, types.int32), emit)


def _copy(source: Reference) -> Recipe:
    record = source.record
    return Recipe(Reference(record, False), (source,), lambda b, at: _write_all(b, record, _read_all(b, source, at)))


def _assign(target: Reference, source: Reference) -> Recipe:
    _require_writable(target)
    _, write = _writer(target.record, source)
    return Recipe(types.none, (target, source), lambda builder, to, value: write(builder, value, to, 0, 0))


def _atomic(operation: str, items: Items, index: types.Type, *operands: types.Type) -> Recipe:
    _require_writable(items)
    kind = type_of(items.item)

    def emit(builder: ir.IRBuilder, base: ir.Value, index: ir.Value, *values: ir.Value) -> ir.Value:
        pointer = _pointer(builder, _item(builder, items, base, index), 0, llvm_type(kind))
        if operation == "swap":
            return builder.extract_value(builder.cmpxchg(pointer, *values, "monotonic"), 0)
        name = "umax" if operation == "max" and not kind.signed else operation
        return builder.atomic_rmw(name, pointer, *values, "monotonic")

    return Recipe(kind, (items, types.int32, *[kind] * len(operands)), emit)


def _prefetch(target: Target, items: Items, index: types.Type) -> Recipe:
    def emit(builder: ir.IRBuilder, *where: ir.Value) -> None:
        if not target.is_gpu:
            for_reading, keep_close, is_data = INDEX(0), INDEX(3), INDEX(1)
            call_llvm(
                builder,
                "llvm.prefetch.p0",
                ir.VoidType(),
                _item(builder, items, *where),
                for_reading,
                keep_close,
                is_data,
            )

    return Recipe(types.none, (items, types.int32), emit)


def _load_lanes(target: Target, items: Items, index: types.Type) -> Recipe:
    kind, alignment = Vector(type_of(items.item), target.lanes), RECORD_ALIGNMENT if target.is_gpu else 4

    def emit(builder: ir.IRBuilder, *where: ir.Value) -> ir.Value:
        return _load(builder, llvm_type(kind), _item(builder, items, *where), 0, alignment, items.constant)

    return Recipe(kind, (items, types.int32), emit)


def _store_lanes(items: Items, index: types.Type, lanes: Vector) -> Recipe:
    _require_writable(items)

    def emit(builder: ir.IRBuilder, base: ir.Value, index: ir.Value, value: ir.Value) -> None:
        _store(builder, value, _item(builder, items, base, index), 0, 4)

    return Recipe(types.none, (items, types.int32, lanes), emit)


def typers(target: Target) -> dict[Any, Typer]:
    """What to emit for each of the dialect's functions on memory."""
    return {
        operator.getitem: _get_item,
        operator.setitem: _set_item,
        intrinsics.local: partial(_local, 1),
        intrinsics.local_for_batch: partial(_local, target.batch_size),
        intrinsics.prefetch: partial(_prefetch, target),
        traversal.traversal_scratch: partial(_traversal_scratch, target),
        intrinsics.on_chip: partial(_on_chip, target),
        intrinsics.copy: _copy,
        intrinsics.assign: _assign,
        intrinsics.advance: lambda items, count: Recipe(
            items, (items, types.int32), lambda b, *at: _item(b, items, *at)
        ),
        intrinsics.reinterpret: lambda items, item: Recipe(
            Items(item.value, items.constant), (items, item), lambda b, at, _: at
        ),
        intrinsics.atomic_add: partial(_atomic, "add"),
        intrinsics.atomic_max: partial(_atomic, "max"),
        intrinsics.compare_and_swap: partial(_atomic, "swap"),
        intrinsics.load_lanes: partial(_load_lanes, target),
        intrinsics.store_lanes: _store_lanes,
    }
