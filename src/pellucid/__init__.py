"""A real-time ray tracer in which glass looks right: seen directly, in mirrors and behind other glass."""

import lazy_loader as _lazy_loader

# `__init__.pyi` lists the public names. Each is imported on first use, so that a command pays only for what it needs.
__getattr__, __dir__, __all__ = _lazy_loader.attach_stub(__name__, __file__)
