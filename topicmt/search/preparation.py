"""Before a phrase search: each span's choices, and what translating any run of words should cost."""

import numpy as np

from topicmt.corpus.sentences import START
from topicmt.features.joints import add_jump, clear, weighted
from topicmt.features.options import BACKWARD, FORWARD, LM, affiliation
from topicmt.features.order import score_before
from topicmt.native.hashing import EMPTY_SEQUENCE, extend_key
from topicmt.native.jit import Array, Record, inline, int64, kernel
from topicmt.rules.table import ORIENTATIONS
from topicmt.search.shortlist import context_free_score, end_of_source, insert_in_order
from topicmt.search.space import Search

START_CHOICE = 0  # stands before the sentence, and scores nothing


@inline
def _best_forward(search: Search, option: int) -> float:
    best = -np.inf
    for way in range(FORWARD, FORWARD + ORIENTATIONS):
        best = max(best, search.weights[way] * search.options.features[option, way])
    return best


@inline
def _choose(search: Search, row: int, place: int, span: Record) -> None:
    buffers, option, features = search.buffers, search.options.records[row], search.options.features[row]
    choice = buffers.choices[place]
    choice.option, choice.start, choice.end = row, option.start, option.end
    choice.first_word, choice.length = option.first_word, option.length
    choice.last_word = search.options.words[option.first_word + option.length - 1]
    choice.enters, choice.leaves = affiliation(option, 0)[0], affiliation(option, option.length - 1)[1]
    choice.estimate, choice.score = (
        buffers.alone.estimates[row],
        context_free_score(search.weights, search.options, row),
    )
    choice.lm_alone, buffers.choice_states[place] = buffers.alone.lm[row], buffers.alone.states[row]
    choice.key = extend_key(extend_key(EMPTY_SEQUENCE, option.start), option.end)
    if len(search.joints.context.around):
        choice.key = extend_key(extend_key(choice.key, choice.last_word), choice.leaves)
    for way in range(ORIENTATIONS):
        choice.backward[way] = search.weights[BACKWARD + way] * features[BACKWARD + way]
        choice.forward[way] = search.weights[FORWARD + way] * features[FORWARD + way]
        choice.key = extend_key(choice.key, int64(choice.forward[way] * 2.0**24))
        span.best[way] = max(span.best[way], choice.estimate + choice.backward[way])
        span.best_backward[way] = max(span.best_backward[way], choice.backward[way])


@inline
def _choose_by_span(search: Search, rows: Array) -> None:
    buffers, options = search.buffers, search.options.records
    for start in range(search.words):
        for span in buffers.spans[start]:
            span.first = span.end = 0
            for way in range(ORIENTATIONS):
                span.best[way] = span.best_backward[way] = -np.inf
    buffers.choices[START_CHOICE].last_word, buffers.choices[START_CHOICE].leaves = START, -1
    first = 0
    while first < len(rows):
        end, option = end_of_source(options, rows, first), options[rows[first]]
        for at in range(first, end):
            row = rows[at]
            lm = search.weights[LM] * buffers.alone.lm[row]
            buffers.alone.estimates[row] = (
                context_free_score(search.weights, search.options, row) + lm + _best_forward(search, row)
            )
            insert_in_order(rows[first:], buffers.alone.estimates, at - first, row)
        span = buffers.spans[option.start, option.end - option.start - 1]
        span.first, span.end, span.own_pairs = START_CHOICE + 1 + first, START_CHOICE + 1 + end, 0
        for word in range(option.start, option.end if len(search.joints.order.regrets) else 0):
            span.own_pairs += score_before(search.joints.order, word, option.start, option.end)
        for at in range(first, end):
            _choose(search, rows[at], START_CHOICE + 1 + at, span)
        first = end


@inline
def _weigh_jumps(search: Search) -> None:
    joints, jumps, values = search.joints, search.buffers.jumps, search.buffers.arcs[0].joint
    longest = jumps.shape[1] // 2
    for left in range(-1, search.words):
        for entered in range(max(left - longest, 0), min(left + longest + 1, search.words)):
            clear(values)
            add_jump(joints, left, entered, values)
            jumps[left + 1, entered - left + longest] = weighted(joints, search.weights, values)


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
def prepare(search: Search, rows: Array) -> None:
    _choose_by_span(search, rows)
    _weigh_jumps(search)
    _estimate_futures(search)
