"""The threads that share a launch."""

import ctypes
import threading
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from pellucid.backends.cpu.thread_pool import ThreadPool


def meet(crew, threads, barrier):
    """A launch that ends only when the barrier has all its parties."""
    counter = ctypes.c_int32()

    def work():
        barrier.wait()
        counter.value = 1

    crew.share(work, threads, counter, 1, lambda _: barrier.broken and pytest.fail("some threads never came"))


@pytest.mark.parametrize("threads", [1, 2, 7, 16])
def test_a_long_launch_gets_all_its_threads(threads):
    barrier = Barrier(threads, timeout=30)
    meet(ThreadPool(), threads, barrier)
    assert not barrier.broken


def test_renderers_do_not_wait_for_each_others_threads():
    barrier = Barrier(4, timeout=30)
    with ThreadPoolExecutor(2) as callers:
        list(callers.map(meet, [ThreadPool(), ThreadPool()], [2, 2], [barrier] * 2))
    assert not barrier.broken


def test_a_crew_keeps_its_size_and_its_threads_end_with_it():
    before, crew = set(threading.enumerate()), ThreadPool()
    for _ in range(200):
        meet(crew, 5, Barrier(5, timeout=30))
    hired = set(threading.enumerate()) - before
    assert len(hired) == 5
    del crew
    for thread in hired:
        thread.join(30)
        assert not thread.is_alive()
