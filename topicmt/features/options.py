"""A sentence's translation options, and the layout of the feature vector that scores them."""

from typing import NamedTuple

import numpy as np

from topicmt.native.intrinsics import bit_count, bit_length, trailing_zeros
from topicmt.native.jit import Array, Record, inline, int64, view
from topicmt.rules.table import FIRST_GAP, LINK_ROW_BITS, is_gap, linked_targets, links_of

# The features that every model has. Those of its rule table follow them.
COMMON_FEATURES = (
    "lm",
    "distortion",
    *(f"{side}_{way}" for side in ("backward", "forward") for way in ("monotone", "swap", "discontinuous")),
    "words",
    "phrases",
    "copied",
)
LM, DISTORTION, BACKWARD, FORWARD, WORDS, PHRASES, COPIED = 0, 1, 2, 5, 8, 9, 10
TABLE_FEATURES_START = len(COMMON_FEATURES)

# The `rule` of an option that passes a word through, of a glossary term's, and of one with only gaps.
COPY, TERM, GLUE = -1, -2, -3
OPTION = np.dtype(
    [
        ("rule", "i8"),
        ("shape", "i8"),
        ("start", "i4"),  # the source side, as in a MATCH
        ("end", "i4"),
        ("gaps", "i4"),
        ("tree", "u4"),
        ("first_word", "i4"),  # the target side, in Options.words
        ("length", "i4"),
    ],
    align=True,
)


class Options(NamedTuple):
    """Options of one source side lie together."""

    records: Array
    # A row for each option. The orientation columns hold all six log probabilities, of which the search
    # takes one each way; the LM and distortion columns are the search's alone.
    features: Array
    words: Array
    origins: Array  # like `words`: which of the input's own words each one stands for, if any


def new_options(count: int, features: int, max_target_length: int) -> Options:
    return Options(
        np.empty(count, OPTION),
        np.zeros((count, features), np.float32),
        np.empty(count * max_target_length, np.int32),
        np.empty(count * max_target_length, np.int32),
    )


@view
def target_side(words: Array, option: Record) -> Array:
    return words[option.first_word : option.first_word + option.length]


@inline
def _source_words(option: Record) -> int:
    """A bit for each, from the option's start."""
    return ~(int64(option.gaps) >> 1) & ((1 << (option.end - option.start)) - 1)


@inline
def source_length(option: Record) -> int:
    """In words: gaps do not count, here or in `position_of`."""
    return bit_count(_source_words(option))


@inline
def position_of(option: Record, source_word: int) -> int:
    if option.gaps == 0:
        return option.start + source_word
    words = _source_words(option)
    for _ in range(source_word):
        words &= words - 1
    return option.start + trailing_zeros(words)


@inline
def gap_openings(option: Record) -> int:
    """Like `gaps`, with only each one's first bit."""
    return int64(option.gaps & ~(option.gaps << 1))


@inline
def links_with_gaps(option: Record, symbols: Array) -> tuple[int, int]:
    """The links with a row for each source symbol, gaps too, and a bit for each row that is a gap's."""
    if option.gaps == 0:
        return option.shape, 0
    openings, shape, gap_rows, row = gap_openings(option), 0, 0, 0
    places = openings | _source_words(option) << 1
    while places:
        gaps = bit_count(gap_rows)
        if places & -places & openings:
            for at, symbol in enumerate(symbols):
                shape |= (symbol == FIRST_GAP + gaps) << (row * LINK_ROW_BITS + at)
            gap_rows |= 1 << row
        else:
            shape |= links_of(option.shape, row - gaps) << row * LINK_ROW_BITS
        places, row = places & (places - 1), row + 1
    return shape, gap_rows


@inline
def next_word_row(gap_rows: int, row: int) -> int:
    return row + 1 + (gap_rows >> (row + 1) & 1)


@inline
def crosses(shape: int, row: int, rows: int) -> bool:
    """Whether the links of a row cross those of another."""
    for other in range(rows if links_of(shape, row) else 0):
        earlier, later = links_of(shape, min(row, other)), links_of(shape, max(row, other))
        if other != row and bit_length(earlier) - 1 > trailing_zeros(later):
            return True
    return False


@inline
def place_in_target(shape: int, row: int) -> int:
    """A row's first link. One without stays with the row before it."""
    while row >= 0 and links_of(shape, row) == 0:
        row -= 1
    return trailing_zeros(links_of(shape, row)) if row >= 0 else 0


@inline
def is_swapped(symbols: Array) -> bool:
    for symbol in symbols:
        if is_gap(symbol):
            return symbol != FIRST_GAP
    return False


@inline
def affiliation(option: Record, target_word: int) -> tuple[int, int]:
    """The source positions of a word's first and last link. One without goes with the next that has one."""
    linked = linked_targets(option.shape)
    if linked == 0:
        return int64(option.start), int64(option.end - 1)
    ahead = linked >> target_word
    own, sources = target_word + trailing_zeros(ahead) if ahead else bit_length(linked) - 1, 0
    for at in range(source_length(option)):
        sources |= (links_of(option.shape, at) >> own & 1) << at
    return position_of(option, trailing_zeros(sources)), position_of(option, bit_length(sources) - 1)
