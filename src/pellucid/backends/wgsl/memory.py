"""WGSL for LLVM's operations on memory.

The heap is one buffer, bound as `words`, as `quads` and as `atomics`. A driver may assume that those do not overlap, so
`quads` serves only tables, which nothing writes during a launch.
"""

from typing import NamedTuple

from pellucid.backends.wgsl.parse import Instruction, Operand, TranslationError, bytes_of
from pellucid.backends.wgsl.spaces import HEAP, JOB, ON_CHIP, Spaces
from pellucid.backends.wgsl.values import Code, from_bits, integer, number_of, to_bits

OPCODES = ("alloca", "getelementptr", "load", "store", "atomicrmw", "cmpxchg", "ptrtoint")
CALLS = ("wgsl.quad", "wgsl.on_chip", "llvm.memset", "llvm.memcpy", "llvm.memmove")
_ATOMICS = {("add", "i32"): "atomicAdd", ("umax", "i32"): "atomicMax"}


class Address(NamedTuple):
    """A place in a space. Keeping the constant apart lets the driver fold it into the access."""

    space: str
    base: str
    offset: int

    def plus(self, count: int) -> "Address":
        return self._replace(offset=self.offset + count)

    def byte(self) -> str:
        return f"({self.base} + {integer(self.offset)})" if self.base != "0u" else integer(self.offset)

    def item(self, size: int) -> str:
        """The index of the item of `size` bytes that starts here. The base alone may be negative."""
        shift = size.bit_length() - 1
        if self.base == "0u":
            return str(self.offset >> shift)
        if self.offset % size:
            return f"{self.byte()} >> {shift}u"
        return f"(bitcast<i32>({self.base}) >> {shift}u) + {self.offset >> shift}"


class MemoryWriter:
    """Writes the instructions that `handles` accepts."""

    def __init__(self, code: Code, spaces: Spaces, used: set[str]) -> None:
        self._code, self._spaces, self._used = code, spaces, used
        self._addresses: dict[str, Address] = {}

    @staticmethod
    def handles(instruction: Instruction) -> bool:
        return instruction.opcode in OPCODES or instruction.detail.startswith(CALLS)

    def write(self, instruction: Instruction) -> list[str]:
        """Returns the scalars of the result."""
        code, given, name = self._code, instruction.operands, instruction.name
        match instruction.opcode, instruction.detail:
            case ("alloca", _) | (_, "wgsl.on_chip"):
                return self._pointer(name, Address(self._spaces.of[name], "0u", self._spaces.starts.get(name, 0)))
            case "getelementptr", _:
                return self._pointer(name, self._step(instruction))
            case "ptrtoint", _:
                return [f"vec2({x}, 0u)" if instruction.type == ("i64",) else x for x in self._storable(given[0])]
            case "load", _:
                at, size = self._address(given[0]), bytes_of(instruction.type[0])
                return [self._load(at.plus(i * size), kind, instruction) for i, kind in enumerate(instruction.type)]
            case "store", _:
                at, kind = self._address(given[1]), given[0].type[0]
                for lane, value in enumerate(self._storable(given[0])):
                    self._store(at.plus(lane * bytes_of(kind)), kind, value, instruction.alignment)
                return []
            case "atomicrmw" | "cmpxchg", _:
                return self._atomic(instruction)
            case _, "wgsl.quad":
                at = self._address(given[0])
                # The job is read again at each use, which takes no register.
                quad = f"launch.job[{at.item(16)}]" if at.space == JOB else code.let(f"quads[{at.item(16)}]")
                return [f"{quad}.{lane}" for lane in "xyzw"]
        self._fill(instruction)
        return []

    def _address(self, pointer: Operand) -> Address:
        space = self._spaces.of.get(pointer.text, HEAP)
        return self._addresses.get(pointer.text) or Address(space, self._code.read(pointer)[0], 0)

    def _pointer(self, name: str, address: Address) -> list[str]:
        self._addresses[name] = address
        return [address.byte() if address.offset else address.base]

    def _step(self, instruction: Instruction) -> Address:
        if len(instruction.operands) != 2 or instruction.operands[1].type != ("i32",):
            raise TranslationError(f"there is no WGSL for the indices of {instruction.name}")
        (pointer, index), stride = instruction.operands, instruction.size
        at = self._address(pointer)
        if index.text[0] != "%":
            return at.plus(int(index.text) * stride) if index.text[-1].isdigit() else at
        step = self._code.read(index)[0] + f" * {stride}u" * (stride != 1)
        return at._replace(base=self._code.let(f"{at.base} + {step}"))

    def _storable(self, value: Operand) -> list[str]:
        if self._spaces.of.get(value.text, HEAP) != HEAP:
            raise TranslationError(f"{value.text} is stored, but does not point into the heap")
        return self._code.read(value)

    def _load(self, at: Address, kind: str, instruction: Instruction) -> str:
        code, size = self._code, bytes_of(kind)
        if at.space == ON_CHIP:
            return code.let(self._pair_on_chip(at, kind))
        if size >= 4 and instruction.alignment >= 4:
            low, high = (f"{at.space}[{at.plus(start).item(4)}]" for start in (0, 4))
            return code.let(f"vec2({low}, {high})" if kind == "i64" else from_bits(kind, low))
        pieces = []
        for place, byte in enumerate(self._bytes(at, size)):
            is_written = at.space == HEAP and not instruction.is_invariant
            word = f"atomicLoad(&atomics[{byte} >> 2u])" if is_written else f"{at.space}[{byte} >> 2u]"
            pieces.append(f"((({word} >> (({byte} & 3u) * 8u)) & 255u) << {8 * place}u)")
        return code.let(from_bits(kind, " | ".join(pieces)))

    def _store(self, at: Address, kind: str, value: str, alignment: int) -> None:
        code, size = self._code, bytes_of(kind)
        if at.space == ON_CHIP:
            code.line(f"{self._pair_on_chip(at, kind)} = {value};")
        elif size >= 4 and alignment >= 4:
            for place, word in enumerate([f"{value}.x", f"{value}.y"] if kind == "i64" else [to_bits(kind, value)]):
                code.line(f"{at.space}[{at.plus(4 * place).item(4)}] = {word};")
        else:
            for place, byte in enumerate(self._bytes(at, size)):
                arguments, word = f"{byte}, {to_bits(kind, value)} >> {8 * place}u", f"{at.space}[{byte} >> 2u]"
                code.line(
                    f"store_byte({arguments});" if at.space == HEAP else f"{word} = with_byte({word}, {arguments});"
                )

    def _bytes(self, at: Address, size: int) -> list[str]:
        if size > 4:
            raise TranslationError("there is no WGSL for 64 bits that are not aligned")
        return [self._code.atom(at.plus(place).byte()) for place in range(size)]

    def _pair_on_chip(self, at: Address, kind: str) -> str:
        if kind != "i64":
            raise TranslationError(f"shared memory holds integers of 64 bits, not {kind}")
        return f"{ON_CHIP}[{at.item(8)}]"

    def _atomic(self, instruction: Instruction) -> list[str]:
        code, at, kind = self._code, self._address(instruction.operands[0]), instruction.type[0]
        values, key = [code.read(each)[0] for each in instruction.operands[1:]], (instruction.detail, kind)
        if at.space == HEAP:
            if instruction.opcode == "cmpxchg" and kind == "i32":
                old = code.let(f"compare_and_swap({at.item(4)}, {values[0]}, {values[1]})")
                return [old, code.let(f"{old} == {values[0]}")]
            if key in _ATOMICS:
                return [code.let(f"{_ATOMICS[key]}(&atomics[{at.item(4)}], {values[0]})")]
            if key == ("max", "i32"):
                return [code.let(f"atomic_signed_max({at.item(4)}, {values[0]})")]
            if instruction.detail == "or" and instruction.operands[1].text == "0":  # What LLVM makes of adding zero.
                return [self._load(at, kind, instruction)]
            if key == ("add", "i64") and instruction.name not in self._used:  # Its two words do not change at once.
                code.line(f"atomic_add_pair({at.item(4)}, {values[0]});")
                return []
        raise TranslationError(f"there is no WGSL for this atomic {instruction.detail} of {kind} in {at.space}")

    def _fill(self, instruction: Instruction) -> None:
        """`memset` or `memcpy`, which LLVM makes of runs of stores."""
        target, source, length, _ = instruction.operands
        at, count = self._address(target), number_of(self._code.read(length._replace(type=("i32",)))[0])
        if count is None:
            raise TranslationError(f"there is no WGSL for {instruction.detail} of a length that varies")
        whole = count - count % 4 if instruction.alignment >= 4 else 0
        pieces = [(start, "i32") for start in range(0, whole, 4)] + [(start, "i8") for start in range(whole, count)]
        if "memset" in instruction.detail:
            values = [self._code.let(f"{self._code.read(source)[0]} * 0x01010101u")] * len(pieces)
        else:
            values = [self._load(self._address(source).plus(start), kind, instruction) for start, kind in pieces]
        for (start, kind), value in zip(pieces, values, strict=True):
            self._store(at.plus(start), kind, value, 4)
