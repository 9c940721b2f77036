"""A sentence's translation options, and the layout of the feature vector that scores them."""

from typing import NamedTuple

import numpy as np

from topicmt.native.intrinsics import bit_length, trailing_zeros
from topicmt.native.jit import Array, Record, inline, int64, view
from topicmt.rules.table import linked_targets, links_of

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

COPY, TERM = -1, -2  # the `rule` of an option that passes a word through, and of a glossary term's
OPTION = np.dtype(
    [
        ("rule", "i8"),
        ("shape", "i8"),
        ("start", "i4"),  # the source span
        ("end", "i4"),
        ("first_word", "i4"),  # the target side, in Options.words
        ("length", "i4"),
    ],
    align=True,
)


class Options(NamedTuple):
    """Options of one span lie together."""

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
def source_length(option: Record) -> int:
    return int64(option.end - option.start)


@inline
def position_of(option: Record, source_word: int) -> int:
    return option.start + source_word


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
