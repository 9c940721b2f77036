"""Before the search: each span's best options, and what translating any run of words should cost."""

import numpy as np

from topicmt.features.options import BACKWARD, FORWARD, LM, WORDS
from topicmt.features.phrase_lm import prefetch_phrase, score_alone
from topicmt.features.topic_lm import TOPIC_LM_COUNT, add_phrase, prefetch_phrase_in_clusters
from topicmt.native.hashing import EMPTY_SEQUENCE, extend_key
from topicmt.native.jit import Array, Record, float32, inline, int64, kernel, view
from topicmt.rules.table import ORIENTATIONS
from topicmt.search.space import Search

START_CHOICE = 0  # stands before the sentence, and scores nothing
_OPTIONS_AHEAD = 8


@view
def _target_side(words: Array, option: Record) -> Array:
    return words[option.first_word : option.first_word + option.length]


@inline
def _context_free_score(search: Search, option: int) -> float:
    score = float32(0)
    for feature in range(WORDS, len(search.weights)):
        score += search.weights[feature] * search.options.features[option, feature]
    return score


@inline
def _estimate_options(search: Search, count: int) -> None:
    options, buffers = search.options, search.buffers
    for row in range(count):
        prefetch_phrase(
            search.lm, _target_side(options.words, options.records[min(row + _OPTIONS_AHEAD, count - 1)])
        )
        option = options.records[row]
        words, rest = _target_side(options.words, option), _target_side(buffers.rest_scores, option)
        buffers.option_lm[row], state = score_alone(search.lm, words, rest, buffers.scratch_states)
        buffers.option_states[row] = buffers.scratch_states[state]
        buffers.estimates[row] = (
            _context_free_score(search, row) + search.weights[LM] * buffers.option_lm[row]
        )


@inline
def _insert_in_order(order: Array, estimates: Array, size: int, row: int) -> None:
    """Keep `order` best first. It has room for `size` rows and then this one."""
    while size > 0 and estimates[order[size - 1]] < estimates[row]:
        order[size] = order[size - 1]
        size -= 1
    order[size] = row


@inline
def _best_forward(search: Search, option: int) -> float:
    best = -np.inf
    for way in range(FORWARD, FORWARD + ORIENTATIONS):
        best = max(best, search.weights[way] * search.options.features[option, way])
    return best


@inline
def _add_topic_lm(search: Search, rows: Array) -> None:
    """These features are costly, so only the options that are chosen get them."""
    options = search.options
    for row in rows:
        prefetch_phrase_in_clusters(search.topic_lm, _target_side(options.words, options.records[row]))
    for row in rows:
        add_phrase(search.topic_lm, _target_side(options.words, options.records[row]), options.features[row])
        for feature in range(-TOPIC_LM_COUNT, 0):
            search.buffers.estimates[row] += search.weights[feature] * options.features[row, feature]


@inline
def _choose(search: Search, row: int, place: int, span: Record) -> None:
    buffers, option, features = search.buffers, search.options.records[row], search.options.features[row]
    choice = buffers.choices[place]
    choice.option, choice.start, choice.end = row, option.start, option.end
    choice.first_word, choice.length = option.first_word, option.length
    choice.estimate, choice.score = buffers.estimates[row], _context_free_score(search, row)
    choice.lm_alone, buffers.choice_states[place] = buffers.option_lm[row], buffers.option_states[row]
    choice.key = extend_key(extend_key(EMPTY_SEQUENCE, option.start), option.end)
    for way in range(ORIENTATIONS):
        choice.backward[way] = search.weights[BACKWARD + way] * features[BACKWARD + way]
        choice.forward[way] = search.weights[FORWARD + way] * features[FORWARD + way]
        choice.key = extend_key(choice.key, int64(choice.forward[way] * 2.0**24))
        span.best[way] = max(span.best[way], choice.estimate + choice.backward[way])
        span.best_backward[way] = max(span.best_backward[way], choice.backward[way])


@inline
def _choose_by_span(search: Search, count: int) -> None:
    buffers, options = search.buffers, search.options.records
    order, limit = buffers.span_order, search.limits.options
    for start in range(search.words):
        for span in buffers.spans[start]:
            span.first = span.end = 0
            for way in range(ORIENTATIONS):
                span.best[way] = span.best_backward[way] = -np.inf
    place, first = START_CHOICE + 1, 0
    while first < count:
        start, end, size = options[first].start, options[first].end, 0
        while first < count and options[first].start == start and options[first].end == end:
            _insert_in_order(order, buffers.estimates, size, first)
            first, size = first + 1, min(size + 1, limit)
        if search.topic_lm.is_used:
            _add_topic_lm(search, order[:size])
        for at in range(size):
            buffers.estimates[order[at]] += _best_forward(search, order[at])
            _insert_in_order(order, buffers.estimates, at, order[at])
        span = buffers.spans[start, end - start - 1]
        span.first, span.end = place, place + size
        for at in range(size):
            _choose(search, order[at], place + at, span)
        place += size


@inline
def _estimate_futures(search: Search) -> None:
    """Runs inside the distortion window, and runs to the sentence's end: no other run can be left."""
    buffers, words = search.buffers, search.words
    future, to_end = buffers.future, buffers.future_to_end
    to_end[words] = future[words, 0] = 0
    for start in range(words - 1, -1, -1):
        longest = min(search.limits.distortion, words - start)
        future[start, 0], to_end[start] = 0, -np.inf
        for length in range(1, longest + 1):
            future[start, length] = -np.inf
        for step in range(1, min(search.limits.max_source_length, words - start) + 1):
            span = buffers.spans[start, step - 1]
            best = max(span.best[0], span.best[1], span.best[2])
            to_end[start] = max(to_end[start], best + to_end[start + step])
            for length in range(step, longest + 1):
                future[start, length] = max(future[start, length], best + future[start + step, length - step])


@kernel
def prepare(search: Search, option_count: int) -> None:
    _estimate_options(search, option_count)
    _choose_by_span(search, option_count)
    _estimate_futures(search)
