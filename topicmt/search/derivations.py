"""Translations as the options that make them."""

from typing import NamedTuple

import numpy as np

from topicmt.corpus.sentences import Sentences
from topicmt.features.options import Options
from topicmt.native.jit import Array, kernel
from topicmt.rules.table import is_gap

_UNFINISHED = np.dtype([("option", "i8"), ("words_left", "i8")])


@kernel
def _unfold(options: Options, chosen: Sentences, stack: Array, places: Sentences, owners: Array) -> int:
    """Backwards, into the end of `places`. Returns where they start."""
    written = len(places.words)
    for row in range(len(chosen.offsets) - 2, -1, -1):
        places.offsets[row + 1], depth = written, 0
        for at in range(chosen.offsets[row + 1] - 1, chosen.offsets[row] - 1, -1):
            stack[depth].option, stack[depth].words_left = at, options.records[chosen.words[at]].length
            depth += 1
            while depth:
                top = stack[depth - 1]
                if top.words_left == 0:
                    depth -= 1
                    continue
                top.words_left -= 1
                place = options.records[chosen.words[top.option]].first_word + top.words_left
                if is_gap(options.words[place]):
                    break
                written -= 1
                places.words[written], owners[written] = place, top.option
    places.offsets[0] = written
    return written


def unfolded(options: Options, chosen: Sentences) -> tuple[Sentences, Array]:
    """Each translation's words, as places in those of the options, and each one's row of `chosen`."""
    words, owners = np.empty((2, options.records["length"][chosen.words].sum()), np.int64)
    places = Sentences(words, np.empty_like(chosen.offsets))
    first = _unfold(options, chosen, np.empty(len(chosen.words), _UNFINISHED), places, owners)
    return Sentences(words[first:], places.offsets - first), owners[first:]


class Derivations(NamedTuple):
    """Best first. Translation k is made of options[offsets[k] : offsets[k + 1]].

    These are in the target's order, each after those that fill its gaps.
    """

    scores: Array
    features: Array
    options: Array
    fillings: Array  # like `options`, as in an ARC
    offsets: Array

    def places(self, options: Options) -> Sentences:
        return unfolded(options, Sentences(self.options, self.offsets))[0]

    def select(self, rows: Array) -> "Derivations":
        steps, offsets = Sentences(np.arange(len(self.options)), self.offsets).select(rows)
        return Derivations(
            self.scores[rows], self.features[rows], self.options[steps], self.fillings[steps], offsets
        )
