"""From the instances of one section's source phrases to its rules, pruned."""

from typing import NamedTuple

import numpy as np

from topicmt.config import RuleSettings
from topicmt.native.grouping import Groups, best_rows, group, order_by, records
from topicmt.native.hashing import FREE, MULTIPLIER, lay_out_section
from topicmt.native.jit import Array
from topicmt.rules.table import LEXICAL_STEP, ORIENTATIONS, RULE, SHARE_STEP, SOURCE, SOURCE_PLACE

CLUSTER_COUNT = np.dtype([("entry", "i8"), ("count", "u4"), ("source_count", "u4")])
GOOD_TURING_COUNTS = 6  # counts below this are discounted
_LEXICAL_RANKING_WEIGHT = 0.25


class Section(NamedTuple):
    slots: Array
    source_places: Array
    rules: Array
    target_keys: Array  # by rule: to ask for its target side's count with
    cluster_counts: Array  # CLUSTER_COUNT records, in order of rule
    clusters: Array  # the cluster of each
    counts_of_counts: Array  # before pruning
    orientations: Array  # [backward or forward, orientation]


def _within_limit(source: Array, counts: Array, rules: Array, limit: int) -> Array:
    """Which rules are among their source's `limit` best, by count and then by lexical weight."""
    crowded = np.flatnonzero(np.bincount(source)[source] > limit)
    lexical = (rules["source_lexical"][crowded] + rules["target_lexical"][crowded]) / rules["target_length"][crowded]
    ranked = crowded[np.lexsort((-np.log(counts[crowded]) - _LEXICAL_RANKING_WEIGHT * lexical, source[crowded]))]
    kept = np.ones(len(source), bool)
    kept[ranked[limit:][source[ranked[limit:]] == source[ranked[:-limit]]]] = False
    return kept


def _orientation_counts(pairs: Groups, orientations: Array) -> Array:
    cells = len(pairs.first_row) * ORIENTATIONS
    return np.bincount(pairs.of_row * ORIENTATIONS + orientations, minlength=cells).reshape(-1, ORIENTATIONS)


def source_index(sorted_keys: Array, counts: Array | float, rules_of_source: Array, sections: int) -> Array:
    places, size = lay_out_section(sorted_keys, sections)
    slots = np.zeros(size, SOURCE)
    slots["key"] = FREE
    slots["key"][places], slots["count"][places] = sorted_keys, counts
    slots["first_rule"][places + 1] = np.diff(rules_of_source)
    slots["first_rule"] = np.cumsum(slots["first_rule"])
    return slots


def _by_cluster(cluster: Array, rule: Array, source: Array) -> tuple[Array, Array]:
    """From each instance's cluster, rule (-1 if pruned) and source phrase."""
    sources = group(source, cluster)
    rows = np.flatnonzero(rule >= 0)
    rules = group(rule[rows], cluster[rows])
    order, _ = order_by(rule[rows[rules.first_row]], 0)
    rows = rows[rules.first_row[order]]
    source_counts = sources.sizes()[sources.of_row[rows]]
    counts = records(CLUSTER_COUNT, entry=rule[rows], count=rules.sizes()[order], source_count=source_counts)
    return counts, cluster[rows]


def count_rules(instances: Array, settings: RuleSettings, sections: int) -> Section:
    sources = group(instances["source_key"])
    places = instances["source_start"]
    repeated = sources.sums(places != places[sources.first_row][sources.of_row]) > 0
    useful = repeated[sources.of_row] | (instances["source_length"] <= settings.max_singleton_length)
    instances, source = instances.compress(useful), sources.of_row[useful]
    source_counts = sources.sizes()

    pair_keys = instances["source_key"] * MULTIPLIER + instances["target_key"]
    pairs = group(pair_keys)
    counts = pairs.sizes()
    shapes = group(pair_keys * MULTIPLIER + instances["shape"].view(np.uint64))
    typical = instances.take(best_rows(pairs, shapes.sizes()[shapes.of_row]))
    source_of_pair = source[pairs.first_row]
    kept = np.flatnonzero(_within_limit(source_of_pair, counts, typical, settings.per_source))

    # Rules lie in the order of their source's key, as the index needs.
    phrases = group(source_of_pair[kept])
    phrase_rows = typical.take(kept[phrases.first_row])
    by_key = np.argsort(phrase_rows["source_key"])
    rank = np.empty_like(by_key)
    rank[by_key] = np.arange(len(by_key))
    order, rules_of_source = order_by(rank[phrases.of_row], len(rank))
    phrase_rows, kept = phrase_rows.take(by_key), kept[order]
    typical = typical.take(kept)

    orientations = [_orientation_counts(pairs, instances[side]) for side in ("backward", "forward")]
    backward, forward = (np.rint(each[kept] / (counts[kept, None] * SHARE_STEP)) for each in orientations)
    lexical = {
        name: np.rint(np.minimum(typical[name] / LEXICAL_STEP, 2**16 - 1))
        for name in ("source_lexical", "target_lexical")
    }
    copied = {name: typical[name] for name in ("target_start", "shape", "target_length")}
    rule_of_pair = np.full(len(counts), -1)
    rule_of_pair[kept] = np.arange(len(kept))
    phrase_counts = source_counts[source_of_pair[kept[rules_of_source[:-1]]]]
    return Section(
        source_index(phrase_rows["source_key"], phrase_counts, rules_of_source, sections),
        records(SOURCE_PLACE, start=phrase_rows["source_start"], length=phrase_rows["source_length"]),
        records(RULE, **copied, **lexical, count=counts[kept], backward=backward, forward=forward),
        typical["target_key"],
        *_by_cluster(instances["cluster"], rule_of_pair[pairs.of_row], source),
        np.bincount(np.minimum(counts, GOOD_TURING_COUNTS + 1), minlength=GOOD_TURING_COUNTS + 2)[:-1],
        np.array([np.bincount(instances[side], minlength=ORIENTATIONS) for side in ("backward", "forward")]),
    )


def good_turing(counts_of_counts: Array) -> Array:
    """What each small count is discounted to. Where the data is too thin to say, half a count comes off."""
    counts = np.arange(GOOD_TURING_COUNTS)
    estimates = (counts + 1) * counts_of_counts[1:] / np.maximum(counts_of_counts[:-1], 1)
    return np.where((estimates > counts - 1) & (estimates < counts), estimates, counts - 0.5)
