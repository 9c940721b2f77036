"""Finishing a gloss that a rule breaks off.

Translators add explanations in brackets, often longer than a rule may be. A rule's target side is a run of
the corpus's text, so the rest of its gloss stands right after it there.
"""

from typing import NamedTuple

from topicmt.features.demands import Demands
from topicmt.features.options import WORDS, Options, position_of, source_length, target_side
from topicmt.native.jit import Array, Record, inline, kernel
from topicmt.rules.table import RuleTable, start_of
from topicmt.text.boundaries import bracket_code
from topicmt.topics.cluster_counts import first_at_least

GLOSS_FEATURES, LONGEST_REST = ("gloss_words", "stray_brackets"), 16
READ_ON = -3  # the origin of a word that is added
_OPENS, _CLOSES = bracket_code("("), bracket_code(")")


class Glosses(NamedTuple):
    column: int  # of the first feature
    offsets: Array  # of the sentences in the rule table's target text


@inline
def _after_bracket(opens: int, closes: int, bracket: int) -> tuple[int, int]:
    """The brackets without a partner, opening and closing."""
    opens += (bracket == _OPENS) - (bracket == _CLOSES)
    return max(opens, 0), closes + (opens < 0)


@inline
def _stray_brackets(demands: Demands, target_words: Array, option: Record, words: Array) -> tuple[int, int]:
    """Those without a partner, beyond the source side's."""
    opens = closes = source_opens = source_closes = 0
    for word in words:
        opens, closes = _after_bracket(opens, closes, target_words[word].bracket)
    for at in range(source_length(option) if opens + closes else 0):
        bracket = demands.places[position_of(option, at)].bracket
        source_opens, source_closes = _after_bracket(source_opens, source_closes, bracket)
    return max(opens - source_opens, 0), max(closes - source_closes, 0)


@inline
def _length_of_rest(target_words: Array, text: Array) -> int:
    """Through the closing bracket. It is 0 if that is far off, or would bring a numeral or more brackets."""
    for at, word in enumerate(text[:LONGEST_REST]):
        if target_words[word].value or target_words[word].bracket:
            return at + 1 if target_words[word].bracket == _CLOSES else 0
    return 0


@kernel
def finish_glosses(
    table: RuleTable, target_words: Array, demands: Demands, glosses: Glosses, options: Options, count: int
) -> None:
    """The words of `options` must have room for each one's again, with its rest."""
    used = options.records[count - 1].first_word + options.records[count - 1].length
    for row in range(count):
        option = options.records[row]
        words = target_side(options.words, option)
        if option.rule < 0:
            continue
        opens, closes = _stray_brackets(demands, target_words, option, words)
        start = end = start_of(table.rules[option.rule].target_start)
        if opens == 1 and option.gaps == 0:
            end = glosses.offsets[first_at_least(glosses.offsets, start + 1, 0, len(glosses.offsets))]
        text = table.target_text[start:end]
        rest, column = _length_of_rest(target_words, text[option.length :]), glosses.column
        options.features[row, column], options.features[row, column + 1] = rest, opens + closes - (rest > 0)
        if rest:
            for at in range(option.length + rest):
                origin = options.origins[option.first_word + at] if at < option.length else READ_ON
                options.words[used + at], options.origins[used + at] = text[at], origin
            option.first_word, option.length = used, option.length + rest
            options.features[row, WORDS] += rest
            used += option.length
