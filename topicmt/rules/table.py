"""The rule table as it is stored."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from topicmt.corpus.sentences import END, START
from topicmt.native.grouping import records
from topicmt.native.hashing import FREE, Table, lay_out_section
from topicmt.native.jit import Array, inline, int64, read_only
from topicmt.store.arrays import load_array, load_arrays

MONOTONE, SWAP, DISCONTINUOUS = 0, 1, 2
ORIENTATIONS = 3
_SOURCES_AT_ONCE = 100_000

# A rule's shape holds a byte for each source word, with a bit for each target word linked to it. Its top
# byte has a bit for each boundary of the target side, outer ones included, that had a space.
LINK_ROW_BITS = 8
SPACING_SHIFT = 56

# A side of a rule is a run of the corpus's text, in which up to two gaps may each stand for some words. Gaps
# are numbered in the source's order. Above a run's start is a byte for each: its place and its length.
FIRST_GAP, SECOND_GAP = START, END  # as symbols; no rule holds these otherwise
MOST_GAPS, LONGEST_GAP = 2, 31
MOST_SOURCE_SYMBOLS, MOST_TARGET_SYMBOLS = 5, 7  # of a rule with gaps
_START_BITS, _GAP_LENGTH_BITS = 40, 5

LEXICAL_STEP = -1 / 256
SHARE_STEP = 1 / 255
RULE = np.dtype(
    [
        ("target_start", "i8"),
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

# `start` and `end` bound the source words. `gaps` has a bit for each position from `start` - 1 to `end`, set
# where a gap lies. One at an edge may be of any length.
MATCH = np.dtype(
    [("first_rule", "i8"), ("rules", "i4"), ("start", "i4"), ("end", "i4"), ("gaps", "i4"), ("count", "u4")],
    align=True,
)


class RuleTable(NamedTuple):
    sources: Table
    rules: Array
    rule_bounds: Array  # where each section's rules start
    target_text: Array
    trees: Array = read_only(np.uint32)  # by rule, in a dependency grammar


def load_rule_table(folder: Path) -> RuleTable:
    slots, bounds, *rest = load_arrays(folder, (*Table._fields, *RuleTable._fields[1:-1]))
    trees = [load_array(folder, "trees")] if (folder / "trees.npy").exists() else []
    return RuleTable(Table(slots, bounds), *rest, *trees)


def source_index(sources: Array, rules: int, sections: int) -> Array:
    """One section of the index. A free slot has the next source's first rule, so it ends the one before."""
    places, size = lay_out_section(sources["key"], sections)
    slots = np.zeros(size, SOURCE)
    slots["key"], slots["first_rule"] = FREE, rules
    np.put(slots, places, sources)
    slots["first_rule"] = np.minimum.accumulate(slots["first_rule"][::-1])[::-1]
    return slots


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


@inline
def is_gap(symbol: int) -> bool:
    return FIRST_GAP <= symbol <= SECOND_GAP


@inline
def gap_in_run(symbol: int, place: int, length: int) -> int:
    """What a gap adds to its run's start."""
    return (place << _GAP_LENGTH_BITS | length) << (_START_BITS + 8 * (symbol - FIRST_GAP))


@inline
def has_gaps(run: int) -> bool:
    return run >> _START_BITS != 0


@inline
def start_of(run: int) -> int:
    return run & ((1 << _START_BITS) - 1)


@inline
def read_run(text: Array, run: int, symbols: Array) -> None:
    position = start_of(run)
    for place in range(len(symbols)):
        symbol, step = int64(text[position]), 1
        for number in range(MOST_GAPS if has_gaps(run) else 0):
            gap = run >> (_START_BITS + 8 * number) & 255
            if gap and gap >> _GAP_LENGTH_BITS == place:
                symbol, step = FIRST_GAP + number, gap & LONGEST_GAP
        symbols[place], position = symbol, position + step


def every_source(table: RuleTable) -> Iterator[Array]:
    """Batches of a MATCH, without a span, for each source phrase, in the order of `source_places`."""
    for section, first_rule in enumerate(table.rule_bounds[:-1]):
        slots = table.sources.slots[table.sources.bounds[section] : table.sources.bounds[section + 1]]
        used = np.flatnonzero(slots["key"] != FREE)
        for batch in np.array_split(used, 1 + len(used) // _SOURCES_AT_ONCE):
            firsts = slots["first_rule"][batch]
            rules = slots["first_rule"][batch + 1] - firsts
            yield records(MATCH, first_rule=first_rule + firsts, rules=rules, count=slots["count"][batch])
