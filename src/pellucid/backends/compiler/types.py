"""The dialect's types, as Numba and LLVM see them."""

from collections.abc import Iterator
from typing import Any, get_args, get_origin

from llvmlite import ir
from numba import types
from numba.extending import models, register_model

from pellucid.dsl.language import Buffer, Record, Table, Vec3, is_record, u8, u32, u64

BYTE_POINTER = ir.IntType(8).as_pointer()
INDEX = ir.IntType(32)

# In the order in which mixed arithmetic promotes them.
SCALARS = {
    bool: types.boolean,
    u8: types.uint8,
    int: types.int32,
    u32: types.uint32,
    u64: types.uint64,
    float: types.float32,
}


class Vector(types.Type):
    """Scalars that one instruction handles together."""

    def __init__(self, element: types.Type, width: int) -> None:
        self.element, self.width = element, width
        super().__init__(f"{element}x{width}")


class Reference(types.Type):
    """The address of a record. A `constant` one does not change during the launch."""

    def __init__(self, record: type[Record], constant: bool) -> None:
        self.record, self.constant = record, constant
        super().__init__(f"{'const ' * constant}{record.__module__}.{record.__qualname__}@{id(record)}")


class Snapshot(types.Type):
    """A record's values, on their way out of the function that returns it."""

    def __init__(self, record: type[Record]) -> None:
        self.record = record
        super().__init__(f"values of {Reference(record, False)}")


class Items(types.Type):
    """A table, or a buffer if it is not `constant`."""

    def __init__(self, item: Any, constant: bool) -> None:
        self.item, self.constant = item, constant
        super().__init__(f"{'Table' if constant else 'Buffer'}[{type_of(item)}]")


class Constant(types.Dummy):
    """A value that is known when compiling, such as a class."""

    def __init__(self, value: Any) -> None:
        self.value = value
        super().__init__(f"constant {value!r}@{id(value)}")


VEC3 = Vector(types.float32, 3)


def type_of(annotation: Any, constant: bool = False) -> types.Type:
    """The Numba type of a field or item with this annotation."""
    if get_origin(annotation) in (Table, Buffer):
        return Items(get_args(annotation)[0], get_origin(annotation) is Table)
    if is_record(annotation):
        return Reference(annotation, constant)
    return VEC3 if annotation is Vec3 else SCALARS[annotation]


def llvm_type(kind: types.Type) -> ir.Type:
    """How LLVM holds a value of this type."""
    if isinstance(kind, Vector):
        return ir.VectorType(llvm_type(kind.element), kind.width)
    if isinstance(kind, Snapshot):
        return ir.LiteralStructType([llvm_type(leaf) for leaf, _ in leaves(kind.record)])
    if isinstance(kind, Reference | Items):
        return BYTE_POINTER
    return ir.FloatType() if kind == types.float32 else ir.IntType(getattr(kind, "bitwidth", 1))


def leaves(record: type[Record], start: int = 0) -> Iterator[tuple[types.Type, int]]:
    """The type and offset of each value in a record and in the records inside it."""
    for annotation, offset in record.fields.values():
        if is_record(annotation):
            yield from leaves(annotation, start + offset)
        else:
            yield type_of(annotation), start + offset


def element_of(kind: types.Type) -> types.Type:
    """A vector's scalar type, or the scalar type itself."""
    return kind.element if isinstance(kind, Vector) else types.unliteral(kind)


def shaped_like(kind: types.Type, element: types.Type) -> types.Type:
    """`element`, as many times as `kind` has elements."""
    return Vector(element, kind.width) if isinstance(kind, Vector) else element


def common_type(*kinds: types.Type) -> types.Type:
    """The type in which arithmetic on these is done."""
    element = max(map(element_of, kinds), key=list(SCALARS.values()).index)
    return shaped_like(max(kinds, key=lambda kind: isinstance(kind, Vector)), element)


def convert(builder: ir.IRBuilder, value: ir.Value, source: types.Type, target: types.Type) -> ir.Value:
    """Converts between scalars, between vectors, or from a scalar to a vector that repeats it."""
    source = types.unliteral(source)
    if source == target or isinstance(target, Reference | Items):
        return value
    wanted = llvm_type(target)
    if isinstance(target, Vector) and not isinstance(source, Vector):
        scalar = convert(builder, value, source, target.element)
        first = builder.insert_element(wanted(ir.Undefined), scalar, INDEX(0))
        return builder.shuffle_vector(first, first, ir.VectorType(INDEX, target.width)(None))
    old, new = element_of(source), element_of(target)
    if new == types.boolean:
        return builder.icmp_unsigned("!=", value, value.type(None))
    if new == types.float32:
        return (builder.sitofp if old == types.int32 else builder.uitofp)(value, wanted)
    if old == types.float32:
        # Out of range the result is poison, which freezing would only hide: callers clamp first.
        return (builder.fptosi if new == types.int32 else builder.fptoui)(value, wanted)
    if llvm_type(old).width > new.bitwidth:
        return builder.trunc(value, wanted)
    return (builder.sext if old == types.int32 else builder.zext)(value, wanted)


@register_model(Vector)
@register_model(Reference)
@register_model(Snapshot)
@register_model(Items)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: types.Type) -> None:
        super().__init__(manager, kind, llvm_type(kind))


register_model(Constant)(models.OpaqueModel)
