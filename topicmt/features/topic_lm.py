"""What an input's topics say of a translation's words.

Within a phrase, the clusters' trigram models, and one made from the neighbouring sentences' translations,
are interpolated with the pooled model. Those features are log ratios to what was there before, for the tuner
to weigh. Across phrases, where they would cost the search a third of its speed, two cheap ones stand in:
whether a neighbour has the bigram or the trigram.
"""

from typing import NamedTuple

import numpy as np

from topicmt.corpus.sentences import UNKNOWN, Sentences
from topicmt.features.options import Options, target_side
from topicmt.lm.model import NO_WORD, STATE, LanguageModel, known, score_trigram, unigram_key
from topicmt.lm.tallies import ALL_WORDS, Tallies, tallied_probability, tallies_of
from topicmt.native.hashing import extend_key, first_slot
from topicmt.native.intrinsics import prefetch
from topicmt.native.jit import Array, float32, inline, int64, kernel
from topicmt.native.memo import memo_for, new_memo
from topicmt.rules.table import is_gap

TOPIC_LM_FEATURES = ("topic_lm", "neighbour_lm", "neighbour_bigrams", "neighbour_trigrams")
TOPIC_LM_COUNT = len(TOPIC_LM_FEATURES)  # they are the last of the feature vector
_TOPIC_LM, _NEIGHBOUR_LM = -TOPIC_LM_COUNT, 1 - TOPIC_LM_COUNT
_REMEMBERED_PER_WORD, _OPTIONS_AHEAD = 64, 8
_CLUSTERS_SHARE = 0.7
_MOST_NEIGHBOURS_SHARE = 0.9  # their share is the best one's similarity, up to this
_SIMILARITY_POWER = 3  # how much more a liker neighbour counts


class TopicModel(NamedTuple):
    pooled: LanguageModel
    weights: Array
    clusters: tuple[LanguageModel, ...]
    neighbours: Tallies
    memo: Array
    states: Array


def topic_model(
    pooled: LanguageModel,
    weights: Array,
    clusters: tuple[LanguageModel, ...],
    text: Sentences,
    neighbours: tuple[Array, Array],
    words: int,
) -> TopicModel:
    """For a sentence of `words` words. `neighbours` are rows of `text` and their similarities, best first."""
    tallies, memo = tallies_of(text, *neighbours, _SIMILARITY_POWER), new_memo(words * _REMEMBERED_PER_WORD)
    return TopicModel(pooled, weights, clusters, tallies, memo, np.zeros(2, STATE))


@inline
def _probability(model: LanguageModel, states: Array, earlier: int, last: int, word: int) -> float:
    if model.unigrams[known(model, word)].probability == model.unigrams[UNKNOWN].probability:
        return float32(0)  # a word that the model never saw
    return np.exp(float32(score_trigram(model, states, earlier, last, word)))


@inline
def _log_ratios(model: TopicModel, earlier: int, last: int, word: int) -> tuple[float, float]:
    pooled = _probability(model.pooled, model.states, earlier, last, word)
    if pooled == 0:
        return 0.0, 0.0
    mixed = (1 - _CLUSTERS_SHARE) * pooled
    for rank in range(len(model.weights)):
        own = _probability(model.clusters[rank], model.states, earlier, last, word)
        mixed += _CLUSTERS_SHARE * model.weights[rank] * own
    share = min(model.neighbours.tallies[ALL_WORDS].similarity, _MOST_NEIGHBOURS_SHARE)
    near = tallied_probability(model.neighbours, earlier, last, word) if share else 0.0
    return np.log(float32(mixed / pooled)), np.log(float32(1 - share + share * near / mixed))


@inline
def _prefetch_in_clusters(model: TopicModel, words: Array) -> None:
    for rank in range(len(model.weights)):
        cluster = model.clusters[rank]
        for at in range(len(words)):
            prefetch(cluster.unigrams, words[at])
            if at:
                bigram = extend_key(unigram_key(words[at]), words[at - 1])
                prefetch(cluster.ngrams.slots, first_slot(cluster.ngrams, bigram))


@inline
def _add_phrase(model: TopicModel, words: Array, features: Array) -> None:
    earlier = last = int64(NO_WORD)
    for at in range(len(words)):
        word = int64(words[at])
        if is_gap(word):
            earlier = last = int64(NO_WORD)
            continue
        slot, is_new = memo_for(model.memo, extend_key(extend_key(unigram_key(word), last), earlier))
        ratios = model.memo[slot]
        if is_new:
            ratios.first, ratios.second = _log_ratios(model, earlier, last, word)
        features[_TOPIC_LM] += ratios.first
        features[_NEIGHBOUR_LM] += ratios.second
        earlier, last = last, word


@kernel
def add_topic_lm(model: TopicModel, options: Options, rows: Array) -> None:
    """The features of each option on its own."""
    for at in range(len(rows)):
        ahead = options.records[rows[min(at + _OPTIONS_AHEAD, len(rows) - 1)]]
        _prefetch_in_clusters(model, target_side(options.words, ahead))
        _add_phrase(model, target_side(options.words, options.records[rows[at]]), options.features[rows[at]])
