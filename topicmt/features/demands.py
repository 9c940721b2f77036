"""What an input demands of its translation: numerals kept, none added, glossary terms used.

Options that fail a demand are dropped before the search, so every path through it meets them all.
"""

from typing import NamedTuple

import numpy as np

from topicmt.align.lexicon import Lexicon
from topicmt.corpus.common_tokens import TARGET_WORD
from topicmt.features.options import (
    BACKWARD,
    COPIED,
    COPY,
    PHRASES,
    TERM,
    WORDS,
    Options,
    position_of,
    source_length,
)
from topicmt.native.jit import Array, Record, inline, int64, kernel
from topicmt.rules.table import MOST_SOURCE_SYMBOLS, ORIENTATIONS, links_of
from topicmt.topics.cluster_counts import first_at_least

NO_ORIGIN, _ITS_OWN = -1, -2  # the latter for a numeral that the rule has as it is
ALONE, WITH_NEXT = 1, 2  # the tokens that a rule must cover to spell a numeral out
# A word spells a numeral, as March does 3, if this many of its links, and this share, are to that numeral.
_SPELLING_LINKS, _SPELLING_SHARE = 3, 0.1

# One token of the input.
PLACE = np.dtype(
    [
        ("value", "u8"),  # the translation needs a word of this value, unless it is 0
        ("word", "i4"),
        ("term_end", "i4"),  # where the glossary term that it lies in ends, or 0
        ("first_word", "i4"),  # in Demands.words: itself, or the translation of the term that it starts
        ("length", "i4"),  # 0 further into a term
        ("bracket", "i1"),
        ("holds_labels", "?"),  # of a bracket, which must then be kept
        ("is_optional", "?"),  # of a numeral
        ("is_shared", "?"),
        ("is_ordered", "?"),  # such as %s, whose place says what fills it
        ("is_spelt_number", "?"),
        ("spelt_out", "i1"),
    ],
    align=True,
)


class Demands(NamedTuple):
    places: Array
    words: Array  # target ids: each token as it would be copied, then the glossary's terms


class Checks(NamedTuple):
    """What a model knows that demands are judged by."""

    target_words: Array  # TARGET_WORD records
    lexicon: Lexicon


@inline
def _spells(lexicon: Lexicon, source_word: int, target_word: int, links_of_word: float) -> bool:
    key = (int64(source_word) << 32) + target_word
    entry = first_at_least(lexicon.keys, key, 0, len(lexicon.keys))
    if entry == len(lexicon.keys) or int64(lexicon.keys[entry]) != key:
        return False
    return lexicon.counts[entry] >= max(_SPELLING_LINKS, _SPELLING_SHARE * links_of_word)


@inline
def _claim_term(demands: Demands, place: Record, words: Array, origins: Array) -> bool:
    for start in range(len(words) - place.length + 1):
        at = 0
        while (
            at < place.length
            and origins[start + at] == NO_ORIGIN
            and words[start + at] == demands.words[place.first_word + at]
        ):
            at += 1
        if at == place.length:
            for at in range(place.length):
                origins[start + at] = place.first_word + at
            return True
    return False


@inline
def _claim_value(checks: Checks, place: Record, links: int, words: Array, origins: Array) -> int:
    """The target word that has the place's value, or -1."""
    for at in range(len(words)):
        if origins[at] == NO_ORIGIN and checks.target_words[words[at]].value == place.value:
            if links >> at & 1 or not place.is_shared:
                origins[at] = place.first_word if place.is_shared else _ITS_OWN
                return at
    return -1


@inline
def _is_spelt_out(checks: Checks, place: Record, links: int, words: Array) -> bool:
    for at in range(len(words)):
        if links >> at & 1 and checks.target_words[words[at]].value == 0:
            if _spells(checks.lexicon, place.word, words[at], checks.lexicon.target_totals[words[at]]):
                return True
    return False


@inline
def _is_put_in_figures(checks: Checks, places: Array, shape: int, at: int, word: int) -> bool:
    for position in range(len(places)):
        place = places[position]
        if links_of(shape, position) >> at & 1 and place.value == 0 and place.term_end == 0:
            totals = checks.lexicon.source_totals
            if place.is_spelt_number or _spells(checks.lexicon, place.word, word, totals[place.word]):
                return True
    return False


@inline
def _keeps_values(checks: Checks, places: Array, shape: int, words: Array, origins: Array) -> bool:
    brackets, keeps_brackets, last_ordered = 0, False, -1
    for position in range(len(places)):
        place, links = places[position], links_of(shape, position)
        brackets, keeps_brackets = brackets + place.bracket, keeps_brackets or place.holds_labels
        if place.value == 0:
            continue
        at = _claim_value(checks, place, links, words, origins)
        if at < 0:
            may_be_spelt = 0 < place.spelt_out <= len(places) - position
            if not (place.is_optional or (may_be_spelt and _is_spelt_out(checks, place, links, words))):
                return False
        elif place.is_ordered:
            if at < last_ordered:
                return False
            last_ordered = at
    for at in range(len(words)):
        word = checks.target_words[words[at]]
        brackets -= word.bracket
        if word.value and origins[at] == NO_ORIGIN:
            if not _is_put_in_figures(checks, places, shape, at, words[at]):
                return False
    return brackets == 0 or not keeps_brackets


@inline
def _gather(demands: Demands, option: Record, places: Array) -> bool:
    """The places of a rule with gaps. Returns whether none is such that a gap must not displace it."""
    for at in range(len(places)):
        places[at] = demands.places[position_of(option, at)]
        place = places[at]
        if place.term_end or place.is_ordered or (place.holds_labels and links_of(option.shape, at) == 0):
            return False
    return True


@inline
def _meets(
    demands: Demands, checks: Checks, is_checked: bool, option: Record, options: Options, spare: Array
) -> bool:
    places = spare[: source_length(option)] if option.gaps else demands.places[option.start : option.end]
    if option.gaps and not _gather(demands, option, places):
        return False
    if places[0].length == 0 or places[len(places) - 1].term_end > option.end:
        return False
    if places[0].term_end == option.end:  # the term has an option of its own
        return False
    words = options.words[option.first_word : option.first_word + option.length]
    origins = options.origins[option.first_word : option.first_word + option.length]
    for at in range(len(origins)):
        origins[at] = NO_ORIGIN
    for place in places:
        if place.term_end and place.length and not _claim_term(demands, place, words, origins):
            return False
    return not is_checked or _keeps_values(checks, places, option.shape, words, origins)


@kernel
def _keep(
    demands: Demands, checks: Checks, is_checked: bool, options: Options, count: int, spare: Array
) -> int:
    kept = 0
    for row in range(count):
        if _meets(demands, checks, is_checked, options.records[row], options, spare):
            if kept < row:
                options.records[kept] = options.records[row]
                for feature in range(options.features.shape[1]):
                    options.features[kept, feature] = options.features[row, feature]
            kept += 1
    return kept


def keep_admissible(demands: Demands, checks: Checks, is_checked: bool, options: Options, count: int) -> int:
    """Move the options that meet the demands to the front. Returns how many there are."""
    return _keep(demands, checks, is_checked, options, count, np.empty(MOST_SOURCE_SYMBOLS, PLACE))


@kernel
def add_own_options(demands: Demands, options: Options, count: int, orientation_scores: Array) -> int:
    """One for each term, and one to pass through each word that has no rule of its own. Returns the count."""
    used_words = options.records[count - 1].first_word + options.records[count - 1].length if count else 0
    rules, row = options.records[:count], 0
    for position in range(len(demands.places)):
        place = demands.places[position]
        while row < len(rules) and rules[row].start < position:
            row += 1
        has_rule = row < len(rules) and rules[row].start == position and rules[row].end == position + 1
        if (has_rule and rules[row].gaps == 0) or place.length == 0:
            continue
        option, features = options.records[count], options.features[count]
        option.rule, option.shape = TERM if place.term_end else COPY, place.term_end == 0
        option.start, option.end = position, max(place.term_end, position + 1)
        option.first_word, option.length, option.gaps, option.tree = used_words, place.length, 0, 0
        for at in range(place.length):
            options.words[used_words + at] = demands.words[place.first_word + at]
            options.origins[used_words + at] = place.first_word + at
        for feature in range(len(features)):
            features[feature] = 0
        features[WORDS], features[PHRASES], features[COPIED] = place.length, 1, place.term_end == 0
        for way in range(2 * ORIENTATIONS):
            features[BACKWARD + way] = orientation_scores[way]
        count, used_words = count + 1, used_words + place.length
    return count


def no_demands(words: Array, copies: Array) -> Demands:
    """`copies` are the target ids under which the source words would pass through."""
    places = np.zeros(len(words), PLACE)
    places["word"], places["first_word"], places["length"] = words, np.arange(len(words)), 1
    return Demands(places, copies)


NO_CHECKS = Checks(
    np.zeros(0, TARGET_WORD),
    Lexicon(np.zeros(0, np.uint64), np.zeros(0, np.uint32), np.zeros(0), np.zeros(0)),
)
