"""The word links of a shard."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from topicmt.corpus.sentences import Sentences
from topicmt.native.jit import Array
from topicmt.store.arrays import load_arrays

LINK = np.dtype([("source", "i2"), ("target", "i2")])  # positions in the sentence pair
_LONGEST_COUNTED_JUMP = 63


class Links(NamedTuple):
    pairs: Array  # LINK records, in order of source and then target position
    offsets: Array  # by sentence pair

    def sentence_of_link(self) -> Array:
        return np.repeat(np.arange(len(self.offsets) - 1), np.diff(self.offsets))

    def positions(self, source: Sentences, target: Sentences) -> tuple[Array, Array]:
        """Where each link's two tokens stand in the shard."""
        sentence = self.sentence_of_link()
        return source.offsets[sentence] + self.pairs["source"], target.offsets[sentence] + self.pairs[
            "target"
        ]


def load_links(folder: Path) -> Links:
    return Links(*load_arrays(folder, Links._fields))


def jump_lengths(source: Sentences, target: Sentences, links: Links) -> Array:
    """A histogram of how far the source moves from one linked target word to the next."""
    in_source, in_target = links.positions(source, target)
    source_of_target = np.full(len(target.words), -1)
    source_of_target[in_target] = in_source
    linked = source_of_target >= 0
    within_sentence = np.diff(target.sentence_of_word()[linked]) == 0
    jumps = np.abs(np.diff(source_of_target[linked])[within_sentence] - 1)
    return np.bincount(np.minimum(jumps, _LONGEST_COUNTED_JUMP), minlength=_LONGEST_COUNTED_JUMP + 1)


def confidences(source: Sentences, target: Sentences, links: Links, posteriors: Array) -> Array:
    """For each pair, from 0 to 1: the mean posterior of a token's best link, on the worse side."""
    means = []
    for text, positions in zip((source, target), links.positions(source, target), strict=True):
        best = np.zeros(len(text.words), np.float32)
        np.maximum.at(best, positions, posteriors)
        means.append(np.add.reduceat(best, text.offsets[:-1]) / text.lengths())
    return np.minimum(*means).clip(0, 1)
