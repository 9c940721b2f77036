"""Equation 3 of Huang et al.: components' relative frequencies, weighted by how often each context was seen.

A table holds each context's weight, and under a key in the same section, each outcome's share of it.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from topicmt.features.conditions import NUMBER_BITS, context_key
from topicmt.native.grouping import group, key_order, records
from topicmt.native.hashing import Table, build_section, extend_key, find, first_slot
from topicmt.native.intrinsics import bit_length, prefetch
from topicmt.native.jit import Array, Key, float32, inline, kernel, read_only
from topicmt.store.arrays import load_arrays

FEWEST_SIGHTINGS = 2  # contexts seen once would be most of the table
FLOOR = 1e-6
_ENTRY = np.dtype([("key", "u8"), ("value", "f4")])


class ContextModel(NamedTuple):
    table: Table  # its sections are a power of two
    components: Array
    entropy: float  # on held-out text; added to each score, so that the mean is 0


def load_context_model(folder: Path) -> ContextModel:
    slots, bounds, components, entropy = load_arrays(folder, (*Table._fields, *ContextModel._fields[1:]))
    return ContextModel(Table(slots, bounds), components, float(entropy[0]))


NO_MODEL = ContextModel(Table(read_only(_ENTRY), read_only(np.int64)), read_only(np.int64), 0.0)


def reliability(deltas: Array, gammas: Array, sightings: Array) -> Array:
    return (deltas + gammas * np.log(sightings.clip(1))) * (sightings >= FEWEST_SIGHTINGS)


@inline
def _outcome_key(context: Key, outcome: int, sections: int) -> Key:
    free = np.uint64(2**64 - 1) >> np.uint64(bit_length(sections - 1))
    return context & ~free | extend_key(context, outcome) & free


@kernel
def _outcome_keys(counts: Array, sections: int, keys: Array) -> None:
    for at in range(len(counts)):
        keys[at] = _outcome_key(counts[at].context, counts[at].outcome, sections)


def table_section(counts: Array, deltas: Array, gammas: Array, sections: int) -> Array:
    """From the OUTCOME_COUNT records of one section's contexts."""
    contexts = group(counts["context"])
    own_keys, sightings = counts["context"][contexts.first_row], contexts.sums(counts["count"])
    numbers = (own_keys - (own_keys >> NUMBER_BITS << NUMBER_BITS)).astype(np.int64)
    weights = reliability(deltas[numbers], gammas[numbers], sightings)
    rows = np.flatnonzero(weights[contexts.of_row] > 0)
    counts, keys = counts.take(rows), np.empty(len(rows), np.uint64)
    _outcome_keys(counts, sections, keys)
    outcomes = group(keys)
    shares = outcomes.sums(counts["count"] * (weights / sightings)[contexts.of_row[rows]])
    keys = np.concatenate([own_keys[weights > 0], keys[outcomes.first_row]])
    entries = records(_ENTRY, key=keys, value=np.concatenate([weights[weights > 0], shares]))
    return build_section(entries.take(key_order(keys)), sections)


@inline
def score_outcome(model: ContextModel, around: Array, history: tuple[int, ...], outcome: int) -> float:
    table, sections = model.table, len(model.table.bounds) - 1
    for number in range(len(model.components)):
        context = context_key(model.components[number], number, around, history)
        prefetch(table.slots, first_slot(table, context))
        prefetch(table.slots, first_slot(table, _outcome_key(context, outcome, sections)))
    share, weight = float32(0), float32(1e-9)
    for number in range(len(model.components)):
        context = context_key(model.components[number], number, around, history)
        slot = find(table, context)
        if slot >= 0:
            weight += table.slots[slot].value
            slot = find(table, _outcome_key(context, outcome, sections))
            share += table.slots[slot].value if slot >= 0 else float32(0)
    return np.log(float32(share / weight + FLOOR)) + model.entropy
