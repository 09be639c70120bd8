"""The heap: its allocator, and the order of writes, clears and reads."""

from dataclasses import replace

import numpy as np
import pytest

from pellucid import DeviceArray, DeviceError
from pellucid.backends.wgpu import adapters, commands, memory
from pellucid.backends.wgpu.allocator import ALIGNMENT, Allocator
from pellucid.backends.wgpu.device import Wgpu
from pellucid.dsl.language import Buffer, Record, Work


class Job(Record):
    values: Buffer[int]
    amount: int


def add(job: Job, work: Work):
    for i in work:
        job.values[i] += job.amount


@pytest.fixture
def gpu(adapter):
    return Wgpu()


def test_allocations_never_overlap_and_freed_ranges_merge():
    rng, end, held = np.random.default_rng(0), 400 * ALIGNMENT, {}
    allocator = Allocator(0, end)
    for size in rng.integers(0, 20 * ALIGNMENT, 500).tolist():
        if (address := allocator.allocate(size)) is not None:
            assert all(address + size <= other or other + max(length, 1) <= address for other, length in held.items())
            held[address] = size
        if address is None or rng.random() < 0.4:
            address = rng.choice(list(held))
            allocator.free(address, held.pop(address))
    for each in held.items():
        allocator.free(*each)
    assert (allocator.allocate(end), allocator.allocate(1)) == (0, None)


@pytest.mark.parametrize("length", [3, commands.MAX_STAGED_WRITE])
def test_commands_keep_their_order(gpu, length):
    values = gpu.zeros(int, length)
    gpu.launch(add, Job(values, 100), length)
    values.write(np.arange(length - 1, dtype=np.int32), 1)
    for _ in range(commands.MAX_COMMANDS + 3):
        gpu.launch(add, Job(values, 1), 2)
    expected = np.array([100, *range(length - 1)])
    expected[:2] += commands.MAX_COMMANDS + 3
    np.testing.assert_array_equal(values.read(), expected)


def test_a_write_of_bytes_leaves_their_neighbours(gpu):
    values = gpu.upload(np.arange(11, dtype=np.uint8))
    values.write(np.zeros(4, np.uint8), 3)
    assert values.read().tolist() == [0, 1, 2, 0, 0, 0, 0, 7, 8, 9, 10]


def test_the_heap_keeps_its_contents_as_it_grows(gpu):
    values = gpu.upload(np.arange(5, dtype=np.int32))
    gpu.launch(add, Job(values, 1), 5)
    large = gpu.zeros(int, commands.FIRST_HEAP_SIZE // 2)
    gpu.launch(add, Job(values, 1), 5)
    assert values.read().tolist() == [2, 3, 4, 5, 6]
    assert not large.read().any()


def test_what_was_read_can_be_written_and_is_left_alone(adapter):
    gpu, kept = Wgpu(), []
    values = gpu.empty(int, memory.MIN_LENT)
    for number in range(memory.MAX_LENT + 2):
        values.write(np.full(values.length, number, np.int32))
        kept.append(values.read())
        kept[-1] += 1
    del gpu, values
    assert [set(each[::999].tolist()) for each in kept] == [{number + 1} for number in range(len(kept))]


def test_a_long_launch_is_split_and_reports_its_progress(gpu):
    values, shares = gpu.zeros(int, 1_000_000), []
    gpu.launch(add, Job(values, 1), values.length, on_progress=shares.append)
    assert (values.read() == 1).all()
    assert shares
    assert shares == sorted(set(shares))


def test_more_than_a_binding_holds_is_a_clear_error(adapter, monkeypatch):
    monkeypatch.setattr(adapters, "adapters", lambda: (replace(adapter, heap_limit=1 << 20),))
    gpu = Wgpu()
    with pytest.raises(DeviceError, match=r"more than the 1 MB.*--device cpu"):
        gpu.empty(int, 1 << 18)
    assert gpu.zeros(int, 1 << 17).read().size == 1 << 17


def test_dlpack_gets_a_copy_on_the_host(gpu):
    array = DeviceArray(gpu, gpu.upload(np.arange(6, dtype=np.float32)), (2, 2), start=2)
    assert np.from_dlpack(array).tolist() == [[2, 3], [4, 5]]
