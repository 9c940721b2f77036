"""Translation edit rate (Snover et al. 2006): edits, and greedy shifts of runs of words.

It keeps tercom's limits and gives sacreBLEU's figures, which sacreBLEU takes minutes to find for long claims.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sacrebleu.tokenizers.tokenizer_ter import TercomTokenizer

from topicmt.native.jit import Array, inline, kernel
from topicmt.text.languages import UNSPACED

_LONGEST_SHIFT, _FARTHEST_SHIFT, _MOST_TRIALS, _BAND = 10, 50, 1000, 25
_FAR = 1 << 29


class _Pair(NamedTuple):
    words: Array
    reference: Array
    shifted: Array
    costs: Array  # [words read, reference words read, within the band]
    band_starts: Array
    word_at: Array  # for each reference word: the word that it is matched with, or that it comes after
    wrong_words: Array
    wrong_references: Array


@inline
def _cost(pair: _Pair, row: int, column: int) -> int:
    place = column - pair.band_starts[row]
    if row == 0:
        return column
    return pair.costs[row, place] if 0 <= place < pair.costs.shape[1] and column >= 0 else _FAR


@inline
def _distance(pair: _Pair, words: Array, same_words: int) -> int:
    """Levenshtein's, near the diagonal. The rows of the first `same_words` are already right."""
    for row in range(same_words + 1, len(words) + 1):
        first = pair.band_starts[row]
        for column in range(max(first, 0), min(first + pair.costs.shape[1], len(pair.reference) + 1)):
            cost = min(_cost(pair, row - 1, column), _cost(pair, row, column - 1)) + 1
            if column:
                differs = words[row - 1] != pair.reference[column - 1]
                cost = min(cost, _cost(pair, row - 1, column - 1) + differs)
            pair.costs[row, column - first] = cost
    return _cost(pair, len(words), len(pair.reference))


@inline
def _trace(pair: _Pair) -> None:
    row, column = len(pair.words), len(pair.reference)
    while row or column:
        cost, differs = _cost(pair, row, column), True
        if row and column:
            differs = pair.words[row - 1] != pair.reference[column - 1]
        takes_both = row > 0 and column > 0 and cost == _cost(pair, row - 1, column - 1) + differs
        takes_word = takes_both or (row > 0 and cost == _cost(pair, row - 1, column) + 1)
        if takes_both or not takes_word:
            column -= 1
            pair.word_at[column], pair.wrong_references[column] = row - 1, differs or not takes_both
        if takes_word:
            row -= 1
            pair.wrong_words[row] = differs or not takes_both


@inline
def _shift(pair: _Pair, start: int, length: int, place: int) -> None:
    """Fill `shifted` with the words, the run moved to stand before the word at `place`."""
    new_start = min(place - length if place > start + length else place, len(pair.words) - length)
    for at in range(len(pair.words)):
        if new_start <= at < new_start + length:
            pair.shifted[at] = pair.words[start + at - new_start]
        else:
            other = at - length * (at >= new_start)
            pair.shifted[at] = pair.words[other + length * (other >= start)]


@inline
def _best_shift(pair: _Pair, trials: int) -> tuple[tuple[int, int, int, int], int]:
    """Its gain, its length, and its start and place, negated: the order that tercom prefers."""
    words, reference = pair.words, pair.reference
    before, best, same_words = _distance(pair, words, 0), (0, 0, 0, 0), len(words)
    _trace(pair)
    for start in range(len(words)):
        for goal in range(max(start - _FARTHEST_SHIFT, 0), min(start + _FARTHEST_SHIFT + 1, len(reference))):
            is_wrong = is_wanted = False
            for length in range(1, min(_LONGEST_SHIFT, len(words) - start, len(reference) - goal) + 1):
                if words[start + length - 1] != reference[goal + length - 1]:
                    break
                is_wrong = is_wrong or pair.wrong_words[start + length - 1] != 0
                is_wanted = is_wanted or pair.wrong_references[goal + length - 1] != 0
                if not (is_wrong and is_wanted) or start <= pair.word_at[goal] < start + length:
                    continue
                tried = -1
                for after in range(goal - 1, goal + length):
                    place = pair.word_at[after] + 1 if after >= 0 else 0
                    if place != tried:
                        _shift(pair, start, length, place)
                        gain = before - _distance(pair, pair.shifted, min(same_words, start, place))
                        same_words, tried, trials = min(start, place), place, trials + 1
                        if (gain, length, -start, -place) > best:
                            best = gain, length, -start, -place
                if trials >= _MOST_TRIALS:
                    return (0, 0, 0, 0), trials
    return best, trials


@kernel
def _edits(pair: _Pair) -> int:
    shifts = trials = 0
    while True:
        (gain, length, start, place), trials = _best_shift(pair, trials)
        if gain <= 0:
            return shifts + _distance(pair, pair.words, 0)
        _shift(pair, -start, length, -place)
        for at in range(len(pair.words)):
            pair.words[at] = pair.shifted[at]
        shifts += 1


def edits(words: Sequence[str], reference: Sequence[str]) -> int:
    if not (words and reference):
        return len(words) + len(reference)
    ids: dict[str, int] = {}
    own, wanted = (np.array([ids.setdefault(word, len(ids)) for word in side]) for side in (words, reference))
    slope = len(reference) / len(words)
    band = _BAND + (int(np.ceil(slope / 2)) if slope > 2 * _BAND else 0)
    starts = (np.arange(len(words) + 1) * slope).astype(np.int64) - band
    costs = np.empty((len(words) + 1, 2 * band), np.int32)
    like = np.empty_like
    return _edits(_Pair(own, wanted, like(own), costs, starts, like(wanted), like(own), like(wanted)))


def edit_counts(translations: Sequence[str], references: Sequence[str], language: str) -> Array:
    """A row for each sentence: its edits and its reference's words. Case is ignored, as is usual."""
    split = TercomTokenizer(normalized=language in UNSPACED, asian_support=language in UNSPACED)
    pairs = [
        (split(one).split(), split(other).split())
        for one, other in zip(translations, references, strict=True)
    ]
    return np.array([(edits(*pair), len(pair[1])) for pair in pairs])
