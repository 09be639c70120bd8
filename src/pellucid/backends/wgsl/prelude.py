"""WGSL functions for the instructions that it lacks. A shader gets those that it calls."""

import re

_FUNCTIONS = """
fn bits_of(x: f32) -> u32 { return bitcast<u32>(x); }

fn float_from(x: u32) -> f32 { return bitcast<f32>(x); }

fn is_nan(x: f32) -> bool { return (bitcast<u32>(x) & 0x7FFFFFFFu) > 0x7F800000u; }

fn add_pairs(a: vec2<u32>, b: vec2<u32>) -> vec2<u32> { return vec2(a.x + b.x, a.y + b.y + u32(a.x + b.x < a.x)); }

fn is_pair_less(a: vec2<u32>, b: vec2<u32>) -> bool { return (a.y < b.y) | ((a.y == b.y) & (a.x < b.x)); }

fn shift_pair_left(a: vec2<u32>, count: u32) -> vec2<u32> {
    let n = count & 31u;
    return select(vec2(a.x << n, (a.y << n) | ((a.x >> 1u) >> (31u - n))), vec2(0u, a.x << n), count >= 32u);
}

fn shift_pair_right(a: vec2<u32>, count: u32) -> vec2<u32> {
    let n = count & 31u;
    return select(vec2((a.x >> n) | ((a.y << 1u) << (31u - n)), a.y >> n), vec2(a.y >> n, 0u), count >= 32u);
}

fn pair_from_float(x: f32) -> vec2<u32> {
    let high = floor(x * 0x1p-32f);
    return vec2(u32(x - high * 0x1p32f), u32(high));
}

fn with_byte(word: u32, address: u32, value: u32) -> u32 { return insertBits(word, value, (address & 3u) * 8u, 8u); }

fn store_byte(address: u32, value: u32) {
    let shift = (address & 3u) * 8u;
    atomicAnd(&atomics[address >> 2u], ~(255u << shift));
    atomicOr(&atomics[address >> 2u], (value & 255u) << shift);
}

fn atomic_add_pair(index: i32, amount: vec2<u32>) {
    if all(amount == vec2(0u)) { return; }
    let high = amount.y + u32(atomicAdd(&atomics[index], amount.x) + amount.x < amount.x);
    if high != 0u { atomicAdd(&atomics[index + 1], high); }
}

fn compare_and_swap(index: i32, expected: u32, value: u32) -> u32 {
    var old = expected;
    loop {
        let result = atomicCompareExchangeWeak(&atomics[index], expected, value);
        old = result.old_value;
        if result.exchanged | (old != expected) { break; }
    }
    return old;
}

fn atomic_signed_max(index: i32, value: u32) -> u32 {
    var old = atomicLoad(&atomics[index]);
    while bitcast<i32>(value) > bitcast<i32>(old) {
        let result = atomicCompareExchangeWeak(&atomics[index], old, value);
        if result.exchanged { break; }
        old = result.old_value;
    }
    return old;
}

fn count_lanes(holds: bool) -> u32 {
    let counts = countOneBits(subgroupBallot(holds));
    return counts.x + counts.y + counts.z + counts.w;
}

fn lanes_before(holds: bool) -> u32 { return subgroupExclusiveAdd(u32(holds)); }

fn from_first_lane(value: u32) -> u32 { return subgroupBroadcastFirst(value); }

fn count_in_block(holds: bool) -> u32 {
    if holds { atomicAdd(&votes, 1u); }
    workgroupBarrier();
    if place.z == 0u { tally = atomicExchange(&votes, 0u); }
    return workgroupUniformLoad(&tally);
}
var<workgroup> votes: atomic<u32>;
var<workgroup> tally: u32;

fn thread_number() -> u32 { return place.x; }

fn thread_count() -> u32 { return place.y; }

fn thread_in_block() -> u32 { return place.z; }

fn halves_of(low: f32, high: f32) -> u32 { return pack2x16float(vec2(low, high)); }

fn low_half(pair: u32) -> f32 { return unpack2x16float(pair).x; }

fn halves(pair: u32) -> vec2<f16> { return vec2<f16>(unpack2x16float(pair)); }

fn packed(pair: vec2<f16>) -> u32 { return pack2x16float(vec2<f32>(pair)); }
"""


def prelude_for(code: str) -> str:
    """The functions that the code calls, and those that they call. Each calls only later ones."""
    called, chosen = set(re.findall(r"(\w+)\(", code)), []
    for function in _FUNCTIONS.strip().split("\n\n"):
        name, *callees = re.findall(r"(\w+)\(", function)
        if name in called:
            called.update(callees)
            chosen.append(function)
    return "\n".join(chosen)
