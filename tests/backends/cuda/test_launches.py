"""Long work is split into launches that a watchdog allows. The GPU and its clock are mocks."""

from dataclasses import replace

import numpy as np
import pytest

from pellucid.backends.compiler.build import GPU_BLOCK
from pellucid.backends.cpu.device import Cpu, host_target
from pellucid.backends.cuda.device import TARGET, Cuda
from pellucid.dsl import intrinsics
from pellucid.dsl.intrinsics import any_lane, atomic_add, claim_together
from pellucid.dsl.language import Buffer, Record, Work

THREADS = GPU_BLOCK  # The mock runs one block at a time.


class CountJob(Record):
    visits: Buffer[int]


def count_in_turn(job: CountJob, work: Work):
    for item in work:
        atomic_add(job.visits, item, 1)


def count_together(job: CountJob, work: Work):
    item = 0
    while any_lane(item >= 0):
        item = claim_together(work, True)
        if item >= 0:
            atomic_add(job.visits, item, 1)


def zero():
    return 0


def one():
    return 1


def costing(api, seconds):
    """Makes each item take a thread `seconds(item)`. Returns the list that gets each launch's time."""
    times = []

    def run(job, counter, chunk, first, end):
        times.append(float(np.sum(seconds(np.arange(first, end)))) / THREADS)
        return times[-1]

    api.run = run
    return times


@pytest.mark.parametrize("kernel", [count_in_turn, count_together])
def test_split_launches_do_each_item_once(api, kernel):
    bindings = {intrinsics.thread_number: zero, intrinsics.thread_count: one}
    one_gpu_thread = replace(host_target(), bindings=bindings | {intrinsics.claim: TARGET.bindings[intrinsics.claim]})
    entry = Cpu(target=one_gpu_thread)._entry(kernel, 0)
    api.run = lambda *arguments: entry(*arguments) or 0.1
    gpu, count = Cuda(), 100 * THREADS + 7
    visits = gpu.zeros(int, count + 1)
    gpu.launch(kernel, CountJob(visits), count)
    assert api.count("cuLaunchKernel") > 3
    assert visits.read().tolist() == [1] * count + [0]


@pytest.mark.parametrize(
    "seconds",
    [
        lambda items: np.full(len(items), 1e-4),
        lambda items: np.full(len(items), 0.1),
        lambda items: np.where(items < 3000 * THREADS, 1e-6, 3e-3),
        lambda items: items * 1e-7,
    ],
    ids=["light", "heavy", "sky and then glass", "ever heavier"],
)
def test_no_launch_comes_near_two_seconds(api, seconds):
    times, gpu = costing(api, seconds), Cuda()
    gpu.launch(count_in_turn, CountJob(), 5000 * THREADS)
    assert max(times) < 1
    assert len(times) < 30 + 10 * sum(times)  # Nor are they needlessly short.


def test_quick_frames_are_one_launch_with_no_wait(api):
    gpu = Cuda()
    costing(api, lambda items: np.full(len(items), 5e-5))
    for _ in range(3):
        api.calls.clear()
        for load in 160, 0.1:
            gpu.launch(count_in_turn, CountJob(), int(load * THREADS))
        gpu.empty(int, 1).read()
    assert (api.count("cuLaunchKernel"), api.count("cuStreamSynchronize")) == (2, 0)


def test_frames_that_grow_slow_are_split_again(api):
    gpu = Cuda()
    for seconds in 1e-5, 1e-5, 4e-3, 4e-3:
        times = costing(api, lambda items, seconds=seconds: np.full(len(items), seconds))
        gpu.launch(count_in_turn, CountJob(), 160 * THREADS)
        gpu.empty(int, 1).read()
    assert max(times) < 0.2


def test_progress_is_told_between_launches_and_can_stop_them(api):
    shares, times = [], costing(api, lambda items: np.full(len(items), 0.01))

    def on_progress(share):
        shares.append(share)
        if len(shares) == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Cuda().launch(count_in_turn, CountJob(), 1000 * THREADS, on_progress=on_progress)
    assert len(times) == 3 and 0 < shares[0] < shares[1] < shares[2] < 1
