"""Traits of a translation (Devlin and Matsoukas 2012), as sums over its rules."""

from topicmt.features.options import (
    WORDS,
    Options,
    crosses,
    gap_openings,
    is_swapped,
    links_with_gaps,
    position_of,
    source_length,
    target_side,
)
from topicmt.native.intrinsics import bit_count
from topicmt.native.jit import Array, Record, inline, kernel
from topicmt.rules.table import links_of

TRAIT_FEATURES = ("untranslated_content", "crossing", "words_per_rule")
GAP_FEATURES = ("gaps", "crossing_gaps", "swapped_gaps")


@kernel
def add_traits(is_content: Array, column: int, options: Options, rows: Array) -> None:
    """Each is summed over the source words, whose number is the same for all translations."""
    for row in rows:
        option, features = options.records[row], options.features[row]
        shape, gap_rows = links_with_gaps(option, target_side(options.words, option))
        symbols = source_length(option) + bit_count(gap_rows)
        for at in range(symbols):
            features[column + 1] += gap_rows >> at & 1 == 0 and crosses(shape, at, symbols)
        for at in range(source_length(option)):
            features[column] += links_of(option.shape, at) == 0 and is_content[position_of(option, at)]
            features[column + 2] += features[WORDS]


@inline
def crossing_gaps(option: Record, symbols: Array) -> int:
    shape, gap_rows = links_with_gaps(option, symbols)
    count, rows = 0, source_length(option) + bit_count(gap_rows)
    for at in range(rows):
        count += gap_rows >> at & 1 and crosses(shape, at, rows)
    return count


@kernel
def add_gap_traits(column: int, options: Options, rows: Array) -> None:
    for row in rows:
        option, features = options.records[row], options.features[row]
        symbols = target_side(options.words, option)
        features[column] = bit_count(gap_openings(option))
        features[column + 1], features[column + 2] = crossing_gaps(option, symbols), is_swapped(symbols)
