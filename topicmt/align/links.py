"""The word links of a shard."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from topicmt.corpus.sentences import Sentences
from topicmt.native.grouping import offsets_of
from topicmt.native.jit import Array
from topicmt.store.arrays import load_fields

LINK = np.dtype([("source", "i2"), ("target", "i2")])  # positions in the sentence pair
_LONGEST_COUNTED_JUMP = 63


class Links(NamedTuple):
    pairs: Array  # LINK records, in order of source and then target position
    offsets: Array  # by sentence pair

    def sentence_of_link(self) -> Array:
        return np.repeat(np.arange(len(self.offsets) - 1), np.diff(self.offsets))

    def positions(self, source: Sentences, target: Sentences) -> tuple[Array, Array]:
        """Where each link's two tokens stand in the shard."""
        sentence, pairs = self.sentence_of_link(), self.pairs
        return source.offsets[sentence] + pairs["source"], target.offsets[sentence] + pairs["target"]


def load_links(folder: Path) -> Links:
    return load_fields(Links, folder)


def with_shared_links(source: Sentences, target: Sentences, links: Links, shared: Links) -> Links:
    """Link each shared token to its twin. The aligner sees only their kind, so it may have mixed them up.

    A token's other links stay only if the aligner had found the twin too.
    """
    in_source, in_target = links.positions(source, target)
    twin_source, twin_target = shared.positions(source, target)
    twin_of_source, twin_of_target = np.full(len(source.words), -1), np.full(len(target.words), -1)
    twin_of_source[twin_source], twin_of_target[twin_target] = twin_target, twin_source
    found = twin_of_source[in_source] == in_target
    source_holds, target_holds = twin_of_source < 0, twin_of_target < 0
    has_word = source_holds[in_source] | target_holds[in_target]
    source_holds[in_source[found]] = target_holds[in_target[found]] = True
    kept = has_word & source_holds[in_source] & target_holds[in_target]
    pairs = np.concatenate([links.pairs[kept], shared.pairs])
    sentences = np.concatenate([links.sentence_of_link()[kept], shared.sentence_of_link()])
    keys = sentences << 32 | pairs["source"].astype(np.int64) << 16 | pairs["target"]
    sizes = np.bincount(sentences, minlength=len(links.offsets) - 1)
    return Links(pairs[np.argsort(keys, kind="stable")], offsets_of(sizes))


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
