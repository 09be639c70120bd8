"""WGSL for LLVM's operations on numbers. Each is a template for one lane, with {0}, {1} and {2} for the operands."""

import struct

from pellucid.backends.wgsl.parse import Instruction, TranslationError, Type, bits
from pellucid.backends.wgsl.values import Code, from_bits, integer, is_literal, number_of, to_bits

_SYMBOLS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_OPPOSITES = {"lt": ">=", "le": ">", "gt": "<=", "ge": "<"}
_BITWISE = {"and": "{0} & {1}", "or": "{0} | {1}", "xor": "{0} ^ {1}"}

_ON_FLOATS = {
    "fadd": "{0} + {1}",
    "fsub": "{0} - {1}",
    "fmul": "{0} * {1}",
    "fdiv": "{0} / {1}",
    "fneg": "-{0}",
    "fabs": "abs({0})",
    "floor": "floor({0})",
    "ceil": "ceil({0})",
    "sqrt": "sqrt({0})",
    "fma": "fma({0}, {1}, {2})",
    "minnum": "min({0}, {1})",
    "maxnum": "max({0}, {1})",
    "copysign": "float_from((bits_of({0}) & 0x7FFFFFFFu) | (bits_of({1}) & 0x80000000u))",
    **{f"o{name}": f"{{0}} {symbol} {{1}}" for name, symbol in _SYMBOLS.items()},
    **{f"u{name}": f"!({{0}} {symbol} {{1}})" for name, symbol in _OPPOSITES.items()},
    "one": "({0} < {1}) | ({0} > {1})",
    "ueq": "!(({0} < {1}) | ({0} > {1}))",
    "une": "{0} != {1}",
    "uno": "is_nan({0}) | is_nan({1})",
    "ord": "!(is_nan({0}) | is_nan({1}))",
}
_ON_BOOLS = _BITWISE | {"xor": "{0} != {1}", "eq": "{0} == {1}", "ne": "{0} != {1}"}
# {s0} and {s1} are the operands as signed numbers.
_ON_INTEGERS = _BITWISE | {
    "add": "{0} + {1}",
    "sub": "{0} - {1}",
    "mul": "{0} * {1}",
    "udiv": "{0} / {1}",
    "urem": "{0} % {1}",
    "shl": "{0} << {1}",
    "lshr": "{0} >> {1}",
    "ashr": "u32({s0} >> {1})",
    "umin": "min({0}, {1})",
    "umax": "max({0}, {1})",
    "smin": "u32(min({s0}, {s1}))",
    "smax": "u32(max({s0}, {s1}))",
    "abs": "u32(abs({s0}))",
    "usub.sat": "{0} - min({0}, {1})",
    "ctpop": "countOneBits({0})",
    "eq": "{0} == {1}",
    "ne": "{0} != {1}",
    **{f"u{name}": f"({{0}}) {_SYMBOLS[name]} ({{1}})" for name in _OPPOSITES},
    **{f"s{name}": f"{{s0}} {_SYMBOLS[name]} {{s1}}" for name in _OPPOSITES},
}
_ON_WORDS = _ON_INTEGERS | {
    "ctlz": "31u - firstLeadingBit({0})",
    "cttz": "countTrailingZeros({0})",
    "bitreverse": "reverseBits({0})",
    "uadd.sat": "{0} + min(~{0}, {1})",
    "fshl": "({0} << ({2} & 31u)) | (({1} >> 1u) >> (~{2} & 31u))",
    "fshr": "({1} >> ({2} & 31u)) | (({0} << 1u) << (~{2} & 31u))",
    "bswap": "({0} << 24u) | (({0} & 0xFF00u) << 8u) | (({0} >> 8u) & 0xFF00u) | ({0} >> 24u)",
}
_ON_PAIRS = _BITWISE | {
    "add": "add_pairs({0}, {1})",
    "shl": "shift_pair_left({0}, {1}.x)",
    "lshr": "shift_pair_right({0}, {1}.x)",
    "eq": "all({0} == {1})",
    "ne": "any({0} != {1})",
    "ult": "is_pair_less({0}, {1})",
    "ugt": "is_pair_less({1}, {0})",
    "ule": "!is_pair_less({1}, {0})",
    "uge": "!is_pair_less({0}, {1})",
}
_ON_HALVES = {f"wgsl.{name}_halves": name for name in ("fma", "min", "max")}
_TEMPLATES = {"float": _ON_FLOATS, "i1": _ON_BOOLS, "i32": _ON_WORDS, "ptr": _ON_WORDS, "i64": _ON_PAIRS}
_CONVERSIONS = ("zext", "sext", "trunc", "sitofp", "uitofp", "fptosi", "fptoui", "inttoptr", "ptrtoint")


def compute(code: Code, instruction: Instruction) -> list[str]:
    """The scalars of the result of an instruction that touches no memory."""
    opcode, kind, given = instruction.opcode, instruction.type, instruction.operands
    values = [code.read(each) for each in given]
    match opcode:
        case "freeze":
            return values[0]
        case "extractvalue":
            return [values[0][int(instruction.detail)]]
        case "extractelement":
            return [_lane(code, values[0], _index(values[1][0]))]
        case "insertelement":
            index = _index(values[2][0])
            return [_lane(code, [old, *values[1]], _is_lane(index, lane)) for lane, old in enumerate(values[0])]
        case "shufflevector":
            return [_lane(code, values[0] + values[1], index) for index in values[2]]
        case "bitcast":
            return _reinterpret(code, given[0].type, kind, values[0])
        case "select":
            conditions = values[0] * (len(kind) // len(values[0]))
            return [code.let(f"select({b}, {a}, {c})") for c, a, b in zip(conditions, *values[1:], strict=True)]
        case "call" if instruction.detail in _ON_HALVES:
            return [code.let(f"packed({_ON_HALVES[instruction.detail]}({', '.join(_halves(x) for (x,) in values)}))")]
        case "call" if instruction.detail.startswith("wgsl."):
            return [code.let(f"{instruction.detail[len('wgsl.') :]}({', '.join(each[0] for each in values)})")]
    source, results = given[0].type[0], []
    # A call's flags, such as whether zero gives poison, are scalars.
    for lane in zip(*(each * (len(kind) // len(each)) for each in values), strict=True):
        if all(map(is_literal, lane)):  # WGSL rejects a constant expression that overflows, even in an unused lane.
            lane = (code.let(lane[0]), *lane[1:])
        if opcode in _CONVERSIONS:
            results.append(code.atom(_convert(opcode, source, kind[0], lane[0])))
        else:
            results.append(code.let(_operate(instruction, source, lane)))
    return results


def _operate(instruction: Instruction, source: str, lane: tuple[str, ...]) -> str:
    name = instruction.detail or instruction.opcode
    if instruction.opcode == "call":
        name = name.removeprefix("llvm.").rpartition(".")[0]
    if not (template := _TEMPLATES.get(source, _ON_INTEGERS).get(name)):
        raise TranslationError(f"there is no WGSL for {name} of {source}")
    text = template.format(*lane, s0=_signed(source, lane[0]), s1=_signed(source, lane[-1]))
    return from_bits(source, text) if 1 < bits(instruction.type[0]) < 32 else text


def _halves(word: str) -> str:
    """Mesa 22 loses the high half when it unpacks a constant."""
    if (known := number_of(word)) is None:
        return f"halves({word})"
    return "vec2<f16>({}, {})".format(*struct.unpack("<2e", struct.pack("<I", known)))


def _signed(scalar: str, value: str) -> str:
    spare = 32 - bits(scalar)
    return f"(i32({to_bits(scalar, value)} << {spare}u) >> {spare}u)" if spare > 0 else f"bitcast<i32>({value})"


def _convert(opcode: str, source: str, target: str, value: str) -> str:
    match opcode, source, target:
        case "uitofp", "i64", _:
            return f"f32({value}.y) * 4294967296f + f32({value}.x)"
        case "fptoui", _, "i64":
            return f"pair_from_float({value})"
        case ("sitofp", "i64", _) | ("fptosi", _, "i64"):
            raise TranslationError("there is no WGSL for signed integers of 64 bits")
        case "uitofp" | "sitofp", _, _:
            return f"f32({_signed(source, value) if opcode == 'sitofp' else value})"
        case "fptoui" | "fptosi", _, _:
            return from_bits(target, f"u32(i32({value}))" if opcode == "fptosi" else f"u32({value})")
        case "sext", _, "i64":
            return f"vec2(u32({_signed(source, value)}), u32({_signed(source, value)} >> 31u))"
        case "sext", _, _:
            return from_bits(target, f"u32({_signed(source, value)})")
    word = f"{value}.x" if source == "i64" else to_bits(source, value)
    return f"vec2({word}, 0u)" if target == "i64" else from_bits(target, word) if bits(target) < bits(source) else word


def _index(value: str) -> str:
    """An index into a vector may have 64 bits."""
    return value[len("vec2(") :].partition(",")[0] if value.startswith("vec2(") else value


def _is_lane(index: str, lane: int) -> str:
    known = number_of(index)
    return f"u32({index} == {lane}u)" if known is None else integer(known == lane)


def _lane(code: Code, lanes: list[str], index: str) -> str:
    if (known := number_of(index)) is not None:
        return lanes[known]
    chosen = lanes[0]
    for number, each in enumerate(lanes[1:], 1):
        chosen = code.let(f"select({chosen}, {each}, vec2({index}).x == {number}u)")
    return chosen


def _reinterpret(code: Code, source: Type, target: Type, values: list[str]) -> list[str]:
    pieces = values if source[0] != "i64" else [f"{each}.{half}" for each in values for half in "xy"]
    old, new = ("i32" if kind[0] == "i64" else kind[0] for kind in (source, target))
    pieces = [to_bits(old, each) for each in pieces]
    if (count := bits(new) // bits(old)) > 1:
        groups = (pieces[start : start + count] for start in range(0, len(pieces), count))
        pieces = [" | ".join(f"({x} << {place * bits(old)}u)" for place, x in enumerate(group)) for group in groups]
    elif bits(new) < bits(old):
        pieces = [f"{each} >> {shift}u" for each in pieces for shift in range(0, bits(old), bits(new))]
    pieces = [code.atom(from_bits(new, each)) for each in pieces]
    if target[0] == "i64":
        return [code.let(f"vec2({low}, {high})") for low, high in zip(pieces[::2], pieces[1::2], strict=True)]
    return pieces
