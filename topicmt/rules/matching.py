"""Finding the rules whose source sides a sentence has."""

from functools import cache
from itertools import product

import numpy as np

from topicmt.native.hashing import EMPTY_SEQUENCE, extend_key, find, first_slot, section_of
from topicmt.native.intrinsics import prefetch, trailing_zeros
from topicmt.native.jit import Array, Key, Record, inline, kernel
from topicmt.rules.table import FIRST_GAP, MATCH, MOST_SOURCE_SYMBOLS, RuleTable

_PATTERN = np.dtype([("length", "i4"), ("gaps", "i4")])  # as in a MATCH


def _gapped_patterns(max_span: int) -> set[tuple[int, int]]:
    """Words, a gap, words, a gap and words, of which all but the middle words may be absent."""
    patterns, sizes = set(), range(MOST_SOURCE_SYMBOLS)
    for before, middle, after in product(sizes, sizes[1:], sizes):
        for first, second in product(
            range(1, max_span) if before else (0, 1), range(1, max_span) if after else (0, 1)
        ):
            symbols = before + middle + after + bool(first) + bool(second)
            if symbols <= MOST_SOURCE_SYMBOLS and before + first + middle + second + after <= max_span:
                left = "0" * (1 + before) + "1" * first if before else str(first)
                right = "1" * second + "0" * (after + 1) if after else str(second)
                bits = left + "0" * middle + right
                patterns.add((len(bits) - 2, int(bits[::-1], 2)))
    return patterns


@cache
def _patterns(max_length: int, max_span: int) -> Array:
    phrases = {(length, 0) for length in range(1, max_length + 1)}
    gapped = {pattern for pattern in _gapped_patterns(max_span) if pattern[1]}
    return np.array(sorted(phrases | gapped), _PATTERN)


@inline
def _key(words: Array, start: int, pattern: Record) -> Key:
    key, gap = EMPTY_SEQUENCE, FIRST_GAP
    openings, kept = pattern.gaps & ~(pattern.gaps << 1), ~pattern.gaps & ((2 << pattern.length) - 2)
    symbols = openings | kept
    while symbols:
        at = trailing_zeros(symbols)
        key = extend_key(key, gap if openings >> at & 1 else words[start + at - 1])
        gap, symbols = gap + (openings >> at & 1), symbols & (symbols - 1)
    return key


@inline
def _fits(words: int, start: int, pattern: Record) -> bool:
    return (
        start >= pattern.gaps & 1 and start + pattern.length + (pattern.gaps >> (pattern.length + 1)) <= words
    )


@kernel
def _match(table: RuleTable, words: Array, patterns: Array, keys: Array, matches: Array) -> tuple[int, int]:
    sources, count, rules = table.sources, 0, 0
    for start in range(len(words)):
        for at, pattern in enumerate(patterns):
            if _fits(len(words), start, pattern):
                keys[at] = _key(words, start, pattern)
                prefetch(sources.slots, first_slot(sources, keys[at]))
        for at, pattern in enumerate(patterns):
            slot = find(sources, keys[at]) if _fits(len(words), start, pattern) else -1
            if slot >= 0:
                source, match = sources.slots[slot], matches[count]
                section = section_of(keys[at], len(table.rule_bounds) - 1)
                match.first_rule = table.rule_bounds[section] + source.first_rule
                match.rules = sources.slots[slot + 1].first_rule - source.first_rule
                match.start, match.end, match.gaps = start, start + pattern.length, pattern.gaps
                match.count = source.count
                count, rules = count + 1, rules + match.rules
    return count, rules


def match_phrases(table: RuleTable, words: Array, max_length: int, max_span: int = 0) -> tuple[Array, int]:
    """A MATCH for each place that has rules, by start, end and gaps, and the number of rules in all.

    A rule with gaps covers at most `max_span` words.
    """
    patterns = _patterns(max_length, max_span)
    matches = np.empty(len(words) * len(patterns), MATCH)
    count, rules = _match(table, words, patterns, np.empty(len(patterns), np.uint64), matches)
    return matches[:count], rules
