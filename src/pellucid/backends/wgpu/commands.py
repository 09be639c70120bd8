"""The heap's buffer, and the commands on it that have yet to be submitted."""

import struct
import threading
from itertools import groupby
from typing import Any, NamedTuple

from pellucid.backends.wgpu.adapters import reporting_errors
from pellucid.backends.wgpu.context import HEAP_BINDINGS, Context

MAX_COMMANDS = 256  # In one submission.
COUNTERS_SIZE = 4 * MAX_COMMANDS  # Bytes at the start of the heap, with a counter for each command.
MAX_ARGUMENTS = 4096  # Bytes for one launch, its job included.
MAX_STAGED_WRITE, STAGING_SIZE = 1 << 16, 1 << 20  # Bytes.
UNIFORM_ALIGNMENT = 256  # Bytes. No adapter needs more.
MAX_WRITE = 1 << 26  # Bytes. wgpu holds a copy of each write until it is done.
FIRST_HEAP_SIZE = 1 << 24  # Bytes.


class Dispatch(NamedTuple):
    pipeline: Any
    blocks: int
    arguments: int  # Where they are in the staging buffer.


class Copy(NamedTuple):
    source: Any  # With None, it clears.
    source_start: int
    target: Any
    target_start: int
    size: int


class Commands:
    """Runs commands in order, but submits many together, since a submission costs as much as a short kernel.

    Arguments and small writes travel in one staging buffer. Any thread may call it. Sizes are multiples of 4.
    """

    def __init__(self, context: Context) -> None:
        self._context, self._gpu, self._lock = context, context.gpu, threading.RLock()
        self._waiting: list[Dispatch | Copy] = []
        self._staged = bytearray(COUNTERS_SIZE)  # It starts with the counters' first values.
        with reporting_errors():
            self._staging = self._gpu.create_buffer(size=STAGING_SIZE, usage="UNIFORM|COPY_SRC|COPY_DST")
            self._heap, self._bindings = self._new_heap(min(FIRST_HEAP_SIZE, context.adapter.heap_limit))

    def reserve(self, end: int) -> None:
        """Makes the heap at least this long."""
        with self._lock:
            if end > (old := self._heap).size:
                self.submit()
                size = min(max(end + end // 4, 2 * old.size), self._context.adapter.heap_limit)
                with reporting_errors():
                    heap, bindings = self._new_heap(size - size % 16)
                self._waiting.append(Copy(old, 0, heap, 0, old.size))
                self._heap, self._bindings = heap, bindings
                self.submit()

    def dispatch(self, pipeline: Any, blocks: int, job: bytes, first: int, end: int) -> None:
        """The chunk is 0: lanes keep no items in reserve, which would go wrong on a driver that lets them part."""
        with self._lock:
            self._make_room(MAX_ARGUMENTS)
            counter = 4 * len(self._waiting)
            struct.pack_into("<I", self._staged, counter, first)
            arguments = self._stage(struct.pack("<4I", counter, 0, first, end) + job)
            self._waiting.append(Dispatch(pipeline, blocks, arguments))

    def write(self, address: int, data: memoryview) -> None:
        with self._lock:
            if len(data) <= MAX_STAGED_WRITE:
                self._make_room(len(data))
                self._waiting.append(Copy(self._staging, self._stage(data), self._heap, address, len(data)))
                return
            for start in range(0, len(data), MAX_WRITE):
                self.submit(even_if_empty=start > 0)  # The queue's writes overtake what has not been submitted.
                with reporting_errors():
                    self._gpu.queue.write_buffer(self._heap, address + start, data[start : start + MAX_WRITE])

    def clear(self, address: int, size: int) -> None:
        with self._lock:
            self._make_room(0)
            self._waiting.append(Copy(None, 0, self._heap, address, size))

    def read_into(self, buffer: Any, address: int, size: int) -> None:
        """Copies from the heap to a buffer, and maps that. So it waits for all commands so far."""
        with self._lock:
            self._waiting.append(Copy(self._heap, address, buffer, 0, size))
            self.submit()
        with reporting_errors():
            mapping = buffer.map_async("READ_NOSYNC")  # "READ" would make an empty submission first.
            self._context.mappings.add(mapping)
            mapping.sync_wait()
            self._context.mappings.remove(mapping)

    def submit(self, even_if_empty: bool = False) -> None:
        """If Ctrl-C interrupts it, the commands go with the next."""
        with self._lock, reporting_errors():
            if not (self._waiting or even_if_empty):
                return
            encoder = self._gpu.create_command_encoder()
            if len(self._staged) > COUNTERS_SIZE:
                self._gpu.queue.write_buffer(self._staging, 0, bytes(self._staged))
                encoder.copy_buffer_to_buffer(self._staging, 0, self._heap, 0, COUNTERS_SIZE)
            for kind, run in groupby(self._waiting, type):
                (self._encode_dispatches if kind is Dispatch else self._encode_copies)(encoder, run)
            finished = encoder.finish()
            self._waiting, self._staged = [], bytearray(COUNTERS_SIZE)
            self._gpu.queue.submit([finished])

    def _encode_dispatches(self, encoder: Any, dispatches: Any) -> None:
        compute = encoder.begin_compute_pass()
        for pipeline, blocks, arguments in dispatches:
            compute.set_pipeline(pipeline)
            compute.set_bind_group(0, self._bindings, [arguments])
            compute.dispatch_workgroups(blocks)
        compute.end()

    def _encode_copies(self, encoder: Any, copies: Any) -> None:
        for each in copies:
            if each.source is None:
                encoder.clear_buffer(each.target, each.target_start, each.size)
            else:
                encoder.copy_buffer_to_buffer(*each)

    def _make_room(self, size: int) -> None:
        if len(self._waiting) >= MAX_COMMANDS or len(self._staged) + size > STAGING_SIZE:
            self.submit()

    def _stage(self, data: bytes | memoryview) -> int:
        start = len(self._staged)
        self._staged += bytes(data) + bytes(-len(data) % UNIFORM_ALIGNMENT)
        return start

    def _new_heap(self, size: int) -> tuple[Any, Any]:
        heap = self._gpu.create_buffer(size=size, usage="STORAGE|COPY_SRC|COPY_DST")
        entries = [{"binding": 0, "resource": {"buffer": self._staging, "offset": 0, "size": MAX_ARGUMENTS}}]
        entries += [{"binding": binding, "resource": {"buffer": heap}} for binding in HEAP_BINDINGS]
        return heap, self._gpu.create_bind_group(layout=self._context.layout, entries=entries)
