"""The language model's score of a phrase: once on its own, then corrected for what stands before it."""

from topicmt.corpus.sentences import END
from topicmt.lm.model import LanguageModel, known, score_word, unigram_key
from topicmt.native.hashing import EMPTY_SEQUENCE, extend_key, first_slot
from topicmt.native.intrinsics import prefetch
from topicmt.native.jit import Array, Key, Record, float32, inline
from topicmt.rules.table import is_gap


@inline
def state_key(state: Record) -> Key:
    key = EMPTY_SEQUENCE
    for at in range(state.length):
        key = extend_key(key, state.words[at])
    return key


@inline
def prefetch_phrase(model: LanguageModel, words: Array) -> None:
    prefetch(model.unigrams, words[0])
    for last in range(1, len(words)):
        prefetch(model.unigrams, words[last])
        key = unigram_key(words[last])
        for earlier in range(last - 1, max(last - 4, -1), -1):
            key = extend_key(key, words[earlier])
            prefetch(model.ngrams.slots, first_slot(model.ngrams, key))


@inline
def score_alone(model: LanguageModel, words: Array, rest: Array, scratch: Array) -> tuple[float, int]:
    """The score without context, and which of two scratch states it ends in.

    `rest` receives, for each word, the score of the words after it.
    """
    now, score = 0, float32(0)
    scratch[now].length = 0
    for at in range(len(words)):
        if is_gap(words[at]):
            scratch[1 - now].length = 0
        else:
            score += score_word(model, scratch[now], known(model, words[at]), scratch[1 - now])
        rest[at], now = score, 1 - now
    for at in range(len(words)):
        rest[at] = score - rest[at]
    return score, now


@inline
def prefetch_joint(model: LanguageModel, state: Record, word: int) -> None:
    """The bigram across the joint, which settles most scores."""
    prefetch(model.ngrams.slots, first_slot(model.ngrams, extend_key(unigram_key(word), state.words[0])))


@inline
def score_after(
    model: LanguageModel, state: Record, words: Array, rest: Array, scratch: Array
) -> tuple[float, int]:
    """The score after `state`, and which scratch state it ends in: -1 if the same as on its own."""
    score = score_word(model, state, known(model, words[0]), scratch[0])
    now = 0
    for at in range(len(words)):
        if at:
            score += score_word(model, scratch[now], known(model, words[at]), scratch[1 - now])
            now = 1 - now
        if scratch[now].length <= at + 1:  # the state no longer reaches back before the phrase
            return score + rest[at], -1
    return score, now


@inline
def score_end(model: LanguageModel, state: Record, scratch: Record) -> float:
    return score_word(model, state, END, scratch)
