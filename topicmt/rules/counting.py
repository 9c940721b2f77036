"""From the instances of one section's source phrases to its rules, pruned."""

from typing import NamedTuple

import numpy as np

from topicmt.config import RuleSettings
from topicmt.native.grouping import key_order, new_map, slot_for
from topicmt.native.hashing import MULTIPLIER, PREFETCH_DISTANCE, extend_key
from topicmt.native.intrinsics import bit_length, prefetch
from topicmt.native.jit import Array, Key, Record, inline, int64, kernel
from topicmt.native.ranking import HEAP_ENTRY, heap_drop_best, heap_push
from topicmt.rules.table import (
    LEXICAL_STEP,
    ORIENTATIONS,
    RULE,
    SHARE_STEP,
    SOURCE,
    SOURCE_PLACE,
    has_gaps,
    linked_targets,
    links_of,
)

RULE_IN_CLUSTER = np.dtype([(name, "u4") for name in ("entry", "count", "source_count", "cluster")])
GOOD_TURING_COUNTS = 6  # counts below this are discounted
_LEXICAL_RANKING_WEIGHT = 0.25

# One target side of the source phrase in hand.
_TALLY = np.dtype(
    [
        ("count", "i8"),
        ("backward", "i4", (ORIENTATIONS,)),
        ("forward", "i4", (ORIENTATIONS,)),
        ("typical", "i8"),  # an instance with its commonest shape and tree
        ("typical_count", "i8"),
        ("rule", "i8"),  # -1 if pruned
    ],
    align=True,
)
_WRITTEN = np.dtype([("sources", "i8"), ("rules", "i8"), ("cluster_counts", "i8")])


class Section(NamedTuple):
    sources: Array  # SOURCE records in order of key
    source_places: Array
    rules: Array
    trees: Array
    target_keys: Array  # by rule: to ask for its target side's count with
    cluster_counts: Array
    counts_of_counts: Array  # before pruning
    orientations: Array  # [backward or forward, orientation]


class _Counting(NamedTuple):
    instances: Array
    per_source: int
    max_loose_length: int
    min_gapped_count: int
    out: Section
    written: Array
    tallies: Array
    tally_of_row: Array
    slots: Array
    heap: Array
    source_by_cluster: Array


@inline
def _variant(instance: Record) -> Key:
    return extend_key(extend_key(instance.target_key * MULTIPLIER, instance.shape), instance.tree)


@inline
def _count_targets(counting: _Counting, rows: Array, slots: Array) -> int:
    """Tally one source phrase's instances by target side. Returns how many sides there are."""
    targets = 0
    for at in range(len(rows)):
        prefetch(counting.instances, rows[min(at + PREFETCH_DISTANCE, len(rows) - 1)])
        instance = counting.instances[rows[at]]
        slot = slots[slot_for(slots, instance.target_key, 0)]
        if slot.value == 0:
            targets = slot.value = targets + 1
            tally = counting.tallies[targets - 1]
            tally.count = tally.typical_count = 0
            for way in range(ORIENTATIONS):
                tally.backward[way] = tally.forward[way] = 0
        counting.tally_of_row[at] = slot.value - 1
        tally = counting.tallies[slot.value - 1]
        tally.count += instance.weight
        tally.backward[instance.backward] += instance.weight
        tally.forward[instance.forward] += instance.weight
        shape = slots[slot_for(slots, _variant(instance), 0)]
        shape.value += 1
        if shape.value > tally.typical_count:
            tally.typical, tally.typical_count = rows[at], shape.value
    return targets


@inline
def _has_linked_ends(shape: int, source_length: int) -> bool:
    return links_of(shape, 0) != 0 and links_of(shape, source_length - 1) != 0


@inline
def _is_tight(instance: Record) -> bool:
    linked = linked_targets(instance.shape)
    return linked & 1 != 0 and linked >> (instance.target_length - 1) != 0


@inline
def _prune(counting: _Counting, tallies: Array, needs_tight: bool, least: int) -> None:
    """Keep the best by a mix of count and lexical weight, which tells the many singletons apart."""
    size = 0
    for at in range(len(tallies)):
        typical = counting.instances[tallies[at].typical]
        tallies[at].rule = -1 if tallies[at].count < least or (needs_tight and not _is_tight(typical)) else 0
        if len(tallies) > counting.per_source and not needs_tight and tallies[at].rule == 0:
            steps = int64(typical.source_lexical) + typical.target_lexical
            lexical = steps * LEXICAL_STEP / typical.target_length
            size = heap_push(
                counting.heap, size, -np.log(tallies[at].count) - _LEXICAL_RANKING_WEIGHT * lexical, at
            )
            if size > counting.per_source:
                tallies[counting.heap[0].item].rule = -1
                size = heap_drop_best(counting.heap, size)


@inline
def _write_rule(counting: _Counting, tally: Record) -> None:
    written, typical = counting.written[0], counting.instances[tally.typical]
    tally.rule, written.rules = written.rules, written.rules + 1
    rule, counting.out.target_keys[tally.rule] = counting.out.rules[tally.rule], typical.target_key
    rule.target_start, rule.target_length = typical.target_start, typical.target_length
    rule.shape, rule.count = typical.shape, tally.count
    rule.source_lexical, rule.target_lexical = typical.source_lexical, typical.target_lexical
    counting.out.trees[tally.rule] = typical.tree
    steps = 1 / (tally.count * SHARE_STEP)
    for way in range(ORIENTATIONS):
        rule.backward[way] = tally.backward[way] * steps + 0.5
        rule.forward[way] = tally.forward[way] * steps + 0.5


@inline
def _write_cluster_counts(counting: _Counting, rows: Array, slots: Array) -> None:
    written = counting.written[0]
    counts = counting.out.cluster_counts
    first = counting.written[0].cluster_counts
    for at in range(len(rows)):
        cluster, rule = counting.instances[rows[at]].cluster, counting.tallies[counting.tally_of_row[at]].rule
        weight = counting.instances[rows[at]].weight
        counting.source_by_cluster[cluster] += weight
        if rule >= 0:
            slot = slots[slot_for(slots, np.uint64(rule << 16 | cluster), 0)]
            if slot.value == 0:
                new = counts[written.cluster_counts]
                new.entry, new.cluster, new.count = rule, cluster, 0
                slot.value = written.cluster_counts = written.cluster_counts + 1
            counts[slot.value - 1].count += weight
    for count in counts[first : written.cluster_counts]:
        count.source_count = counting.source_by_cluster[count.cluster]
    for row in rows:
        counting.source_by_cluster[counting.instances[row].cluster] = 0


@inline
def _count_source(counting: _Counting, rows: Array) -> None:
    first, out, written = counting.instances[rows[0]], counting.out, counting.written[0]
    stands_once = first.source_start == counting.instances[rows[-1]].source_start
    least = counting.min_gapped_count if has_gaps(first.source_start) else 1
    needs_tight = stands_once and first.source_length > counting.max_loose_length
    needs_tight &= not has_gaps(first.source_start)
    if len(rows) < least or (needs_tight and not _has_linked_ends(first.shape, first.source_length)):
        return
    source, place = out.sources[written.sources], out.source_places[written.sources]
    source.key, source.first_rule, source.count = first.source_key, written.rules, 0
    place.start, place.length = first.source_start, first.source_length
    slots = counting.slots[: 1 << bit_length(3 * len(rows))]  # three keys a row at most
    for slot in slots:
        slot.value = 0
    tallies = counting.tallies[: _count_targets(counting, rows, slots)]
    _prune(counting, tallies, needs_tight, least)
    for tally in tallies:
        source.count += tally.count
        out.counts_of_counts[min(tally.count, GOOD_TURING_COUNTS + 1)] += 1
        for way in range(ORIENTATIONS):
            out.orientations[0, way] += tally.backward[way]
            out.orientations[1, way] += tally.forward[way]
        if tally.rule >= 0:
            _write_rule(counting, tally)
    written.sources += written.rules > source.first_rule
    _write_cluster_counts(counting, rows, slots)


@kernel
def _count(counting: _Counting, order: Array) -> None:
    first = 0
    for end in range(1, len(order) + 1):
        prefetch(counting.instances, order[min(end + PREFETCH_DISTANCE, len(order) - 1)])
        key = counting.instances[order[first]].source_key
        if end == len(order) or counting.instances[order[end]].source_key != key:
            _count_source(counting, order[first:end])
            first = end


def count_rules(instances: Array, settings: RuleSettings) -> Section:
    """`instances` are in the corpus's order."""
    most = len(instances)  # only the pages written to take memory
    out = Section(
        sources=np.zeros(most, SOURCE),
        source_places=np.zeros(most, SOURCE_PLACE),
        rules=np.zeros(most, RULE),
        trees=np.zeros(most, np.uint32),
        target_keys=np.zeros(most, np.uint64),
        cluster_counts=np.zeros(most, RULE_IN_CLUSTER),
        counts_of_counts=np.zeros(GOOD_TURING_COUNTS + 2, np.int64),
        orientations=np.zeros((2, ORIENTATIONS), np.int64),
    )
    counting = _Counting(
        instances,
        settings.per_source,
        settings.max_loose_length,
        settings.min_gapped_count,
        out,
        written=np.zeros(1, _WRITTEN),
        tallies=np.empty(most, _TALLY),
        tally_of_row=np.empty(most, np.int64),
        slots=new_map(2 * most),
        heap=np.empty(settings.per_source + 1, HEAP_ENTRY),
        source_by_cluster=np.zeros(2**16, np.int64),
    )
    _count(counting, key_order(instances["source_key"]))
    sources, rules, cluster_counts = counting.written[0].tolist()
    sizes = sources, sources, rules, rules, rules, cluster_counts, GOOD_TURING_COUNTS + 1, None
    return Section(*(array[:size] for array, size in zip(out, sizes, strict=True)))


def good_turing(counts_of_counts: Array) -> Array:
    """What each small count is discounted to. Where the data is too thin to say, half a count comes off."""
    counts = np.arange(GOOD_TURING_COUNTS)
    estimates = (counts + 1) * counts_of_counts[1:] / np.maximum(counts_of_counts[:-1], 1)
    return np.where((estimates > counts - 1) & (estimates < counts), estimates, counts - 0.5)
