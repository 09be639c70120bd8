"""Small kernels that strain the translation to WGSL must give what the CPU gives."""

from math import copysign

import numpy as np
import pytest

from pellucid.backends.compiler import build
from pellucid.backends.cpu.device import Cpu
from pellucid.backends.wgpu.device import Wgpu
from pellucid.backends.wgpu.target import wgsl_target
from pellucid.backends.wgsl.parse import TranslationError
from pellucid.backends.wgsl.shader import to_wgsl
from pellucid.dsl.intrinsics import (
    any_lane,
    atomic_add,
    atomic_max,
    bits_of,
    claim_together,
    compare_and_swap,
    count_bits,
    count_in_block,
    float_from,
    highest_bit,
    lane,
    local,
    reverse_bits,
    trailing_zeros,
)
from pellucid.dsl.language import Buffer, Record, Table, Vec3, Work, u8, u32, u64
from tests.kernel.launching import run

COUNT = 1001


class Mixed(Record):
    flag: bool
    small: u8
    other_flag: bool
    vector: Vec3
    wide: u64


class Job(Record):
    given: Table[int]
    whole: Buffer[int]
    wide: Buffer[u64]
    small: Buffer[u8]
    mixed: Buffer[Mixed]


def search(x):
    for outer in range(x & 7):
        for inner in range(x >> 3 & 7):
            if (outer * inner + x) % 11 == 0:
                return outer - inner
            if (inner + x) % 5 == 0:
                break
            while x & 3 == 1 or (x & 12 == 4 and inner > 1):
                x >>= 1
        if x % 3 == 0:
            continue
        x += outer
    return x


def branches(job: Job, work: Work):
    for i in work:
        a, b, x = 1, 2, job.given[i] & 0xFFFFFF
        for _ in range(x & 15):
            a, b = b, a + x
        kind = x % 7
        if kind == 0 or kind == 4:
            job.small[i] = 3
        elif kind == 1:
            job.wide[i] = u64(x)
        elif kind == 2:
            continue
        job.whole[i] = search(x) + a - b


def integers(job: Job, work: Work):
    for i in work:
        x = job.given[i]
        wide = u64(u32(x)) << (x & 63)
        job.wide[i] = (wide + u64(0xFFFFFFF0) ^ wide >> (i & 63)) + u64(float(x & 0xFFFFFF) * 65536.0)
        bits = count_bits(x) + highest_bit(x | 1) + trailing_zeros(x | 1024) + int(reverse_bits(u32(x)))
        job.whole[i] = bits + (x >> 7) + min(x, 5) + int(wide > u64(1) << 40) + int(float(x >> 12))


def records(job: Job, work: Work):
    for i in work:
        x, table = job.given[i], local(Mixed, 4)
        for index in range(4):
            table[index] = Mixed(x >> index & 1 != 0, x >> index, x < 0, Vec3(index, x & 255, -1.0), u64(u32(x)) << 9)
        table[x & 3].small += 1
        table[x >> 2 & 3].vector = Vec3(copysign(lane(table[0].vector, i % 3), float(x)))
        job.mixed[i], job.small[i] = table[x >> 4 & 3], x
        job.whole[i] = bits_of(float_from(0x7F800000) if x < 0 else 0.25)


def atomics(job: Job, work: Work):
    for i in work:
        x = job.given[i]
        atomic_add(job.wide, x & 3, u64(u32(x)) << 3)
        atomic_max(job.whole, 0, x)
        if compare_and_swap(job.whole, 2 + (x & 63), 0, 1) == 0:
            atomic_add(job.whole, 1, 1)


def claims(job: Job, work: Work):
    item, left = 0, 0
    while count_in_block(item >= 0) > 0:
        if any_lane(left == 0 and item >= 0):
            taken = claim_together(work, left == 0 and item >= 0)
            if left == 0 and item >= 0:
                item, left = taken, 0 if taken < 0 else 1 + (job.given[taken] & 3)
        if left > 0:
            atomic_add(job.whole, item, 1)
            left -= 1


def assert_agrees(gpu, kernel):
    given = np.random.default_rng(0).integers(-(2**31), 2**31, COUNT)
    expected, found = (vars(run(each, kernel, COUNT, given=given)) for each in (Cpu(), gpu))
    assert expected["whole"].any()
    for name, values in expected.items():
        np.testing.assert_array_equal(found[name], values, err_msg=name)


@pytest.mark.parametrize("kernel", [branches, integers, records, atomics])
def test_a_kernel_gives_what_it_does_on_the_cpu(adapter, kernel):
    assert_agrees(Wgpu(), kernel)


@pytest.mark.parametrize("subgroups", [False, True])
def test_persistent_threads_do_each_item_once(adapter, subgroups):
    if subgroups and "subgroup" not in adapter.features:
        pytest.skip("the adapter has no subgroups")
    assert_agrees(Wgpu(wgsl_target(subgroups, halves=False, persistent=True)), claims)


def reads_a_wide_sum(job: Job, work: Work):
    for i in work:
        job.wide[i] = atomic_add(job.wide, 0, u64(i))


def test_what_cannot_be_emulated_is_refused():
    target = wgsl_target(subgroups=False, halves=False, persistent=False)
    with pytest.raises(TranslationError, match="atomic add of i64"):
        build.specialise(build.translate(reads_a_wide_sum, target), reads_a_wide_sum, target, 0)


def test_a_loop_with_two_ways_in_is_refused():
    code = "define void @entry() {\nstart:\n  br i1 true, label %a, label %b\na:\n  br label %b\nb:\n  br label %a\n}"
    with pytest.raises(TranslationError, match="second way in"):
        to_wgsl(code, 16, 64)
