"""Reads the text of an LLVM function, as far as kernels use that language.

llvmlite's objects do not show predicates, alignments or the lanes of constants, so the text is the only whole source.
"""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

Type = tuple[str, ...]  # The scalars of a value, such as three of "float". "void" has none.

_SCALAR = r"i\d+|float|ptr|void"
_TYPE = re.compile(rf"<(\d+) x ({_SCALAR})>|\{{ (.*?) \}}|\b({_SCALAR})\b")
_ATTRIBUTES = re.compile(
    r"\b(?:range|nofpclass|dereferenceable|dereferenceable_or_null|captures|initializes)\((?:[^()]|\([^()]*\))*\) "
    r"|(?<= )(?:tail|nuw|nsw|nusw|exact|disjoint|nneg|samesign|inbounds|nnan|ninf|nsz|arcp|contract|afn|reassoc|fast"
    r"|noundef|nonnull|noalias|nocapture|readonly|writeonly|readnone|immarg|align \d+) "
    r"| #\d+|, !.*| monotonic| +;.*"
)
_ALIGNMENT = re.compile(r", align (\d+)")
_LABEL = re.compile(r'("[^"]*"|[\w.$-]+):')
_HINT = re.compile(r"@llvm\.(experimental\.noalias|assume|lifetime)")
_ARRAY = re.compile(r"\[(\d+) x (.*)\]")
_SAME_TYPES = re.compile("f?(add|sub|mul)|[fsu](div|rem)|shl|[al]shr|and|or|xor|[if]cmp")


class TranslationError(Exception):
    """The kernel does something that WGSL cannot express. It is a fault in the kernel, never in a scene."""


class Operand(NamedTuple):
    type: Type
    text: str  # A name that starts with %, or a constant.


@dataclass
class Instruction:
    """One line of code.

    Attributes:
        detail: The predicate, the callee, the atomic operation or the field.
        labels: The blocks that it branches to, or that a phi's operands come from.
        size: The bytes of an `alloca`, or the stride of a `getelementptr`.
    """

    name: str
    opcode: str
    type: Type = ()
    operands: list[Operand] = field(default_factory=list)
    detail: str = ""
    labels: list[str] = field(default_factory=list)
    size: int = 0
    alignment: int = 1
    is_invariant: bool = False


Blocks = dict[str, list[Instruction]]  # The first is the entry.


def parse_function(text: str) -> Blocks:
    """The blocks of a function whose entry block has a label."""
    blocks: Blocks = {}
    text = re.sub(r"\[\n(.*?)\n\s*\]", lambda cases: "".join(f", {x}" for x in cases[1].split("\n")), text, flags=re.S)
    for line in text[text.index("define ") :].splitlines()[1:]:
        if label := _LABEL.match(line):
            block = blocks[f"%{label[1]}"] = []
        elif line.startswith("  ") and not _HINT.search(line):
            block.append(_instruction(line))
    return blocks


def bits(scalar: str) -> int:
    """The width of a scalar. Pointers have 32 bits."""
    return int(scalar[1:]) if scalar[0] == "i" else 32


def bytes_of(scalar: str) -> int:
    return (bits(scalar) + 7) // 8


def split(text: str) -> list[str]:
    """The items of a list, whose commas are those outside all brackets."""
    items, pending = [], ""
    for part in text.split(","):
        pending += part
        if sum(map(pending.count, "<{[(")) == sum(map(pending.count, ">}])")):
            items.append(pending.strip())
            pending = ""
        else:
            pending += ","
    return [item for item in items if item]


def operand(text: str) -> Operand:
    """A type and the value after it."""
    if not (found := _TYPE.match(text)):
        raise TranslationError(f"WGSL has no type for {text}")
    count, element, members, scalar = found.groups()
    kind = (element,) * int(count) if count else tuple(members.split(", ")) if members else (scalar,)
    return Operand(() if scalar == "void" else kind, text[found.end() :].strip())


def _size(kind: str) -> int:
    array = _ARRAY.fullmatch(kind)
    return int(array[1]) * _size(array[2]) if array else sum(map(bytes_of, operand(kind).type))


def _instruction(line: str) -> Instruction:
    alignment = _ALIGNMENT.search(line)
    name, _, text = _ATTRIBUTES.sub("", _ALIGNMENT.sub("", line)).strip().rpartition(" = ")
    opcode, _, rest = text.partition(" ")
    made = Instruction(name, opcode, alignment=int(alignment[1]) if alignment else 1)
    made.is_invariant = "!invariant.load" in line
    if opcode in ("icmp", "fcmp", "atomicrmw"):
        made.detail, _, rest = rest.partition(" ")
    if opcode in ("br", "switch"):
        made.labels = re.findall(r"label (%[^,\s]+)", rest)
        made.operands = [operand(item) for item in split(rest) if not item.startswith("label")]
    elif opcode == "phi":
        made.type, incoming = operand(rest)
        pairs = [split(item[1:-1]) for item in split(incoming)]
        made.operands, made.labels = [Operand(made.type, value) for value, _ in pairs], [label for _, label in pairs]
    elif opcode == "call":
        made.type, call = operand(rest)
        made.detail, _, arguments = call[1:-1].partition("(")
        made.operands = list(map(operand, split(arguments)))
        made.alignment = min(map(int, re.findall(r"align (\d+)", line)), default=1)
    elif opcode in ("alloca", "getelementptr"):
        kind, *items = split(rest)
        made.type, made.size, made.operands = ("ptr",), _size(kind), list(map(operand, items))
    elif opcode not in ("ret", "unreachable"):
        _add_operands(made, rest)
    return made


def _add_operands(made: Instruction, text: str) -> None:
    text, _, converted = text.partition(" to ")
    items = split(text)
    if made.opcode in ("extractvalue", "insertvalue"):
        made.detail = items.pop()
    first = operand(items[0])
    rest = [Operand(first.type, x) if _SAME_TYPES.fullmatch(made.opcode) else operand(x) for x in items[1:]]
    made.type, made.operands = operand(converted).type if converted else first.type, [first, *rest]
    match made.opcode:
        case "load":
            made.operands = rest
        case "store":
            made.type = ()
        case "icmp" | "fcmp":
            made.type = ("i1",) * len(first.type)
        case "select" | "atomicrmw":
            made.type = rest[0].type
        case "cmpxchg":
            made.type = (*rest[0].type, "i1")
        case "extractelement" | "extractvalue":
            made.type = (first.type[int(made.detail or 0)],)
        case "shufflevector":
            made.type = first.type[:1] * len(rest[1].type)
