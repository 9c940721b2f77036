"""Trigram models beside the main one: the bias LM, and that of the parallel text alone.

The bias LM's feature is what Equation 1 of Huang et al. adds to the general trigram model's log probability.
"""

from typing import NamedTuple

import numpy as np

from topicmt.features.options import Options, target_side
from topicmt.lm.model import NO_WORD, STATE, LanguageModel, score_trigram, unigram_key
from topicmt.lm.tallies import Tallies, is_empty, tallied_probability
from topicmt.native.hashing import extend_key
from topicmt.native.jit import Array, float32, inline, int64, kernel
from topicmt.native.memo import memo_for, new_memo

_REMEMBERED_PER_WORD = 200
_USUAL_SHARE, _USUAL_SHARE_WORDS, _EM_STEPS = 0.1, 10, 8


class Trigrams(NamedTuple):
    general: LanguageModel
    parallel: LanguageModel
    has_parallel: bool
    bias: Tallies
    share: Array  # of the bias LM: one number, set for each input
    memo: Array
    states: Array


def trigrams_of(
    general: LanguageModel, parallel: LanguageModel | None, bias: Tallies, words: int
) -> Trigrams:
    buffers = np.zeros(1), new_memo(words * _REMEMBERED_PER_WORD), np.zeros(2, STATE)
    return Trigrams(general, parallel or general, parallel is not None, bias, *buffers)


@inline
def _bias_ratio(models: Trigrams, earlier: int, last: int, word: int) -> float:
    own = tallied_probability(models.bias, earlier, last, word)
    return own and own / np.exp(score_trigram(models.general, models.states, earlier, last, word))


@inline
def score_in_trigram(models: Trigrams, earlier: int, last: int, word: int) -> tuple[float, float]:
    """The bias LM's feature, and the parallel text's."""
    slot, is_new = memo_for(models.memo, extend_key(extend_key(unigram_key(word), last), earlier))
    entry = models.memo[slot]
    if is_new:
        entry.first = entry.second = 0
        if not is_empty(models.bias):
            share = models.share[0]
            entry.first = np.log(float32(1 - share + share * _bias_ratio(models, earlier, last, word)))
        if models.has_parallel:
            entry.second = score_trigram(models.parallel, models.states, earlier, last, word)
    return entry.first, entry.second


@kernel
def _draft_ratios(models: Trigrams, options: Options, rows: Array, ratios: Array) -> int:
    count, span = 0, (-1, -1)
    for row in rows:
        option = options.records[row]
        if option.gaps == 0 and (option.start, option.end) != span:
            span, words = (int64(option.start), int64(option.end)), target_side(options.words, option)
            if len(words) > 1:
                earlier = words[-3] if len(words) > 2 else NO_WORD
                ratios[count], count = _bias_ratio(models, earlier, words[-2], words[-1]), count + 1
    return count


def estimate_share(models: Trigrams, options: Options, rows: Array) -> None:
    """By EM, with no reference: each span's best option stands in for one, by its last word in context."""
    ratios, share = np.empty(len(rows)), _USUAL_SHARE
    ratios = ratios[: _draft_ratios(models, options, rows, ratios)]
    for _ in range(_EM_STEPS):
        explained = (share * ratios / (1 - share + share * ratios)).sum()
        share = (explained + _USUAL_SHARE * _USUAL_SHARE_WORDS) / (len(ratios) + _USUAL_SHARE_WORDS)
    models.share[0] = share
