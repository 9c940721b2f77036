"""64-bit keys for word sequences, and a read-only table of records found by key.

Only keys are compared, never the words. Among a billion sequences, the chance that any two share a key
is 3%, and it would cost one wrong entry.
"""

from typing import NamedTuple

import numpy as np

from topicmt.native.intrinsics import prefetch
from topicmt.native.jit import Array, Key, inline, int64, kernel

EMPTY_SEQUENCE = np.uint64(0x243F6A8885A308D3)
FREE = np.uint64(2**64 - 1)  # the key of an unused slot
MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_INVERSE = np.uint64(pow(int(MULTIPLIER), -1, 2**64))
_HALF = np.uint64(32)
_OVERFLOW_SLOTS = 32  # at a section's end, so that probing never wraps
_LOAD = 0.75
PREFETCH_DISTANCE = 16


@inline
def extend_key(key: Key, word: int) -> Key:
    mixed = (key + np.uint64(word)) * MULTIPLIER
    return mixed ^ (mixed >> _HALF)


@inline
def shorten_key(key: Key, word: int) -> Key:
    """Undo extend_key."""
    return (key ^ (key >> _HALF)) * _INVERSE - np.uint64(word)


@kernel
def _extend_keys(keys: Array, words: Array, extended: Array) -> None:
    for row in range(len(keys)):
        extended[row] = extend_key(keys[row], words[row])


def extend_keys(keys: Array, words: Array) -> Array:
    extended = np.empty(len(words), np.uint64)
    _extend_keys(np.ascontiguousarray(keys), np.ascontiguousarray(words, np.int32), extended)
    return extended


class Table(NamedTuple):
    """Linear probing in key order, so a miss ends as early as a hit. Sections are built apart."""

    slots: Array  # records with a `key` field
    bounds: Array  # where each section starts, and the last one ends


@inline
def _place(key: Key, sections: int) -> tuple[int, Key]:
    """A key's section, and how far into it the key lies, out of 2**32."""
    scaled = (key >> np.uint64(24)) * np.uint64(sections)
    return int64(scaled >> np.uint64(40)), (scaled >> np.uint64(8)) & np.uint64(2**32 - 1)


@inline
def _home(fraction: Key, section_size: int) -> int:
    return int64((fraction * np.uint64(section_size - _OVERFLOW_SLOTS)) >> _HALF)


@inline
def section_of(key: Key, sections: int) -> int:
    return _place(key, sections)[0]


@inline
def first_slot(table: Table, key: Key) -> int:
    section, fraction = _place(key, len(table.bounds) - 1)
    start = table.bounds[section]
    return start + _home(fraction, table.bounds[section + 1] - start)


@inline
def find(table: Table, key: Key) -> int:
    """The key's slot, or -1."""
    slot = first_slot(table, key)
    while table.slots[slot].key < key:
        slot += 1
    return slot if table.slots[slot].key == key else -1


@kernel
def _find_all(table: Table, keys: Array, slots: Array) -> None:
    for row in range(len(keys)):
        prefetch(table.slots, first_slot(table, keys[min(row + PREFETCH_DISTANCE, len(keys) - 1)]))
        slots[row] = find(table, keys[row])


def find_all(table: Table, keys: Array) -> Array:
    slots = np.empty(len(keys), np.int64)
    _find_all(table, np.ascontiguousarray(keys), slots)
    return slots


@kernel
def _sections_of(keys: Array, count: int, sections: Array) -> None:
    for row in range(len(keys)):
        sections[row] = section_of(keys[row], count)


def sections_of(keys: Array, count: int) -> Array:
    sections = np.empty(len(keys), np.int32)
    _sections_of(np.ascontiguousarray(keys), count, sections)
    return sections


@kernel
def _assign_slots(sorted_keys: Array, sections: int, size: int, slots: Array) -> int:
    slot = -1
    for row in range(len(sorted_keys)):
        slot = max(slot + 1, _home(_place(sorted_keys[row], sections)[1], size))
        slots[row] = slot
    return slot


def lay_out_section(sorted_keys: Array, sections: int) -> tuple[Array, int]:
    """The slot of each key of one section, and the section's size. Its last slot stays free."""
    slots = np.empty(len(sorted_keys), np.int64)
    size = int(len(sorted_keys) / _LOAD) + _OVERFLOW_SLOTS + 1
    while _assign_slots(np.ascontiguousarray(sorted_keys), sections, size, slots) >= size - 1:
        size += size // 16
    return slots, size


def build_section(sorted_records: Array, sections: int) -> Array:
    slots, size = lay_out_section(sorted_records["key"], sections)
    section = np.zeros(size, sorted_records.dtype)
    section["key"] = FREE
    np.put(section, slots, sorted_records)
    return section


def find_in_section(section: Array, sections: int, keys: Array) -> Array:
    """The slots of keys that all belong to this one section."""
    bounds = (np.arange(sections + 1) - (sections_of(keys[:1], sections).sum())) * len(section)
    return find_all(Table(section, bounds), keys)
