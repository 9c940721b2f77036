"""Before a chart search: the options to try, in groups that share a source side and an order of gaps."""

from topicmt.features.glue import GLUE_RULES
from topicmt.features.joints import ABSENT, FILLINGS, WORD_ORDER
from topicmt.features.options import (
    LM,
    is_swapped,
    links_with_gaps,
    next_word_row,
    place_in_target,
    position_of,
    source_length,
    target_side,
)
from topicmt.features.traits import crossing_gaps
from topicmt.native.intrinsics import bit_count, trailing_zeros
from topicmt.native.jit import Array, Record, inline, int64, kernel
from topicmt.rules.table import MOST_GAPS, MOST_SOURCE_SYMBOLS
from topicmt.search.chart_space import EDGE_KINDS, GAP_AFTER, GAP_BEFORE, Chart
from topicmt.search.graph import NOTHING
from topicmt.search.shortlist import context_free_score, end_of_source

_SWAPPED, _REORDERS = (1 << (MOST_GAPS * MOST_SOURCE_SYMBOLS + bit) for bit in range(2))


@inline
def _arrangement(option: Record, symbols: Array) -> int:
    """For each gap, a bit for each word that is translated before it. Then _SWAPPED and _REORDERS."""
    if option.gaps == 0:
        return 0
    shape, gap_rows = links_with_gaps(option, symbols)
    bits, gaps = _SWAPPED * is_swapped(symbols) | _REORDERS * (crossing_gaps(option, symbols) > 0), gap_rows
    for number in range(bit_count(gap_rows)):
        gap_row, gaps, row = trailing_zeros(gaps), gaps & (gaps - 1), -1
        for at in range(source_length(option)):
            row = next_word_row(gap_rows, row)
            is_before = (place_in_target(shape, row), row) < (place_in_target(shape, gap_row), gap_row)
            bits |= is_before << (number * MOST_SOURCE_SYMBOLS + at)
    return bits


@inline
def _choose(chart: Chart, row: int, choice: Record) -> None:
    """An option's joint features only rank it: the search scores its words in context."""
    options, columns = chart.options, chart.joints.columns
    choice.estimate = (
        context_free_score(chart.weights, options, row) + chart.weights[LM] * chart.buffers.alone.lm[row]
    )
    for feature in range(len(columns)):
        if columns[feature] != ABSENT and feature not in (WORD_ORDER, FILLINGS):
            options.features[row, columns[feature]] = 0
    choice.option, choice.score = row, context_free_score(chart.weights, options, row)
    choice.arrangement = _arrangement(options.records[row], target_side(options.words, options.records[row]))


@inline
def _insert(choices: Array, first: int, place: int) -> None:
    """Move a choice back to where it belongs, by arrangement and then estimate. The next place is spare."""
    choices[place + 1] = choices[place]
    new = choices[place + 1]
    while place > first and (choices[place - 1].arrangement, -choices[place - 1].estimate) > (
        new.arrangement,
        -new.estimate,
    ):
        choices[place] = choices[place - 1]
        place -= 1
    choices[place] = new


@inline
def _describe(group: Record, option: Record, arrangement: int) -> None:
    group.start, group.stop, group.words = option.start, option.end, 0
    group.is_swapped, group.reorders = arrangement & _SWAPPED != 0, arrangement & _REORDERS != 0
    group.gaps = option.gaps & 1
    for number in range(MOST_GAPS):
        group.words_before[number] = 0
    for at in range(source_length(option)):
        position = position_of(option, at)
        group.words |= 1 << (position - option.start)
        for number in range(MOST_GAPS):
            group.words_before[number] |= (arrangement >> (number * MOST_SOURCE_SYMBOLS + at) & 1) << (
                position - option.start
            )
        if at and position > position_of(option, at - 1) + 1:
            group.inner[group.gaps, 0], group.inner[group.gaps, 1] = position_of(option, at - 1) + 1, position
            group.gaps += 1
    group.gaps += _edges(option) & GAP_AFTER != 0


@inline
def _edges(option: Record) -> int:
    return GAP_BEFORE * (option.gaps & 1) | GAP_AFTER * (option.gaps >> (option.end - option.start + 1))


@kernel
def group_options(chart: Chart, rows: Array) -> None:
    """The glue rules' choices come first."""
    buffers, choices, options = chart.buffers, chart.buffers.choices, chart.options.records
    for start in range(chart.words):
        for length in range(chart.limits.max_span):
            for edges in range(EDGE_KINDS):
                buffers.first_groups[start, length, edges] = NOTHING
    for at in range(GLUE_RULES):
        choices[at].option, choices[at].arrangement = len(options) - GLUE_RULES + at, 0
        choices[at].estimate = choices[at].score = context_free_score(
            chart.weights, chart.options, int64(choices[at].option)
        )
    first = groups = 0
    while first < len(rows):
        end, option = end_of_source(options, rows, first), options[rows[first]]
        for at in range(first, end):
            _choose(chart, rows[at], choices[GLUE_RULES + at])
            _insert(choices, GLUE_RULES + first, GLUE_RULES + at)
        for at in range(GLUE_RULES + first, GLUE_RULES + end):
            if at == GLUE_RULES + first or choices[at].arrangement != choices[at - 1].arrangement:
                group, place = (
                    buffers.groups[groups],
                    (option.start, option.end - option.start - 1, _edges(option)),
                )
                _describe(group, option, int64(choices[at].arrangement))
                group.first, group.following, buffers.first_groups[place] = (
                    at,
                    buffers.first_groups[place],
                    groups,
                )
                groups += 1
            buffers.groups[groups - 1].end = at + 1
        first = end
