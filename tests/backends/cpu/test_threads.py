"""The threads that share a launch."""

import builtins
import ctypes
import io
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

import pellucid
from pellucid.backends.cpu import device
from pellucid.backends.cpu.thread_pool import ThreadPool


def meet(pool, threads, barrier):
    """A launch that ends only when the barrier has all its parties."""
    counter = ctypes.c_int32()

    def work():
        barrier.wait()
        counter.value = 1

    pool.run(work, threads, counter, 1, lambda _: barrier.broken and pytest.fail("some threads never came"))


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


def test_a_pool_keeps_its_size_and_its_threads_end_with_it():
    before, pool = set(threading.enumerate()), ThreadPool()
    for _ in range(200):
        meet(pool, 5, Barrier(5, timeout=30))
    started = set(threading.enumerate()) - before
    assert len(started) == 5
    del pool
    for thread in started:
        thread.join(30)
        assert not thread.is_alive()


@pytest.mark.parametrize("allowed", [0, 2])
def test_a_launch_makes_do_with_the_threads_that_the_system_allows(monkeypatch, allowed):
    start, permits = threading.Thread.start, list(range(allowed))

    def start_or_refuse(thread):
        if not permits:
            raise RuntimeError("can't start new thread")
        permits.pop()
        start(thread)

    monkeypatch.setattr(threading.Thread, "start", start_or_refuse)
    barrier = Barrier(max(allowed, 1), timeout=30)
    meet(ThreadPool(), 5, barrier)
    assert not barrier.broken and not permits


def test_asking_for_thousands_of_threads_starts_a_few_for_each_core():
    before, settings = threading.active_count(), {"size": (64, 64), "quality": "realtime", "denoise": True}
    live = pellucid.Renderer(pellucid.Scene(), device="cpu", **settings)
    assert (live.render(threads=4096).color == live.render(threads=1).color).all()
    assert threading.active_count() - before <= device.MAX_THREADS_PER_CORE * device.core_count()


def test_the_default_threads_keep_to_a_containers_quota(monkeypatch):
    quota, exists, real_open = "/sys/fs/cgroup/cpu.max", os.path.exists, open
    with monkeypatch.context() as patch:
        patch.setattr(device, "core_count", device.core_count.__wrapped__)
        patch.setattr(os, "cpu_count", lambda: 64)
        patch.setattr(os, "sched_getaffinity", lambda _: set(range(64)), raising=False)
        patch.setattr(os.path, "exists", lambda path: path == quota or exists(path))
        patch.setattr(
            builtins,
            "open",
            lambda path, *a, **k: io.StringIO("250000 100000") if path == quota else real_open(path, *a, **k),
        )
        assert device.Cpu().threads == 3
