"""Rule and lexical probabilities by cluster: one cluster's alone, or a mixture against the pooled ones."""

from typing import NamedTuple

import numpy as np

from topicmt.align.lexicon import EMPTY_WORD, Lexicon
from topicmt.features.options import Options, position_of, source_length, target_side
from topicmt.features.rule_scores import (
    SEEN_ONCE,
    SEEN_TWICE,
    SOURCE_GIVEN_TARGET,
    SOURCE_LEXICAL,
    TARGET_GIVEN_SOURCE,
    TARGET_LEXICAL,
    RuleStatistics,
    discounted,
)
from topicmt.features.topic_lm import TOPIC_LM_COUNT
from topicmt.native.grouping import new_map, slot_for
from topicmt.native.intrinsics import bit_count, trailing_zeros
from topicmt.native.jit import Array, Record, float32, inline, int64, kernel
from topicmt.rules.table import RuleTable, is_gap, links_of
from topicmt.topics.cluster_counts import (
    COUNT,
    SOURCE_COUNT,
    TARGET_COUNT,
    ClusterCounts,
    count_at,
    first_at_least,
    first_near,
)

TOPIC_RULE_FEATURES = ("topic_rule", "topic_seen", "topic_lexical")
_TOPIC_RULE, _TOPIC_SEEN, _TOPIC_LEXICAL = range(-TOPIC_LM_COUNT - 3, -TOPIC_LM_COUNT)
# The counts that a cluster's estimate borrows from the pooled one.
_RULE_PRIOR, _LEXICAL_PRIOR = 4.0, 20.0
_UNSEEN_LINK = 0.01  # the share of its pooled probability that a link has in a cluster that lacks it


class Mixture(NamedTuple):
    """The clusters by rank. Those that only fill up the tuples have no weight."""

    weights: Array
    rules: tuple[ClusterCounts, ...]
    lexicons: tuple[ClusterCounts, ...]


@inline
def _first_key(source_word: int) -> int:
    return int64(source_word) << 32


@inline
def _row_of(counts: ClusterCounts, entry: int, low: int, high: int) -> int:
    row = first_at_least(counts.entries, entry, low, high)
    return row if row < high and counts.entries[row] == entry else -1


@kernel
def _mix_rules(table: RuleTable, mixture: Mixture, matches: Array, options: Options) -> None:
    first_option = 0
    for match in matches:
        features = options.features[first_option : first_option + match.rules]
        for rank in range(len(mixture.weights)):
            counts, weight = mixture.rules[rank], mixture.weights[rank]
            row = first_near(counts.entries, match.first_rule, len(table.rules))
            has_source = row < len(counts.entries) and counts.entries[row] < match.first_rule + match.rules
            scale = weight / ((count_at(counts, row, SOURCE_COUNT) if has_source else 0) + _RULE_PRIOR)
            for at in range(match.rules):
                features[at, _TOPIC_RULE] += scale * _RULE_PRIOR
            while row < len(counts.entries) and counts.entries[row] < match.first_rule + match.rules:
                rule = int64(counts.entries[row])
                pooled = table.rules[rule].count / match.count
                features[rule - match.first_rule, _TOPIC_RULE] += (
                    scale * count_at(counts, row, COUNT) / pooled
                )
                features[rule - match.first_rule, _TOPIC_SEEN] += weight
                row += 1
        for at in range(match.rules):
            features[at, _TOPIC_RULE] = np.log(features[at, _TOPIC_RULE])
        first_option += match.rules


@kernel
def _find_rows(lexicon: Lexicon, mixture: Mixture, words: Array, rows: Array) -> None:
    """For each source word, its rows in each cluster's lexicon and, last, in the pooled one."""
    for at in range(len(words)):
        for end in range(2):
            entry = rows[at, -1, end] = first_at_least(
                lexicon.keys, _first_key(words[at] + end), 0, len(lexicon.keys)
            )
            for rank in range(len(mixture.weights)):
                entries = mixture.lexicons[rank].entries
                rows[at, rank, end] = first_at_least(entries, entry, 0, len(entries))


@inline
def _link_ratio(lexicon: Lexicon, mixture: Mixture, source_word: int, target_word: int, rows: Array) -> float:
    entry = first_at_least(lexicon.keys, _first_key(source_word) + target_word, rows[-1, 0], rows[-1, 1])
    pooled, ratio = lexicon.counts[entry] / lexicon.source_totals[source_word], 0.0
    for rank in range(len(mixture.weights)):
        counts, low, high = mixture.lexicons[rank], rows[rank, 0], rows[rank, 1]
        row = _row_of(counts, entry, low, high)
        count, total = (
            count_at(counts, row, COUNT) if row >= 0 else 0,
            count_at(counts, low, SOURCE_COUNT) if low < high else 0,
        )
        ratio += mixture.weights[rank] * (count / pooled + _LEXICAL_PRIOR) / (total + _LEXICAL_PRIOR)
    return np.log(float32(ratio))


@kernel
def _mix_links(
    lexicon: Lexicon,
    mixture: Mixture,
    words: Array,
    rows: Array,
    options: Options,
    seen: Array,
    ratios: Array,
) -> None:
    """The mean over each source word's links. Most links recur, so `seen` numbers them."""
    count = 0
    for row in range(len(options.records)):
        option = options.records[row]
        for at in range(source_length(option)):
            links, position = links_of(option.shape, at), position_of(option, at)
            share = 1 / max(bit_count(links), 1)
            while links:
                target_word = options.words[option.first_word + trailing_zeros(links)]
                slot = seen[slot_for(seen, np.uint64(_first_key(words[position]) + target_word), 0)]
                if slot.value == 0:
                    ratios[count] = _link_ratio(
                        lexicon, mixture, words[position], target_word, rows[position]
                    )
                    count = slot.value = count + 1
                options.features[row, _TOPIC_LEXICAL] += share * ratios[slot.value - 1]
                links &= links - 1


def add_topic_features(
    table: RuleTable, lexicon: Lexicon, mixture: Mixture, words: Array, matches: Array, options: Options
) -> None:
    """Log ratios of the mixed probabilities, each smoothed toward the pooled one, to the pooled ones.

    `options` are those of the matched rules, and no more.
    """
    _mix_rules(table, mixture, matches, options)
    rows = np.empty((len(words), len(mixture.weights) + 1, 2), np.int64)
    _find_rows(lexicon, mixture, words, rows)
    links = int(np.bitwise_count(options.records["shape"].view(np.uint64) << 8).sum())
    _mix_links(lexicon, mixture, words, rows, options, new_map(links), np.empty(links, np.float32))


@inline
def _link_probability(
    lexicon: Lexicon, own: ClusterCounts, source_word: int, target_word: int, given: int
) -> float:
    entry = first_at_least(lexicon.keys, _first_key(source_word) + target_word, 0, len(lexicon.keys))
    row = _row_of(own, entry, 0, len(own.entries))
    if row >= 0:
        return count_at(own, row, COUNT) / count_at(own, row, given)
    total = (
        lexicon.source_totals[source_word] if given == SOURCE_COUNT else lexicon.target_totals[target_word]
    )
    return _UNSEEN_LINK * lexicon.counts[entry] / total


@inline
def _own_lexical_weights(
    lexicon: Lexicon, own: ClusterCounts, words: Array, target: Array, option: Record
) -> tuple[float, float]:
    of_source, of_target, shape = 0.0, 0.0, option.shape
    for at in range(source_length(option)):
        links, source, total = links_of(shape, at), words[position_of(option, at)], 0.0
        for linked in range(len(target)):
            if links >> linked & 1:
                total += _link_probability(lexicon, own, source, target[linked], TARGET_COUNT) / bit_count(
                    links
                )
        of_source += np.log(
            total if links else _link_probability(lexicon, own, source, EMPTY_WORD, TARGET_COUNT)
        )
    for at in range(len(target)):
        if is_gap(target[at]):
            continue
        count, total = 0, 0.0
        for linked in range(source_length(option)):
            source = words[position_of(option, linked)]
            if links_of(shape, linked) >> at & 1:
                count, total = (
                    count + 1,
                    total + _link_probability(lexicon, own, source, target[at], SOURCE_COUNT),
                )
        of_target += np.log(
            total / count if count else _link_probability(lexicon, own, EMPTY_WORD, target[at], SOURCE_COUNT)
        )
    return of_source, of_target


@kernel
def keep_cluster(
    statistics: RuleStatistics,
    lexicon: Lexicon,
    rules: ClusterCounts,
    links: ClusterCounts,
    words: Array,
    options: Options,
) -> int:
    """Move one cluster's rules to the front, scored by its own counts. Returns how many there are."""
    kept = 0
    for at in range(len(options.records)):
        row = _row_of(rules, options.records[at].rule, 0, len(rules.entries))
        if row < 0:
            continue
        options.records[kept] = options.records[at]
        option, features, count = options.records[kept], options.features[kept], count_at(rules, row, COUNT)
        for feature in range(len(features)):
            features[feature] = options.features[at, feature]
        features[TARGET_GIVEN_SOURCE] = np.log(
            discounted(statistics, int(count)) / count_at(rules, row, SOURCE_COUNT)
        )
        features[SOURCE_GIVEN_TARGET] = np.log(
            discounted(statistics, int(count)) / count_at(rules, row, TARGET_COUNT)
        )
        features[SEEN_ONCE], features[SEEN_TWICE] = count == 1, count == 2
        features[SOURCE_LEXICAL], features[TARGET_LEXICAL] = _own_lexical_weights(
            lexicon, links, words, target_side(options.words, option), option
        )
        kept += 1
    return kept
