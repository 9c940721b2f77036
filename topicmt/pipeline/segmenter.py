"""Fitting a longest-match segmenter's lexicon to the corpus (Huang et al., section 3.4)."""

import logging
import math
from collections.abc import Callable

import numpy as np

from topicmt.align.lexicon import EMPTY_WORD, Lexicon, words_of
from topicmt.corpus.vocabulary import Vocabulary
from topicmt.text.tokenising import is_segmented

log = logging.getLogger(__name__)
_DROPPED_IN_A_ROUND, _MOST_ROUNDS = 0.15, 8
_LONGEST_WORD = 16
_DOUBT = 1.0  # counts against each word, so that a rare word's one translation proves little
Words = tuple[str, ...]


def badly_aligned(words: Words, vocabulary: Vocabulary, lexicon: Lexicon) -> set[str]:
    """Those whose likeliest translation has the least share of their links."""
    sources, targets = words_of(lexicon.keys)
    best = np.zeros(len(vocabulary))
    np.maximum.at(best, sources, lexicon.counts * (targets != EMPTY_WORD))
    shares = best / (lexicon.source_totals + _DOUBT)
    used = [word for word in words if (at := vocabulary.id_of(word)) and lexicon.source_totals[at]]
    used.sort(key=lambda word: shares[vocabulary.id_of(word)])
    return set(used[: math.ceil(_DROPPED_IN_A_ROUND * len(used))])


def optimised_lexicon(
    segmented: Vocabulary, trial: Callable[[Words], tuple[float, Vocabulary, Lexicon]]
) -> tuple[Words, list[float]]:
    """Start from the library's words. `trial` trains with a lexicon, and gives its dev BLEU and its links."""
    words = tuple(word for word in segmented.words() if 1 < len(word) <= _LONGEST_WORD and is_segmented(word))
    best, scores = words, list[float]()
    while words and len(scores) < _MOST_ROUNDS:
        bleu, vocabulary, lexicon = trial(words)
        log.info(f"segmenter: {len(words):,} words, token BLEU {bleu:.2f}")
        scores.append(bleu)
        if len(scores) > 1 and bleu <= scores[-2]:
            break
        best, dropped = words, badly_aligned(words, vocabulary, lexicon)
        words = tuple(word for word in words if word not in dropped)
    return best, scores
