"""The dependency tree of a translation, read off its derivation."""

import numpy as np

from topicmt.corpus.sentences import Sentences
from topicmt.features.dependency import head_of
from topicmt.features.options import Options
from topicmt.native.jit import Array, kernel
from topicmt.rules.table import FIRST_GAP, SECOND_GAP
from topicmt.rules.trees import MOST_ROOTS, NO_HEAD
from topicmt.search.derivations import unfolded


@kernel
def _read_heads(options: Array, row: int, heads: Array) -> None:
    for place in range(len(heads)):
        heads[place] = head_of(options[row], place)


def heads_of(options: Options, chosen: Array) -> list[int]:
    """For each word, the position of its head, or NO_HEAD."""
    places = unfolded(options, Sentences(chosen, np.array([0, len(chosen)])))[0].words.tolist()
    positions = {place: position for position, place in enumerate(places)}
    heads, rows_of_roots = [NO_HEAD] * len(places), [list[int]()]  # the first is the sentence's start
    for row in chosen.tolist():
        first, length = options.records[row][["first_word", "length"]].tolist()
        _read_heads(options.records, row, own := np.empty(length, np.int64))
        roots = [
            rows_of_roots.pop() if options.words[place] in (FIRST_GAP, SECOND_GAP) else [positions[place]]
            for place in range(first + length - 1, first - 1, -1)
        ][::-1]
        left: list[int] = []
        for each, head in zip(roots, own.tolist(), strict=True):
            if head == NO_HEAD:
                left += each
            else:
                for root in each:
                    heads[root] = roots[head][0]
        rows_of_roots.append(left[-MOST_ROOTS:])
    return heads
