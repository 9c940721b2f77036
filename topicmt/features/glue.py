"""The rules that only join two translations: a prefix and the span after it, or two spans inverted."""

import numpy as np

from topicmt.features.options import GLUE, Options
from topicmt.native.jit import Array
from topicmt.rules.table import FIRST_GAP, SECOND_GAP
from topicmt.rules.trees import OUTSIDE, tree_with

GLUE_FEATURES, TREE_GLUE_FEATURES = ("glue", "inversion"), ("glue_leftward", "glue_rightward")
# Side by side; the left one as a dependent of the right; the right one as a dependent of the left.
_TREES = tree_with(OUTSIDE, OUTSIDE), tree_with(1, OUTSIDE), tree_with(OUTSIDE, 0)
WAYS = len(_TREES)
STRAIGHT, INVERTED, FINISH, GLUE_RULES = 0, WAYS, 2 * WAYS, 2 * WAYS + 1  # rows, from the first glue rule
_SYMBOLS = np.array([*(FIRST_GAP, SECOND_GAP) * WAYS, *(SECOND_GAP, FIRST_GAP) * WAYS, FIRST_GAP, FIRST_GAP])


def glue_features(columns: dict[str, int]) -> Array:
    features = np.zeros((GLUE_RULES, len(columns)), np.float32)
    for name, rows in zip(
        (*GLUE_FEATURES, *TREE_GLUE_FEATURES),
        (slice(INVERTED), slice(INVERTED, FINISH), slice(1, FINISH, WAYS), slice(2, FINISH, WAYS)),
        strict=True,
    ):
        if name in columns:
            features[rows, columns[name]] = 1
    return features


def add_glue(options: Options, features: Array) -> None:
    """As the last of the options, with the last of their words."""
    own = options.records[-GLUE_RULES:]
    own[:], options.features[-GLUE_RULES:], options.words[-len(_SYMBOLS) :] = 0, features, _SYMBOLS
    own["rule"], own["gaps"], own["tree"] = GLUE, 1, [*_TREES, *_TREES, _TREES[0]]
    own["first_word"] = len(options.words) - len(_SYMBOLS) + 2 * np.arange(GLUE_RULES)
    own["length"] = [2] * FINISH + [1]
