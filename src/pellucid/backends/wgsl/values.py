"""How WGSL holds LLVM's values. Each is a list of scalars, since GPUs work on one lane of a vector at a time anyway.

An integer of up to 32 bits is a `u32` whose other bits are zero. One of 64 bits is a `vec2<u32>`, low word first.
A pointer is a `u32` that counts bytes from the start of its array.
"""

import math
import re
import struct

from pellucid.backends.wgsl.parse import Operand, TranslationError, bits, operand, split

WORD_MASK = 2**32 - 1
LEAST_NORMAL = 2.0**-126

_ATOM = re.compile(r"[\w.]+")
_LITERAL = re.compile(r"\(?-?\d.*|true|false")


class Code:
    """The lines of a function so far, and the scalars that stand for each LLVM value."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.values: dict[str, list[str]] = {}
        self._names = 0

    def line(self, text: str) -> None:
        self.lines.append(text)

    def new_name(self) -> str:
        self._names += 1
        return f"v{self._names}"

    def let(self, expression: str) -> str:
        """A new name for the expression's present value."""
        name = self.new_name()
        self.line(f"let {name} = {expression};")
        return name

    def atom(self, expression: str) -> str:
        """The same, unless it is a name or a number already."""
        return expression if _ATOM.fullmatch(expression) else self.let(expression)

    def read(self, value: Operand) -> list[str]:
        kind, text = value
        if text[0] == "%":
            return self.values[text]
        if text in ("undef", "poison", "null", "zeroinitializer"):
            return list(map(zero, kind))
        if text.startswith("splat"):
            return self.read(operand(text[len("splat (") : -1])) * len(kind)
        if text[0] in "<{":
            return [self.read(operand(item))[0] for item in split(text[1:-1])]
        if kind == ("float",):
            return [_float(struct.unpack(">d", bytes.fromhex(text[2:]))[0] if text[:2] == "0x" else float(text))]
        return [text if kind == ("i1",) else integer(int(text), bits(kind[0]))]


def type_name(scalar: str) -> str:
    if bits(scalar) > 32 and scalar != "i64":
        raise TranslationError(f"WGSL has no type for {scalar}")
    return {"float": "f32", "i1": "bool", "i64": "vec2<u32>"}.get(scalar, "u32")


def zero(scalar: str) -> str:
    return {"f32": "0f", "bool": "false", "u32": "0u"}.get(type_name(scalar), "vec2(0u, 0u)")


def integer(value: int, width: int = 32) -> str:
    value %= 1 << width
    return f"vec2({value & WORD_MASK}u, {value >> 32}u)" if width > 32 else f"{value}u"


def number_of(scalar: str) -> int | None:
    """The value of an integer of up to 32 bits, if it is a literal."""
    return int(scalar[:-1]) if scalar[-1] == "u" and scalar[:-1].isdigit() else None


def is_literal(scalar: str) -> bool:
    return bool(_LITERAL.fullmatch(scalar))


def to_bits(scalar: str, value: str) -> str:
    """A scalar of up to 32 bits as a `u32`."""
    return f"bits_of({value})" if scalar == "float" else f"u32({value})" if scalar == "i1" else value


def from_bits(scalar: str, word: str) -> str:
    """A scalar from the low bits of a `u32`."""
    if scalar == "float":
        return f"float_from({word})"
    if scalar == "i1":
        return f"(({word}) & 1u) != 0u"
    return word if bits(scalar) == 32 else f"({word}) & {integer(-1, bits(scalar))}"


def _float(value: float) -> str:
    if math.isfinite(value) and abs(value) >= LEAST_NORMAL:
        return f"{value!r}f" if value > 0 else f"({value!r}f)"
    pattern = struct.unpack("<I", struct.pack("<f", value))[0]
    return f"float_from({pattern}u)" if pattern else "0f"  # No constant may be infinite, but a call's result may.
