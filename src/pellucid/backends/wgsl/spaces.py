"""Finds the array that each pointer points into, since WGSL's own pointers cannot be stored or chosen between."""

from typing import NamedTuple

from pellucid.backends.wgsl.parse import Blocks, TranslationError

HEAP, JOB, ON_CHIP = "words", "job", "on_chip"  # Any other space is a thread's own array.
LOCAL_ALIGNMENT = 16  # Bytes.


class Spaces(NamedTuple):
    """Where a function's pointers point.

    Attributes:
        of: The space of each pointer, by its name.
        starts: Where each `alloca` is in its space. Those that one pointer may point into share a space.
        sizes: The bytes of each local space.
    """

    of: dict[str, str]
    starts: dict[str, int]
    sizes: dict[str, int]


def find_spaces(blocks: Blocks) -> Spaces:
    groups = {"%job": {"%job"}, "%counter": {"%counter"}}
    roots, allocas = {"%job": JOB, "%counter": HEAP}, {}
    for each in (each for block in blocks.values() for each in block if "ptr" in each.type):
        group = groups.setdefault(each.name, {each.name})
        if each.opcode == "alloca":
            allocas[each.name] = each.size + -each.size % LOCAL_ALIGNMENT
        elif each.opcode in ("load", "inttoptr", "call"):  # Only pointers into the heap are ever stored.
            roots[each.name] = ON_CHIP if each.detail == "wgsl.on_chip" else HEAP
        else:
            for name in (text for kind, text in each.operands if "ptr" in kind and text[0] == "%"):
                group |= groups.get(name, {name})
            groups |= dict.fromkeys(group, group)
    spaces = Spaces({}, {}, {})
    for name, group in groups.items():
        if name not in spaces.of:
            found = {roots[each] for each in group if each in roots}
            for alloca in sorted(group & allocas.keys()):
                found.add(space := f"local{len(spaces.of)}")
                spaces.starts[alloca] = spaces.sizes.get(space, 0)
                spaces.sizes[space] = spaces.starts[alloca] + allocas[alloca]
            if len(found) > 1:
                raise TranslationError(f"{name} may point into {' or '.join(sorted(found))}")
            spaces.of.update(dict.fromkeys(group, found.pop() if found else HEAP))
    return spaces
