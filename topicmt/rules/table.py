"""The rule table as it is stored, and finding a sentence's phrases in it."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from topicmt.native.grouping import records
from topicmt.native.hashing import EMPTY_SEQUENCE, FREE, Table, extend_key, find, first_slot, section_of
from topicmt.native.intrinsics import prefetch
from topicmt.native.jit import Array, inline, kernel
from topicmt.store.arrays import load_arrays

MONOTONE, SWAP, DISCONTINUOUS = 0, 1, 2
ORIENTATIONS = 3
_SOURCES_AT_ONCE = 100_000

# A rule's shape holds a byte for each source word, with a bit for each target word linked to it. Its top
# byte has a bit for each boundary of the target side, outer ones included, that had a space.
LINK_ROW_BITS = 8
SPACING_SHIFT = 56

LEXICAL_STEP = -1 / 256
SHARE_STEP = 1 / 255
RULE = np.dtype(
    [
        ("target_start", "i8"),  # the target side is a run of the table's target text
        ("shape", "i8"),
        ("count", "u4"),
        ("source_lexical", "u2"),  # log weights, in LEXICAL_STEPs
        ("target_lexical", "u2"),
        ("backward", "u1", (ORIENTATIONS,)),  # each orientation's share of the count, in SHARE_STEPs
        ("forward", "u1", (ORIENTATIONS,)),
        ("target_length", "u1"),
    ],
    align=True,
)
IMPORTED_RULE = np.dtype([("target_start", "i8"), ("shape", "i1"), ("target_length", "u1")])  # shape is 0
# A source phrase's rules run from its `first_rule`, within its section, to that of the next slot.
SOURCE = np.dtype([("key", "u8"), ("first_rule", "u4"), ("count", "u4")], align=True)
SOURCE_PLACE = np.dtype([("start", "i8"), ("length", "u1")])  # in the source text; only to spell it out

MATCH = np.dtype(
    [("first_rule", "i8"), ("rules", "i4"), ("start", "i4"), ("end", "i4"), ("count", "u4")], align=True
)


class RuleTable(NamedTuple):
    sources: Table
    rules: Array
    rule_bounds: Array  # where each section's rules start
    target_text: Array


def load_rule_table(folder: Path) -> RuleTable:
    slots, bounds, *rest = load_arrays(folder, (*Table._fields, *RuleTable._fields[1:]))
    return RuleTable(Table(slots, bounds), *rest)


def links_in(shape: int) -> list[tuple[int, int]]:
    bits = shape & (1 << SPACING_SHIFT) - 1
    return [divmod(bit, LINK_ROW_BITS) for bit in range(bits.bit_length()) if bits >> bit & 1]


@inline
def links_of(shape: int, source_word: int) -> int:
    return (shape >> (source_word * LINK_ROW_BITS)) & ((1 << LINK_ROW_BITS) - 1)


@inline
def linked_targets(shape: int) -> int:
    bits = 0
    for source_word in range(SPACING_SHIFT // LINK_ROW_BITS):
        bits |= links_of(shape, source_word)
    return bits


@kernel
def _match(
    sources: Table, rule_bounds: Array, words: Array, max_length: int, matches: Array
) -> tuple[int, int]:
    for start in range(len(words)):
        key = EMPTY_SEQUENCE
        for word in words[start : start + max_length]:
            key = extend_key(key, word)
            prefetch(sources.slots, first_slot(sources, key))
    count = rules = 0
    for start in range(len(words)):
        key = EMPTY_SEQUENCE
        for end in range(start + 1, min(start + max_length, len(words)) + 1):
            key = extend_key(key, words[end - 1])
            slot = find(sources, key)
            if slot >= 0:
                source, match = sources.slots[slot], matches[count]
                match.first_rule = rule_bounds[section_of(key, len(rule_bounds) - 1)] + source.first_rule
                match.rules = sources.slots[slot + 1].first_rule - source.first_rule
                match.start, match.end, match.count = start, end, source.count
                count, rules = count + 1, rules + match.rules
    return count, rules


def match_phrases(table: RuleTable, words: Array, max_length: int) -> tuple[Array, int]:
    """A MATCH for each span that has rules, in order of start and end, and the number of rules in all."""
    matches = np.empty(len(words) * max_length, MATCH)
    count, rules = _match(table.sources, table.rule_bounds, words, max_length, matches)
    return matches[:count], rules


def every_source(table: RuleTable) -> Iterator[Array]:
    """Batches of a MATCH, without a span, for each source phrase, in the order of `source_places`."""
    for section, first_rule in enumerate(table.rule_bounds[:-1]):
        slots = table.sources.slots[table.sources.bounds[section] : table.sources.bounds[section + 1]]
        used = np.flatnonzero(slots["key"] != FREE)
        for batch in np.array_split(used, 1 + len(used) // _SOURCES_AT_ONCE):
            firsts = slots["first_rule"][batch]
            rules = slots["first_rule"][batch + 1] - firsts
            yield records(MATCH, first_rule=first_rule + firsts, rules=rules, count=slots["count"][batch])
