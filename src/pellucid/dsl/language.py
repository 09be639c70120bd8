"""The dialect that kernels are written in: Python as Numba compiles it, with these differences.

- `float` is float32 and `int` is int32, literals and module constants included. Mixed arithmetic takes the
  later of bool, u8, int, u32, u64, float and vector. `//` and `%` are for integers that are not negative.
- Data lives in `Record`s, `Table`s and `Buffer`s. Nothing checks bounds, allocates or raises.
- `for` loops run over a `range` with no step, or over a launch's `Work`. Numba does not support `:=`.
- Every function that a kernel calls is compiled with it and inlined, so none needs a decorator.

Its types are here, and its built-in functions are in `intrinsics`.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import (
    TYPE_CHECKING,
    Any,
    ClassVar,
    Generic,
    NamedTuple,
    Self,
    TypeAlias,
    TypeVar,
    get_origin,
    get_type_hints,
)

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    u8: TypeAlias = int
    u32: TypeAlias = int
    u64: TypeAlias = int
else:
    u8, u32, u64 = np.uint8, np.uint32, np.uint64

T = TypeVar("T")
Lanes: TypeAlias = Any  # As many floats as the back end tests at once, or a mask from comparing them.
Halves: TypeAlias = int  # The bits of two 16-bit floats.

RECORD_ALIGNMENT = 16  # Bytes. A GPU reads this much in one access if it is aligned.


class Vec3:
    """Three floats. Arithmetic is by component, and `Vec3(x)` repeats one number."""

    if TYPE_CHECKING:
        x: float
        y: float
        z: float

        def __init__(self, x: float, y: float = ..., z: float = ...) -> None: ...
        def __add__(self, other: "Vec3 | float") -> "Vec3": ...
        def __neg__(self) -> "Vec3": ...
        def __abs__(self) -> "Vec3": ...

        __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __truediv__ = __rtruediv__ = __add__


class Table(Generic[T]):
    """A pointer to items that do not change during a launch."""

    if TYPE_CHECKING:

        def __getitem__(self, index: int) -> T: ...


class Buffer(Table[T]):
    """A pointer to items that a kernel may write."""

    if TYPE_CHECKING:

        def __setitem__(self, index: int, value: T) -> None: ...


class Field(NamedTuple):
    """Where a record keeps one of its values."""

    annotation: Any
    offset: int


class Record:
    """A structure with the annotated fields, laid out the same on the host and on each device.

    In a kernel, a variable refers to a record, as in Python. Calling the class makes a new one, with zero in the
    fields not given. Storing a record or returning it copies it. On the host, `dtype` makes arrays of records,
    and an instance holds a launch's arguments, with device memory in its table fields.
    """

    fields: ClassVar[dict[str, Field]]
    dtype: ClassVar[np.dtype[Any]]

    def __init_subclass__(cls) -> None:
        cls.fields, end = {}, 0
        for name, annotation in get_type_hints(cls).items():
            if get_origin(annotation) is not ClassVar:
                alignment = RECORD_ALIGNMENT if is_record(annotation) else dtype_of(annotation).alignment
                cls.fields[name] = Field(annotation, end + -end % alignment)
                end = cls.fields[name].offset + dtype_of(annotation).itemsize
        formats = [dtype_of(field.annotation) for field in cls.fields.values()]
        offsets = [field.offset for field in cls.fields.values()]
        size = end + -end % RECORD_ALIGNMENT
        cls.dtype = np.dtype({"names": list(cls.fields), "formats": formats, "offsets": offsets, "itemsize": size})

    def __init__(self, *values: Any, **named: Any) -> None:
        vars(self).update(zip(self.fields, values, strict=False), **named)

    def changed(self, **named: Any) -> Self:
        """A copy with other values in these fields."""
        return type(self)(**vars(self) | named)

    @classmethod
    def table(cls, records: Iterable[Self]) -> NDArray[Any]:
        """The records as a kernel sees them. The array does not keep the memory that they refer to alive."""
        return np.array([record._values() for record in records], cls.dtype)

    def packed(self) -> NDArray[Any]:
        """A table of this record alone."""
        return self.table([self])

    def _values(self) -> tuple[Any, ...]:
        values = (dict.fromkeys(self.fields, 0) | vars(self)).values()
        return tuple(
            [each._values() if isinstance(each, Record) else getattr(each, "address", each) for each in values]
        )


def is_record(annotation: Any) -> bool:
    """Whether an annotation names a kind of record."""
    return isinstance(annotation, type) and issubclass(annotation, Record)


@cache
def dtype_of(annotation: Any) -> np.dtype[Any]:
    """How NumPy stores a value of this kernel type."""
    if get_origin(annotation) in (Table, Buffer):
        return np.dtype(np.uint64)
    if is_record(annotation):
        return annotation.dtype
    stored: dict[Any, Any] = {float: np.float32, int: np.int32, Vec3: (np.float32, 3)}
    return np.dtype(stored.get(annotation, annotation))


class Work(Record):
    """The items of a launch that are left for this thread. Kernels loop over it, or `claim` them one by one."""

    counter: Buffer[int]  # Of the items that any thread has taken.
    chunk: int  # How many a thread or a warp takes at a time.
    count: int  # The end of the launch's items.
    next: int  # With `end`, what is left of the current chunk.
    end: int

    if TYPE_CHECKING:

        def __iter__(self) -> Iterator[int]: ...


Kernel: TypeAlias = Callable[[Any, Work], None]
