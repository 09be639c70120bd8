"""A real-time ray tracer in which glass looks right: seen directly, in mirrors and behind other glass."""

# `__init__.pyi` lists the public names. Each is imported on first use, so that a command pays only for what it needs.

import sys
from types import ModuleType

_STUB = __spec__.loader.get_data(f"{__file__}i").decode()
_HOMES = {line.split()[-1]: line.split()[1] for line in _STUB.splitlines() if line.startswith("from ")}
__all__ = sorted(_HOMES)


class _Package(ModuleType):
    def __getattr__(self, name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}", name=name, obj=self)
        return vars(self).setdefault(name, getattr(__import__(_HOMES[name], fromlist=[name]), name))

    def __dir__(self) -> list[str]:
        return __all__


sys.modules[__name__].__class__ = _Package
