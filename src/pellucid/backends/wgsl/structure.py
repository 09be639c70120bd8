"""Writes a function's blocks as nested `if`s and `loop`s, since WGSL has neither `goto` nor a labelled `break`.

A branch to a block that is written later sets that block's flag, and falls through to it. No block is written twice,
so lanes that part meet again at the first block that they share, as subgroup operations need.
"""

from collections.abc import Callable, Iterator

from pellucid.backends.wgsl.flow import Flow
from pellucid.backends.wgsl.parse import Blocks, Instruction
from pellucid.backends.wgsl.values import Code, type_name, zero

END = "the end"  # Of the function, in place of a block.

Pending = set[str]  # The blocks that control may be bound for when it falls out of some code.


class Structurer:
    """Writes a function whose loops LLVM has simplified and closed.

    So a loop's exits are blocks of its own, and each value's `let` is in scope wherever it is used.
    """

    def __init__(self, blocks: Blocks, code: Code, write: Callable[[Instruction], None]) -> None:
        self._blocks, self._code, self._write, self._flow = blocks, code, write, Flow(blocks)
        self._flags = {name: f"to{number}" for number, name in enumerate(blocks)}
        self._variables: dict[str, list[str]] = {}
        self._flag_lines: list[tuple[str, int]] = []
        self._tested: set[str] = set()

    def write(self) -> None:
        self._enter(next(iter(self._blocks)))
        for name, index in self._flag_lines:
            if name not in self._tested:
                self._code.lines[index] = ""

    def _enter(self, name: str) -> Pending:
        flow, code = self._flow, self._code
        if not flow.is_header(name):
            return self._block(name)
        self._announce(flow.after_loop[name])
        code.line("loop {")
        self._block(name)
        code.line("}")
        members = [each for each, loops in flow.loops.items() if name in loops]
        exits = {x for each in members for x in self._blocks[each][-1].labels if name not in flow.loops[x]}
        outer = flow.loops[name][-2:-1]
        further = {each for each in exits if outer and outer[0] not in flow.loops[each]}
        if further:  # These leave the next loop too. A loop always has a way on to the header of the next.
            code.line(f"if {self._test(further)} {{ break; }}")
        return self._follow(flow.after_loop[name], exits - further)

    def _block(self, name: str) -> Pending:
        code, (*body, branch) = self._code, self._blocks[name]
        for each in body:
            if each.opcode != "phi":
                self._write(each)
            elif self._flow.is_header(name):  # The variable changes while its old value may still be needed.
                code.values[each.name] = [code.let(variable) for variable in self._variables[each.name]]
            else:
                code.values[each.name] = self._variables[each.name]
        self._announce(self._flow.after_block[name])
        pending: Pending = set() if branch.labels else {END}
        cases = list(self._cases(branch))
        for number, (condition, target) in enumerate(cases):
            code.line(f"{'} else ' * (number > 0)}if {condition} {{")
            pending |= self._jump(name, target)
        if branch.labels:
            code.line("} else {" if cases else "")
            pending |= self._jump(name, branch.labels[0 if branch.opcode == "switch" else -1])
            code.line("}" if cases else "")
        return self._follow(self._flow.after_block[name], pending)

    def _cases(self, branch: Instruction) -> Iterator[tuple[str, str]]:
        """The condition for each target but the default one."""
        values = [self._code.read(each)[0] for each in branch.operands]
        if branch.opcode == "switch":
            for target in dict.fromkeys(x for x in branch.labels if x != branch.labels[0]):
                matches = (x for x, label in zip(values, branch.labels, strict=True) if label == target)
                yield " | ".join(f"({values[0]} == {each})" for each in matches), target
        elif len(set(branch.labels)) > 1:
            yield values[0], branch.labels[0]

    def _jump(self, source: str, target: str) -> Pending:
        flow, code = self._flow, self._code
        is_inlined = target in flow.inlined and target not in flow.loops[source]
        if is_inlined:
            self._declare_phis(target)
        for phi in self._phis(target):
            values = code.read(phi.operands[phi.labels.index(source)])
            for variable, value in zip(self._variables[phi.name], values, strict=True):
                code.line(f"{variable} = {value};")
        if is_inlined:
            return self._enter(target)
        innermost = flow.loops[source][-1:]
        if target not in flow.loops[source]:
            self._flag_line(target, f"{self._flags[target]} = true;")
        if innermost and innermost[0] not in flow.loops[target]:
            code.line("break;")
            return set()
        return {target}

    def _follow(self, names: list[str], pending: Pending) -> Pending:
        for name in names:
            is_guarded = pending != {name}
            self._code.line(f"if {self._test({name})} {{" if is_guarded else "")
            pending = pending - {name} | self._enter(name)
            self._code.line("}" if is_guarded else "")
        return pending

    def _announce(self, names: list[str]) -> None:
        """Declares what later blocks need. Doing it this late tells the driver that earlier values are dead."""
        for name in names:
            self._flag_line(name, f"var {self._flags[name]} = false;")
            self._declare_phis(name)

    def _declare_phis(self, name: str) -> None:
        for phi in self._phis(name):
            self._variables[phi.name] = [self._code.new_name() for _ in phi.type]
            for variable, scalar in zip(self._variables[phi.name], phi.type, strict=True):
                self._code.line(f"var {variable}: {type_name(scalar)} = {zero(scalar)};")

    def _phis(self, name: str) -> list[Instruction]:
        return [each for each in self._blocks[name] if each.opcode == "phi"]

    def _flag_line(self, name: str, text: str) -> None:
        self._flag_lines.append((name, len(self._code.lines)))
        self._code.line(text)

    def _test(self, names: set[str]) -> str:
        self._tested |= names
        return " | ".join(sorted(self._flags[name] for name in names))
