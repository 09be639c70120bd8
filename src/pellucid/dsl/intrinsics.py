"""The built-in functions of the kernel dialect.

Most functions here are declarations. `backends.compiler` gives them their bodies, as it does for `abs`, `min`,
`max`, `int`, `float`, `math.sqrt` and `math.copysign`.
"""

from typing import Any

from pellucid.dsl.language import Buffer, Halves, Lanes, T, Table, Work, u32, u64

ON_CHIP = 10  # Items of shared memory for each GPU thread. More would take memory from the L1 cache.


def claim(work: Work) -> int:
    """The next item to do, or -1. Which thread gets which item is not fixed."""
    return claim_together(work, True)


def claim_together(work: Work, wanted: bool) -> int:
    """The same, for items of uneven cost, as persistent threads fetch work (Aila and Laine 2009).

    A whole warp must call it. Its lanes share each chunk of items, so they work on neighbours, whose rays are coherent.
    The result means nothing unless it is `wanted`.
    """
    count, place, left = count_lanes(wanted), lanes_before(wanted), work.end - work.next
    item = work.next + place
    if count > left:
        taken = max(work.chunk, count - left)
        start = from_first_lane(atomic_add(work.counter, 0, taken) if lanes_before(True) == 0 else 0)
        item = item if place < left else start + place - left
        work.next, work.end = start - left, start + taken
    work.next += count
    return item if item < work.count else -1


def count_lanes(condition: bool) -> int:
    """A warp vote: in how many lanes the condition holds. All must call it, which also reconverges them."""
    raise NotImplementedError


def count_in_block(condition: bool) -> int:
    """The same over a whole thread block. It is also a barrier."""
    raise NotImplementedError


def lanes_before(condition: bool) -> int:
    """The same over the warp's lanes before this one."""
    raise NotImplementedError


def from_first_lane(value: int) -> int:
    """Broadcasts the value of the warp's first lane."""
    raise NotImplementedError


def thread_number() -> int:
    """This thread's index in the launch. Only a GPU has this."""
    raise NotImplementedError


def thread_count() -> int:
    """How many threads the launch has. Only a GPU has this."""
    raise NotImplementedError


def any_lane(condition: bool) -> bool:
    return count_lanes(condition) > 0


def uses(features: int) -> bool:
    """Whether this variant of the kernel has any of these feature bits. Code under a false one is left out."""
    raise NotImplementedError


def local(kind: type[T], length: int) -> Buffer[T]:
    """Scratch space of a constant length that lasts until the function returns. It is not cleared."""
    raise NotImplementedError


def local_for_batch(kind: type[T], length: int) -> Buffer[T]:
    """The same, `batch_size()` times as long."""
    raise NotImplementedError


def on_chip(buffer: Buffer[u64], index: int) -> Buffer[u64]:
    """Where a thread keeps one of the first `ON_CHIP` items of its one hottest buffer: on a GPU, in shared memory."""
    raise NotImplementedError


def batch_size() -> int:
    """How many rays a thread keeps in flight, to have other work at hand while one waits for memory."""
    raise NotImplementedError


def prefetch(table: Table[Any], index: int) -> None:
    """Starts to fetch an item that will soon be needed. The index may be out of range."""
    raise NotImplementedError


def copy(record: T) -> T:
    """A new record with the same values."""
    raise NotImplementedError


def assign(target: T, source: T) -> None:
    """Overwrites one record with another."""
    raise NotImplementedError


def advance(table: T, count: int) -> T:
    """The same table or buffer without its first `count` items."""
    raise NotImplementedError


def reinterpret(table: Table[Any], kind: type[T]) -> Buffer[T]:
    """The same memory as items of another kind."""
    raise NotImplementedError


def atomic_add(buffer: Buffer[int], index: int, amount: int) -> int:
    """Adds to an integer that other threads may be changing, and returns what it was."""
    raise NotImplementedError


def atomic_max(buffer: Buffer[int], index: int, value: int) -> int:
    """Raises such an integer to at least `value`, and returns what it was."""
    raise NotImplementedError


def compare_and_swap(buffer: Buffer[int], index: int, expected: int, value: int) -> int:
    """Sets such an integer to `value` if it was `expected`, and returns what it was."""
    raise NotImplementedError


def minimum(a: T, b: T | float) -> T:
    """`min` by component. Neither may be NaN."""
    raise NotImplementedError


def maximum(a: T, b: T | float) -> T:
    """`max` by component. Neither may be NaN."""
    raise NotImplementedError


def root(x: T) -> T:
    """The square root of each component."""
    raise NotImplementedError


def floor(x: T) -> T:
    """Rounds down, and stays a float."""
    raise NotImplementedError


def fma(a: T, b: T | float, c: T | float) -> T:
    """a × b + c, rounded once. Unlike the plain expression, it gives the same bits wherever it is inlined."""
    raise NotImplementedError


def select(condition: Any, a: T, b: T) -> T:
    """`a` where the condition holds and `b` elsewhere, with no branch."""
    raise NotImplementedError


def bits_of(x: float) -> int:
    """The bits of a float."""
    raise NotImplementedError


def float_from(bits: int) -> float:
    """The float with these bits."""
    raise NotImplementedError


def reverse_bits(x: u32) -> u32:
    """The same bits, lowest first."""
    raise NotImplementedError


def trailing_zeros(x: int) -> int:
    """The index of the lowest set bit. `x` must not be 0."""
    raise NotImplementedError


def highest_bit(x: int) -> int:
    """The index of the highest set bit. `x` must not be 0."""
    raise NotImplementedError


def pick_bytes(low: int, high: int, picks: int) -> int:
    """A byte permute, as PTX's `prmt`: each hexadecimal digit of `picks` selects one of two numbers' eight bytes."""
    both, picked = u64(u32(high)) << 32 | u64(u32(low)), 0
    for place in range(4):
        picked |= (int(both >> 8 * (picks >> 4 * place & 7)) & 255) << 8 * place
    return picked


def halves_of(low: float, high: float) -> Halves:
    """The nearest 16-bit floats, denormals included."""
    raise NotImplementedError


def low_half(pair: Halves) -> float:
    """The first of the two."""
    raise NotImplementedError


def fma_halves(a: Halves, b: Halves, c: Halves) -> Halves:
    """a × b + c for each half."""
    raise NotImplementedError


def min_halves(a: Halves, b: Halves) -> Halves:
    """`min` for each half."""
    raise NotImplementedError


def max_halves(a: Halves, b: Halves) -> Halves:
    """`max` for each half."""
    raise NotImplementedError


def load_lanes(table: Table[Any], index: int) -> Lanes:
    """The numbers from `index` on. On a GPU it must be a multiple of their count."""
    raise NotImplementedError


def store_lanes(buffer: Buffer[Any], index: int, lanes: Lanes) -> None:
    """Writes what `load_lanes` reads."""
    raise NotImplementedError


def lane(lanes: Lanes, index: int) -> Any:
    """One of the lanes, or one component of a `Vec3`."""
    raise NotImplementedError


def lane_numbers() -> Lanes:
    """0, 1, 2 and so on."""
    raise NotImplementedError


def least_lane(lanes: Lanes) -> int:
    """The least of some integers."""
    raise NotImplementedError


def compress(lanes: Lanes, mask: Lanes, rest: int) -> Lanes:
    """The integers where the mask holds, moved to the front, and then `rest`. Only AVX-512 does this quickly."""
    raise NotImplementedError


def expand(lanes: Lanes, mask: Lanes, others: Lanes) -> Lanes:
    """`others`, with the first of these integers in the lanes where the mask holds. Only AVX-512 has this."""
    raise NotImplementedError


def count_bits(x: int) -> int:
    """How many bits are set."""
    raise NotImplementedError


def mask_bits(mask: Lanes) -> int:
    """One bit for each lane of a comparison, the first lane lowest."""
    raise NotImplementedError
