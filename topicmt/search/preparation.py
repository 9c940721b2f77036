"""Before the search: each span's best options, and what translating any run of words should cost."""

import numpy as np

from topicmt.corpus.sentences import START
from topicmt.features.joints import add_jump, clear, weighted
from topicmt.features.options import BACKWARD, FORWARD, LM, WORDS, affiliation, target_side
from topicmt.features.order import score_before
from topicmt.features.phrase_lm import prefetch_phrase, score_alone
from topicmt.native.hashing import EMPTY_SEQUENCE, extend_key
from topicmt.native.jit import Array, Record, float32, inline, int64, kernel
from topicmt.rules.table import ORIENTATIONS
from topicmt.search.space import Search

START_CHOICE = 0  # stands before the sentence, and scores nothing
_OPTIONS_AHEAD = 8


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
            search.lm, target_side(options.words, options.records[min(row + _OPTIONS_AHEAD, count - 1)])
        )
        option = options.records[row]
        words, rest = target_side(options.words, option), target_side(buffers.rest_scores, option)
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
def _span_end(options: Array, rows: Array, first: int) -> int:
    end, own = first, options[rows[first]]
    while end < len(rows) and options[rows[end]].start == own.start and options[rows[end]].end == own.end:
        end += 1
    return end


@kernel
def shortlist(search: Search, option_count: int) -> int:
    """Put each span's best options in `tried`, and return how many. Only they get the costly features."""
    _estimate_options(search, option_count)
    tried, count, first = search.buffers.tried, 0, 0
    for row in range(option_count):
        tried[row] = row
    while first < option_count:
        end, size = _span_end(search.options.records, tried[:option_count], first), 0
        for row in range(first, end):
            _insert_in_order(tried[count:], search.buffers.estimates, size, row)
            size = min(size + 1, search.limits.options)
        first, count = end, count + size
    return count


@inline
def _choose(search: Search, row: int, place: int, span: Record) -> None:
    buffers, option, features = search.buffers, search.options.records[row], search.options.features[row]
    choice = buffers.choices[place]
    choice.option, choice.start, choice.end = row, option.start, option.end
    choice.first_word, choice.length = option.first_word, option.length
    choice.last_word = search.options.words[option.first_word + option.length - 1]
    choice.enters, choice.leaves = affiliation(option, 0)[0], affiliation(option, option.length - 1)[1]
    choice.estimate, choice.score = buffers.estimates[row], _context_free_score(search, row)
    choice.lm_alone, buffers.choice_states[place] = buffers.option_lm[row], buffers.option_states[row]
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
        end, option = _span_end(options, rows, first), options[rows[first]]
        for at in range(first, end):
            row = rows[at]
            lm = search.weights[LM] * buffers.option_lm[row]
            buffers.estimates[row] = _context_free_score(search, row) + lm + _best_forward(search, row)
            _insert_in_order(rows[first:], buffers.estimates, at - first, row)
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
