"""BLEU's summable statistics over word ids, for tuning only."""

import numpy as np

from topicmt.corpus.sentences import Sentences, words_in
from topicmt.native.grouping import new_map, slot_for
from topicmt.native.hashing import EMPTY_SEQUENCE, extend_key
from topicmt.native.jit import Array, kernel

ORDERS = 4  # a row holds the matches of each order, then the n-grams of each order


@kernel
def _count_matches(reference: Array, found: Sentences, slots: Array, used: Array, statistics: Array) -> None:
    for start in range(len(reference)):
        key = EMPTY_SEQUENCE
        for word in reference[start : start + ORDERS]:
            key = extend_key(key, word)
            slots[slot_for(slots, key, 0)].value += 1
    for row in range(len(statistics)):
        words = words_in(found, row)
        length = len(words)
        for slot in range(len(slots)):
            used[slot] = 0
        for start in range(length):
            key = EMPTY_SEQUENCE
            for order in range(min(ORDERS, length - start)):
                key = extend_key(key, words[start + order])
                slot = slot_for(slots, key, 0)
                if slots[slot].value == 0:
                    break
                used[slot] += 1
                statistics[row, order] += used[slot] <= slots[slot].value
        for order in range(ORDERS):
            statistics[row, ORDERS + order] = max(length - order, 0)


def bleu_statistics(found: Sentences, reference: Array) -> Array:
    slots = new_map(ORDERS * len(reference) + 1)
    statistics = np.zeros((len(found.offsets) - 1, 2 * ORDERS), np.float32)
    _count_matches(reference, found, slots, np.empty(len(slots), np.int32), statistics)
    return statistics


def log_bleu(totals: Array, reference_length: float, sharpness: float = 1e6) -> tuple[float, Array]:
    """log BLEU and its gradient by the totals. `sharpness` rounds off the brevity penalty's corner."""
    matches, ngrams = totals[:ORDERS] + 0.01, totals[ORDERS:] + 0.01
    shortfall = reference_length / ngrams[0] - 1
    penalty = np.logaddexp(0, sharpness * shortfall) / sharpness
    gradient = np.concatenate([1 / matches, -1 / ngrams]) / ORDERS
    gradient[ORDERS] += np.exp(sharpness * (shortfall - penalty)) * reference_length / ngrams[0] ** 2
    return float(np.log(matches / ngrams).mean() - penalty), gradient
