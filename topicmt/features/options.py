"""A sentence's translation options, and the layout of the feature vector that scores them."""

from typing import NamedTuple

import numpy as np

from topicmt.native.jit import Array, kernel
from topicmt.rules.table import ORIENTATIONS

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

COPY = -1  # the `rule` of an option that passes a word through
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


def new_options(count: int, features: int, max_target_length: int) -> Options:
    return Options(
        np.empty(count, OPTION),
        np.zeros((count, features), np.float32),
        np.empty(count * max_target_length, np.int32),
    )


@kernel
def add_copies(options: Options, count: int, copies: Array, orientation_scores: Array) -> int:
    """Let each word that has no rule of its own pass through, as its id in `copies`. Returns the options."""
    used_words = options.records[count - 1].first_word + options.records[count - 1].length if count else 0
    rules, row = options.records[:count], 0
    for position in range(len(copies)):
        while row < len(rules) and rules[row].start < position:
            row += 1
        if row < len(rules) and rules[row].start == position and rules[row].end == position + 1:
            continue
        option, features = options.records[count], options.features[count]
        option.rule, option.shape, option.start, option.end = COPY, 1, position, position + 1
        option.first_word, option.length, options.words[used_words] = used_words, 1, copies[position]
        for feature in range(len(features)):
            features[feature] = 0
        features[WORDS] = features[PHRASES] = features[COPIED] = 1
        for way in range(2 * ORIENTATIONS):
            features[BACKWARD + way] = orientation_scores[way]
        count, used_words = count + 1, used_words + 1
    return count
