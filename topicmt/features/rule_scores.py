"""A rule's features: worked out from its counts when a sentence needs it, or stored, if it was imported."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from topicmt.features.options import (
    BACKWARD,
    FORWARD,
    PHRASES,
    TABLE_FEATURES_START,
    WORDS,
    Options,
    gap_openings,
    source_length,
    target_side,
)
from topicmt.native.intrinsics import bit_count, prefetch
from topicmt.native.jit import Array, Record, float32, inline, kernel
from topicmt.rules.table import (
    LEXICAL_STEP,
    ORIENTATIONS,
    SHARE_STEP,
    RuleTable,
    linked_targets,
    links_of,
    read_run,
    start_of,
)
from topicmt.store.arrays import load_fields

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
    SOURCE_GIVEN_TARGET,
    SOURCE_LEXICAL,
    TARGET_GIVEN_SOURCE,
    TARGET_LEXICAL,
    SEEN_ONCE,
    SEEN_TWICE,
    _UNLINKED_SOURCE,
    _UNLINKED_TARGET,
) = range(TABLE_FEATURES_START, TABLE_FEATURES_START + len(RULE_FEATURES))
RULE_FEATURES_END = TABLE_FEATURES_START + len(RULE_FEATURES)
_ORIENTATION_PRIOR = 1.5  # counts, shared out as in the whole corpus


class RuleStatistics(NamedTuple):
    target_counts: Array  # by rule: how often its target side was extracted, before pruning
    discounted: Array  # what each small count stands for, by Good-Turing
    orientation_shares: Array  # backward, then forward, over the corpus


def load_rule_statistics(folder: Path) -> RuleStatistics:
    return load_fields(RuleStatistics, folder)


@inline
def place_option(
    table: RuleTable, match: Record, rule: int, options: Options, row: int, first_word: int
) -> int:
    """Fill in what does not depend on how the table scores. Returns the words now used."""
    option, stored = options.records[row], table.rules[rule]
    option.rule, option.shape, option.start, option.end = rule, stored.shape, match.start, match.end
    option.first_word, option.length = first_word, stored.target_length
    option.gaps, option.tree = match.gaps, table.trees[rule] if len(table.trees) else 0
    read_run(table.target_text, stored.target_start, target_side(options.words, option))
    options.features[row, WORDS] = option.length - bit_count(gap_openings(option))
    options.features[row, PHRASES] = 1
    return first_word + option.length


@inline
def prefetch_targets(table: RuleTable, matches: Array) -> None:
    for match in matches:
        for rule in range(match.first_rule, match.first_rule + match.rules):
            prefetch(table.target_text, start_of(table.rules[rule].target_start))


@inline
def _log(value: float) -> float:
    return np.log(float32(value))


@inline
def discounted(statistics: RuleStatistics, count: int) -> float:
    return statistics.discounted[count] if count < len(statistics.discounted) else count


@kernel
def score_rules(
    table: RuleTable, statistics: RuleStatistics, _: Array, matches: Array, options: Options
) -> int:
    prefetch_targets(table, matches)
    row = used_words = 0
    for match in matches:
        for rule in range(match.first_rule, match.first_rule + match.rules):
            used_words = place_option(table, match, rule, options, row, used_words)
            stored, features = table.rules[rule], options.features[row]
            count = stored.count
            features[SOURCE_GIVEN_TARGET] = _log(
                discounted(statistics, count) / statistics.target_counts[rule]
            )
            features[TARGET_GIVEN_SOURCE] = _log(discounted(statistics, count) / match.count)
            features[SOURCE_LEXICAL] = stored.source_lexical * LEXICAL_STEP
            features[TARGET_LEXICAL] = stored.target_lexical * LEXICAL_STEP
            features[SEEN_ONCE], features[SEEN_TWICE] = count == 1, count == 2
            for source_word in range(source_length(options.records[row])):
                features[_UNLINKED_SOURCE] += links_of(stored.shape, source_word) == 0
            features[_UNLINKED_TARGET] = features[WORDS] - bit_count(linked_targets(stored.shape))
            own = count / (count + _ORIENTATION_PRIOR)
            for way in range(0 if match.gaps else ORIENTATIONS):
                backward, forward = (
                    statistics.orientation_shares[way],
                    statistics.orientation_shares[ORIENTATIONS + way],
                )
                features[BACKWARD + way] = _log(
                    own * stored.backward[way] * SHARE_STEP + (1 - own) * backward
                )
                features[FORWARD + way] = _log(own * stored.forward[way] * SHARE_STEP + (1 - own) * forward)
            row += 1
    return row


@kernel
def copy_scores(table: RuleTable, scores: Array, _: Array, matches: Array, options: Options) -> int:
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
    return row
