"""Arrays that cannot change once they have been checked.

NumPy's `writeable` flag is not enough: a read-only view changes with its base, the owner may set the flag again, and
copies and pickles lose it. So a frozen array lives in a `bytes` object, which nothing can write to.
"""

import weakref
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

_unpickled: dict[int, NDArray[Any]] = {}  # The frozen copy of each array that is being unpickled, by its `id`.


def frozen(array: NDArray[Any]) -> NDArray[Any]:
    """The array itself if it is frozen and in C order, or else such a copy."""
    flags = array.flags
    if flags.writeable or not (flags.c_contiguous and _is_in_bytes(array)):
        return np.ndarray(array.shape, array.dtype, array.tobytes())
    return array


def _is_in_bytes(owner: Any) -> bool:
    while isinstance(owner, np.ndarray) and not owner.flags.writeable:
        owner = owner.base
    return type(owner.obj if isinstance(owner, memoryview) else owner) is bytes


class Immutable:
    """A base for frozen dataclasses whose arrays must stay frozen through `copy` and `pickle`."""

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({name: _refrozen(x) if isinstance(x, np.ndarray) else x for name, x in state.items()})


def _refrozen(array: NDArray[Any]) -> NDArray[Any]:
    """Copies an array only once, so that textures which shared an image still do."""
    if id(array) not in _unpickled:
        result = frozen(array)
        if result is array:
            return array
        _unpickled[id(array)] = result
        weakref.finalize(array, _unpickled.pop, id(array))
    return _unpickled[id(array)]
