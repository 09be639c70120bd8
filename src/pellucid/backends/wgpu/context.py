"""What all the devices on one adapter share: wgpu's device, and the compiled kernels."""

from collections.abc import Callable
from functools import cache
from typing import Any

from pellucid.backends.cache import compiled, in_background
from pellucid.backends.target import Target
from pellucid.backends.wgpu.adapters import Adapter, reporting_errors
from pellucid.dsl.language import Kernel

OPTIONAL_FEATURES = frozenset({"subgroup", "shader-f16"})
HEAP_BINDINGS = (1, 2, 3)
BOUNDS_CHECKS = 1  # WGPUShaderRuntimeChecks_BoundsChecks.


class Context:
    """An open adapter.

    Attributes:
        gpu: wgpu's device.
        layout: Of the one bind group that every kernel has.
        mappings: Those that are awaited. One that Ctrl-C abandons stays, since wgpu will still call its callback.
    """

    def __init__(self, adapter: Adapter) -> None:
        self.adapter = adapter
        self.mappings: set[Any] = set()
        kinds: dict[int, Any] = {0: {"type": "uniform", "has_dynamic_offset": True}}
        kinds |= {binding: {"type": "storage"} for binding in HEAP_BINDINGS}
        with reporting_errors():
            self.gpu = adapter.handle.request_device_sync(required_features=list(adapter.features & OPTIONAL_FEATURES))
            entries = [{"binding": binding, "visibility": "COMPUTE", "buffer": kind} for binding, kind in kinds.items()]
            self.layout = self.gpu.create_bind_group_layout(entries=entries)
            self._pipeline_layout = self.gpu.create_pipeline_layout(bind_group_layouts=[self.layout])
        self._pipelines: dict[tuple[Kernel, Target, int], Any] = {}

    def pipeline(
        self, kernel: Kernel, target: Target, features: int, announce: Callable[[], None], wait: Callable[[], None]
    ) -> Any:
        """One variant of a kernel, as the driver has finished it. It calls `wait` before it compiles."""
        key = kernel, target, features
        if key not in self._pipelines:
            wait()  # Or the launches so far would seem to take as long as the compiler.
            code = compiled(kernel, target, features, announce).decode()
            self._pipelines[key] = in_background(lambda: self._create_pipeline(code))
        return self._pipelines[key]

    def _create_pipeline(self, code: str) -> Any:
        with reporting_errors():
            stage = {"module": self._create_module(code), "entry_point": "main"}
            return self.gpu.create_compute_pipeline(layout=self._pipeline_layout, compute=stage)

    def _create_module(self, code: str) -> Any:
        """Without the counter that wgpu adds to each loop, lest it be endless. Only its C interface has that switch."""
        from wgpu.backends.wgpu_native import _api as native

        text = native.new_struct_p("WGPUShaderSourceWGSL *", code=native.to_c_string_view(code))
        text.chain.sType = native.lib.WGPUSType_ShaderSourceWGSL
        source = native.new_struct_p("WGPUShaderModuleDescriptor *", nextInChain=native.ffi.addressof(text, "chain"))
        handle = native.libf.wgpuDeviceCreateShaderModuleTrusted(self.gpu._internal, source, BOUNDS_CHECKS)
        return native.GPUShaderModule("", handle, self.gpu)


@cache
def open_context(adapter: Adapter) -> Context:
    return Context(adapter)
