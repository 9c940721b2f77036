"""A rule's features: worked out from its counts when a sentence needs it, or stored, if it was imported."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from topicmt.features.options import BACKWARD, FORWARD, PHRASES, TABLE_FEATURES_START, WORDS, Options
from topicmt.native.intrinsics import bit_count, prefetch
from topicmt.native.jit import Array, Record, float32, inline, kernel
from topicmt.rules.table import LEXICAL_STEP, ORIENTATIONS, SHARE_STEP, RuleTable, linked_targets, links_of
from topicmt.store.arrays import load_arrays

RULE_FEATURES = (
    "source_given_target",
    "source_lexical",
    "target_given_source",
    "target_lexical",
    "seen_once",
    "seen_twice",
    "unlinked_source",
    "unlinked_target",
)
(
    _SOURCE_GIVEN_TARGET,
    _SOURCE_LEXICAL,
    _TARGET_GIVEN_SOURCE,
    _TARGET_LEXICAL,
    _SEEN_ONCE,
    _SEEN_TWICE,
    _UNLINKED_SOURCE,
    _UNLINKED_TARGET,
) = range(TABLE_FEATURES_START, TABLE_FEATURES_START + len(RULE_FEATURES))
_ORIENTATION_PRIOR = 1.5  # counts, shared out as in the whole corpus

# Near what tuning finds for close and distant word orders alike, so that an untuned model is usable.
STARTING_WEIGHTS = {
    "lm": 0.5,
    "distortion": 0.03,
    "backward_monotone": 0.6,
    "backward_swap": 0.4,
    "backward_discontinuous": 0.7,
    "forward_monotone": 0.6,
    "forward_swap": 0.4,
    "forward_discontinuous": 0.7,
    "words": 0.9,
    "phrases": 0.6,
    "copied": 0.0,
    "source_given_target": 0.22,
    "source_lexical": 0.11,
    "target_given_source": 0.35,
    "target_lexical": 0.08,
    "seen_once": 0.0,
    "seen_twice": -0.1,
    "unlinked_source": -0.15,
    "unlinked_target": 0.0,
}


class RuleStatistics(NamedTuple):
    target_counts: Array  # by rule: how often its target side was extracted, before pruning
    discounted: Array  # what each small count stands for, by Good-Turing
    orientation_shares: Array  # backward, then forward, over the corpus


def load_rule_statistics(folder: Path) -> RuleStatistics:
    return RuleStatistics(*load_arrays(folder, RuleStatistics._fields))


@inline
def place_option(
    table: RuleTable, match: Record, rule: int, options: Options, row: int, first_word: int
) -> int:
    """Fill in what does not depend on how the table scores. Returns the words now used."""
    option, stored = options.records[row], table.rules[rule]
    option.rule, option.shape, option.start, option.end = rule, stored.shape, match.start, match.end
    option.first_word, option.length = first_word, stored.target_length
    for word in range(option.length):
        options.words[first_word + word] = table.target_text[stored.target_start + word]
    options.features[row, WORDS], options.features[row, PHRASES] = option.length, 1
    return first_word + option.length


@inline
def prefetch_targets(table: RuleTable, matches: Array) -> None:
    for match in matches:
        for rule in range(match.first_rule, match.first_rule + match.rules):
            prefetch(table.target_text, table.rules[rule].target_start)


@inline
def _log(value: float) -> float:
    return np.log(float32(value))


@kernel
def score_rules(table: RuleTable, statistics: RuleStatistics, matches: Array, options: Options) -> None:
    prefetch_targets(table, matches)
    row = used_words = 0
    for match in matches:
        for rule in range(match.first_rule, match.first_rule + match.rules):
            used_words = place_option(table, match, rule, options, row, used_words)
            stored, features = table.rules[rule], options.features[row]
            count = stored.count
            discounted = statistics.discounted[count] if count < len(statistics.discounted) else count
            features[_SOURCE_GIVEN_TARGET] = _log(discounted / statistics.target_counts[rule])
            features[_TARGET_GIVEN_SOURCE] = _log(discounted / match.count)
            features[_SOURCE_LEXICAL] = stored.source_lexical * LEXICAL_STEP
            features[_TARGET_LEXICAL] = stored.target_lexical * LEXICAL_STEP
            features[_SEEN_ONCE], features[_SEEN_TWICE] = count == 1, count == 2
            for source_word in range(match.end - match.start):
                features[_UNLINKED_SOURCE] += links_of(stored.shape, source_word) == 0
            features[_UNLINKED_TARGET] = stored.target_length - bit_count(linked_targets(stored.shape))
            own = count / (count + _ORIENTATION_PRIOR)
            for way in range(ORIENTATIONS):
                backward, forward = (
                    statistics.orientation_shares[way],
                    statistics.orientation_shares[ORIENTATIONS + way],
                )
                features[BACKWARD + way] = _log(
                    own * stored.backward[way] * SHARE_STEP + (1 - own) * backward
                )
                features[FORWARD + way] = _log(own * stored.forward[way] * SHARE_STEP + (1 - own) * forward)
            row += 1


@kernel
def copy_scores(table: RuleTable, scores: Array, matches: Array, options: Options) -> None:
    """For an imported table. A row of `scores` has the six of orientation, then the table's own."""
    prefetch_targets(table, matches)
    row = used_words = 0
    for match in matches:
        for rule in range(match.first_rule, match.first_rule + match.rules):
            used_words = place_option(table, match, rule, options, row, used_words)
            for column in range(scores.shape[1]):
                first = BACKWARD if column < 2 * ORIENTATIONS else TABLE_FEATURES_START - 2 * ORIENTATIONS
                options.features[row, first + column] = scores[rule, column]
            row += 1
