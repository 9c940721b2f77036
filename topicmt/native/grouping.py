"""Grouping rows by key in linear time."""

from typing import NamedTuple

import numpy as np

from topicmt.native.hashing import MULTIPLIER, PREFETCH_DISTANCE, extend_keys
from topicmt.native.intrinsics import prefetch
from topicmt.native.jit import Array, Key, inline, int64, kernel

SLOT = np.dtype([("key", "u8"), ("value", "i8")])


def new_map(capacity: int) -> Array:
    """Slots for `slot_for`. Their value starts as 0, which marks a slot as unused."""
    return np.zeros(1 << (capacity * 3 // 2 + 1).bit_length(), SLOT)


@inline
def _home(slots: Array, key: Key) -> int:
    return int64((key * MULTIPLIER) >> np.uint64(29)) & (len(slots) - 1)


@inline
def slot_for(slots: Array, key: Key, unused: int) -> int:
    """The slot that holds the key, or a new one for it. Slots with a value up to `unused` are free."""
    slot = _home(slots, key)
    while slots[slot].value > unused and slots[slot].key != key:
        slot = (slot + 1) & (len(slots) - 1)
    slots[slot].key = key
    return slot


@inline
def value_for(slots: Array, key: Key) -> int:
    """0 for a key that is absent."""
    slot = _home(slots, key)
    while slots[slot].value and slots[slot].key != key:
        slot = (slot + 1) & (len(slots) - 1)
    return slots[slot].value


class Groups(NamedTuple):
    of_row: Array  # groups are numbered in order of first appearance
    first_row: Array

    def sizes(self) -> Array:
        return np.bincount(self.of_row, minlength=len(self.first_row))

    def sums(self, values: Array) -> Array:
        return np.bincount(self.of_row, values, len(self.first_row))


@kernel
def _group(keys: Array, slots: Array, groups: Groups) -> int:
    count = 0
    for row in range(len(keys)):
        prefetch(slots, _home(slots, keys[min(row + PREFETCH_DISTANCE, len(keys) - 1)]))
        slot = slots[slot_for(slots, keys[row], 0)]
        if slot.value == 0:
            groups.first_row[count] = row
            count += 1
            slot.value = count
        groups.of_row[row] = slot.value - 1
    return count


def group(keys: Array, labels: Array | None = None) -> Groups:
    """Rows with the same key, and the same small integer label if there are any."""
    if labels is not None:
        keys = extend_keys(keys.astype(np.uint64, copy=False) * MULTIPLIER, labels)
    groups = Groups(np.empty(len(keys), np.int64), np.empty(len(keys), np.int64))
    count = _group(np.require(keys, np.uint64, ["C", "W"]), new_map(len(keys)), groups)
    return Groups(groups.of_row, groups.first_row[:count])


def map_of(keys: Array, capacity: int) -> Array:
    """Slots for `value_for`, which gives a key's number in `group(keys)`, plus 1."""
    slots, rows = new_map(capacity), np.empty((2, len(keys)), np.int64)
    _group(np.require(keys, np.uint64, ["C", "W"]), slots, Groups(*rows))
    return slots


@kernel
def _count_known(slots: Array, keys: Array, counts: Array) -> None:
    for key in keys:
        counts[value_for(slots, key)] += 1


def occurrences(wanted: Array, keys: Array) -> Array:
    """How often each of a few keys stands among many."""
    counts = np.zeros(len(wanted) + 1, np.int64)
    _count_known(map_of(wanted, 4 * len(wanted)), keys, counts)
    return counts[1 + group(wanted).of_row]


def offsets_of(sizes: Array | list[int]) -> Array:
    offsets = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=offsets[1:])
    return offsets


@kernel
def _distribute(labels: Array, next_free: Array, order: Array) -> None:
    for row in range(len(labels)):
        order[next_free[labels[row]]] = row
        next_free[labels[row]] += 1


def order_by(labels: Array, count: int) -> tuple[Array, Array]:
    """Counting sort: the rows in stable order of their label, and where each label's rows start."""
    labels = np.require(labels, np.int64, ["C", "W"])
    offsets = offsets_of(np.bincount(labels, minlength=count))
    order = np.empty(len(labels), np.int64)
    _distribute(labels, offsets.copy(), order)
    return order, offsets


@kernel
def _mend_order(keys: Array, order: Array, packed: Array, row_bits: int) -> None:
    """Insertion sort, for the few neighbours that differ only in the bits that held their rows."""
    for at in range(len(order)):
        row = order[at] = int64(packed[at]) & ((1 << row_bits) - 1)
        while (
            at and packed[at - 1] ^ packed[at] < np.uint64(1 << row_bits) and keys[order[at - 1]] > keys[row]
        ):
            order[at - 1], order[at] = row, order[at - 1]
            at -= 1


def key_order(keys: Array) -> Array:
    """A stable argsort of hashed keys. Sorting them with their rows packed in is several times faster."""
    keys, row_bits = np.require(keys, np.uint64, ["C", "W"]), len(keys).bit_length()
    packed = keys >> row_bits << row_bits | np.arange(len(keys), dtype=np.uint64)
    packed.sort()
    order = np.empty(len(keys), np.int64)
    _mend_order(keys, order, packed, row_bits)
    return order


def ranges(starts: Array, lengths: Array) -> Array:
    """The indexes of several runs, one after the other."""
    offsets = offsets_of(lengths)
    return np.repeat(starts - offsets[:-1], lengths) + np.arange(offsets[-1])


def records(dtype: np.dtype, **fields: Array | float) -> Array:
    """A structured array from its columns. The first sets the length; fields left out are zero."""
    result = np.zeros(np.shape(next(iter(fields.values())))[0], dtype)
    for name, values in fields.items():
        result[name] = values
    return result
