"""The CPU's pool of threads."""

import ctypes
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from pellucid.backends.cpu import Cpu


def meet(cpu, barrier):
    """A launch that ends only when the barrier has all its parties."""
    counter = ctypes.c_int32()

    def work():
        barrier.wait()
        counter.value = 1

    cpu._share(work, counter, 1, lambda _: barrier.broken and pytest.fail("some threads never came"))


@pytest.mark.parametrize("threads", [1, 2, 7, 16])
def test_a_long_launch_gets_all_its_threads(threads):
    barrier = Barrier(threads, timeout=30)
    meet(Cpu(threads), barrier)
    assert not barrier.broken


def test_renderers_do_not_wait_for_each_others_threads():
    barrier = Barrier(4, timeout=30)
    with ThreadPoolExecutor(2) as callers:
        list(callers.map(meet, [Cpu(2), Cpu(2)], [barrier] * 2))
    assert not barrier.broken
