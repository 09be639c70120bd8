"""The shape of a function's control flow: its order, its dominators and its loops."""

from collections import defaultdict

from pellucid.backends.wgsl.parse import Blocks, TranslationError


def drop_unreachable(blocks: Blocks) -> None:
    """Redirects the branches that are never taken, such as a full switch's default. They look like exits of loops."""
    dead = {name for name, block in blocks.items() if block[-1].opcode == "unreachable"}
    while more := {name for name, block in blocks.items() if set(block[-1].labels or [name]) <= dead} - dead:
        dead |= more
    for branch in (block[-1] for block in blocks.values()):
        if live := [label for label in branch.labels if label not in dead]:
            branch.labels = [live[-1] if label in dead else label for label in branch.labels]


class Flow:
    """Decides where each block goes in structured code, from the dominator tree, as in Ramsey (2022).

    A block with one way in is written at that branch. Any other follows the code of its immediate dominator or, if it
    is outside a loop that its dominator is in, follows that loop.

    Attributes:
        loops: For each block, the headers of the loops that it is in, outermost first.
        after_block, after_loop: The blocks that follow a block's branch, or a header's loop, in order.
        inlined: The blocks that are written at their branch.
    """

    def __init__(self, blocks: Blocks) -> None:
        self._successors = {name: list(dict.fromkeys(block[-1].labels)) for name, block in blocks.items()}
        order = self._reverse_postorder(next(iter(blocks)))
        self._rank = {name: rank for rank, name in enumerate(order)}
        self._forward: dict[str, list[str]] = defaultdict(list)
        self._backward: dict[str, list[str]] = defaultdict(list)
        for name in order:
            for target in self._successors[name]:
                (self._forward if self._rank[target] > self._rank[name] else self._backward)[target].append(name)
        self.loops: dict[str, list[str]] = {name: [] for name in order}
        for header in order:
            for member in self._loop_members(header):
                self.loops[member].append(header)
        self.after_block: dict[str, list[str]] = defaultdict(list)
        self.after_loop: dict[str, list[str]] = defaultdict(list)
        self.inlined: set[str] = set()
        self._dominators: dict[str, str] = {}
        for name in order[1:]:
            self._place(name)

    def is_header(self, name: str) -> bool:
        return self.loops[name][-1:] == [name]

    def _reverse_postorder(self, entry: str) -> list[str]:
        finished, seen, stack = [], {entry}, [(entry, iter(self._successors[entry]))]
        while stack:
            target = next((each for each in stack[-1][1] if each not in seen), None)
            if target is None:
                finished.append(stack.pop()[0])
            else:
                seen.add(target)
                stack.append((target, iter(self._successors[target])))
        return finished[::-1]

    def _loop_members(self, header: str) -> set[str]:
        waiting = list(self._backward[header])
        members = {header} if waiting else set()
        while waiting:
            if (name := waiting.pop()) not in members:
                if self._rank[name] < self._rank[header]:
                    raise TranslationError(f"the loop at {header} has a second way in")
                members.add(name)
                waiting += self._forward[name] + self._backward[name]
        return members

    def _place(self, name: str) -> None:
        candidates = set(self._forward[name])
        while len(candidates) > 1:
            latest = max(candidates, key=self._rank.__getitem__)
            candidates = candidates - {latest} | {self._dominators[latest]}
        dominator = self._dominators[name] = candidates.pop()
        if left := [header for header in self.loops[dominator] if header not in self.loops[name]]:
            self.after_loop[left[0]].append(name)
        elif len(self._forward[name]) > 1:
            self.after_block[dominator].append(name)
        else:
            self.inlined.add(name)
