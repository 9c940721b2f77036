"""What an input's topics say of a translation's words.

Within a phrase, the clusters' trigram models, and one made from the neighbouring sentences' translations,
are interpolated with the pooled model. Those features are log ratios to what was there before, for the tuner
to weigh. Across phrases, where they would cost the search a third of its speed, two cheap ones stand in:
whether a neighbour has the bigram or the trigram.
"""

from typing import NamedTuple

import numpy as np

from topicmt.corpus.sentences import START, UNKNOWN, Sentences, words_in
from topicmt.features.phrase_lm import known
from topicmt.lm.model import STATE, LanguageModel, score_word, state_after, unigram_key
from topicmt.native.grouping import new_map, slot_for, value_for
from topicmt.native.hashing import EMPTY_SEQUENCE, MULTIPLIER, extend_key, first_slot
from topicmt.native.intrinsics import prefetch
from topicmt.native.jit import Array, Key, Record, float32, inline, int64, kernel

TOPIC_LM_FEATURES = ("topic_lm", "neighbour_lm", "neighbour_bigrams", "neighbour_trigrams")
TOPIC_LM_COUNT = len(TOPIC_LM_FEATURES)  # they are the last of the feature vector
_TOPIC_LM, _NEIGHBOUR_LM, NEIGHBOUR_BIGRAMS, NEIGHBOUR_TRIGRAMS = range(-TOPIC_LM_COUNT, 0)
_ALL_WORDS = 1  # the tally that counts them; tally 0 stands for n-grams that the neighbours lack
NO_WORD = -1
_CACHED_PER_WORD = 64
_CLUSTERS_SHARE = 0.7
_MOST_NEIGHBOURS_SHARE = 0.9  # their share is the best one's similarity, up to this
_SIMILARITY_POWER = 3  # how much more a liker neighbour counts
_NEIGHBOUR_PRIOR = 1.0  # the counts that a context borrows from the shorter one

_TALLY = np.dtype([("count", "f4"), ("similarity", "f4")])  # weighted; of the likest sentence that has it
_CACHED = np.dtype([("key", "u8"), ("topic", "f4"), ("neighbour", "f4")], align=True)


class TopicModel(NamedTuple):
    is_used: bool
    pooled: LanguageModel
    weights: Array
    clusters: tuple[LanguageModel, ...]
    slots: Array  # from an n-gram of the neighbours to its tally
    tallies: Array
    cache: Array
    states: Array


@kernel
def _count_neighbours(
    text: Sentences, rows: Array, similarities: Array, slots: Array, tallies: Array
) -> None:
    used = _ALL_WORDS + 1
    for row in rows:
        prefetch(text.words, text.offsets[row])
    for at in range(len(rows)):
        weight, sentence = (similarities[at] / similarities[0]) ** _SIMILARITY_POWER, words_in(text, rows[at])
        tallies[_ALL_WORDS].count += weight * len(sentence)
        tallies[_ALL_WORDS].similarity = similarities[0]
        for last in range(-1, len(sentence)):
            key = unigram_key(sentence[last] if last >= 0 else START)
            for earlier in range(last - 1, max(last - 4, -3), -1):
                slot = slots[slot_for(slots, key, 0)]
                if slot.value == 0:
                    slot.value, tallies[used].similarity, used = used, similarities[at], used + 1
                tallies[slot.value].count += weight
                key = extend_key(key, sentence[earlier] if earlier >= 0 else START)


def topic_model(
    pooled: LanguageModel,
    weights: Array,
    clusters: tuple[LanguageModel, ...],
    text: Sentences,
    neighbours: tuple[Array, Array],
    words: int,
) -> TopicModel:
    """For a sentence of `words` words. `neighbours` are rows of `text` and their similarities, best first."""
    rows = neighbours[0]
    ngrams = 3 * int((text.offsets[rows + 1] - text.offsets[rows]).sum() + len(rows))
    slots, tallies = new_map(2 * ngrams + 1), np.zeros(ngrams + 2, _TALLY)
    _count_neighbours(text, *neighbours, slots, tallies)
    cache = np.zeros(1 << min((words * _CACHED_PER_WORD).bit_length(), 16), _CACHED)
    return TopicModel(True, pooled, weights, clusters, slots, tallies, cache, np.zeros(2, STATE))


def unused_topic_model(pooled: LanguageModel, clusters: int) -> TopicModel:
    """Of the same type as one in use, so that the search is compiled once."""
    buffers = new_map(0), np.zeros(0, _TALLY), np.zeros(0, _CACHED), np.zeros(0, STATE)
    return TopicModel(False, pooled, np.zeros(0), (pooled,) * clusters, *buffers)


@inline
def _probability(model: LanguageModel, states: Array, earlier: int, last: int, word: int) -> float:
    if word != UNKNOWN and model.unigrams[word].probability == model.unigrams[UNKNOWN].probability:
        return float32(0)  # a word that the model never saw
    state_after(model, earlier, last, states[0])
    return np.exp(float32(score_word(model, states[0], word, states[1])))


@inline
def _tally(model: TopicModel, key: Key) -> Record:
    return model.tallies[value_for(model.slots, key)]


@inline
def _neighbour_probability(model: TopicModel, earlier: int, last: int, word: int) -> float:
    key, context = unigram_key(word), EMPTY_SEQUENCE
    probability = _tally(model, key).count / model.tallies[_ALL_WORDS].count
    for before in (last, earlier):
        if probability > 0 and before != NO_WORD:
            key, context = extend_key(key, before), extend_key(context, before)
            count, total = _tally(model, key).count, _tally(model, context).count
            probability = (count + _NEIGHBOUR_PRIOR * probability) / (total + _NEIGHBOUR_PRIOR)
    return probability


@inline
def _log_ratios(model: TopicModel, earlier: int, last: int, word: int) -> tuple[float, float]:
    pooled = _probability(model.pooled, model.states, earlier, last, word)
    if word == UNKNOWN or pooled == 0:
        return 0.0, 0.0
    mixed = (1 - _CLUSTERS_SHARE) * pooled
    for rank in range(len(model.weights)):
        own = _probability(model.clusters[rank], model.states, earlier, last, word)
        mixed += _CLUSTERS_SHARE * model.weights[rank] * own
    share = min(model.tallies[_ALL_WORDS].similarity, _MOST_NEIGHBOURS_SHARE)
    near = _neighbour_probability(model, earlier, last, word) if share else 0.0
    return np.log(float32(mixed / pooled)), np.log(float32(1 - share + share * near / mixed))


@inline
def prefetch_phrase_in_clusters(model: TopicModel, words: Array) -> None:
    for rank in range(len(model.weights)):
        cluster = model.clusters[rank]
        for at in range(len(words)):
            prefetch(cluster.unigrams, words[at])
            if at:
                prefetch(
                    cluster.ngrams.slots,
                    first_slot(cluster.ngrams, extend_key(unigram_key(words[at]), words[at - 1])),
                )


@inline
def _shared(model: TopicModel, earlier: int, last: int, word: int) -> tuple[float, float]:
    """The similarity of the likest neighbour that has the bigram, and of that with the trigram."""
    key = extend_key(unigram_key(word), last)
    bigram = _tally(model, key).similarity
    return bigram, _tally(model, extend_key(key, earlier)).similarity if bigram else bigram


@inline
def add_phrase(model: TopicModel, words: Array, features: Array) -> None:
    """The features of a phrase on its own."""
    earlier = last = int64(NO_WORD)
    for at in range(len(words)):
        word = int64(known(model.pooled, words[at]))
        key = extend_key(extend_key(unigram_key(word), last), earlier)
        cached = model.cache[int64((key * MULTIPLIER) >> np.uint64(40)) & (len(model.cache) - 1)]
        if cached.key != key:
            cached.key = key
            cached.topic, cached.neighbour = _log_ratios(model, earlier, last, word)
        bigram, trigram = _shared(model, earlier, last, word)
        features[_TOPIC_LM] += cached.topic
        features[_NEIGHBOUR_LM] += cached.neighbour
        features[NEIGHBOUR_BIGRAMS] += bigram
        features[NEIGHBOUR_TRIGRAMS] += trigram
        earlier, last = last, word


@inline
def shared_at_joint(model: TopicModel, state: Record, words: Array) -> tuple[float, float]:
    """The neighbours' bigram and trigrams that span a joint.

    They are training text, so the pooled model knows them, and its state holds their first words.
    """
    if state.length == 0:
        return float32(0), float32(0)
    bigram, trigrams = _shared(
        model, state.words[1] if state.length > 1 else NO_WORD, state.words[0], words[0]
    )
    if bigram and len(words) > 1:
        trigrams += _shared(model, state.words[0], words[0], words[1])[1]
    return bigram, trigrams
