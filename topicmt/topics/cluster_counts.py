"""A cluster's counts of the entries of a pooled table: rules, or word pairs."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from topicmt.native.jit import Array, inline, int64
from topicmt.store.arrays import load_fields

# On their way to a cluster. `entry` counts from the start of its section of the pooled table.
CLUSTER_COUNT = np.dtype(
    [(name, "u4") for name in ("entry", "count", "source_count", "target_count", "cluster")]
)
_EXACT_BELOW = 2**15
_STEPS_PER_E = 2048
# Stored counts take two bytes: exact while small, and to 0.03% above. This is what each code stands for.
COUNT_OF_CODE = np.r_[:_EXACT_BELOW, _EXACT_BELOW * np.exp(np.arange(_EXACT_BELOW) / _STEPS_PER_E)].astype(
    np.float32
)


class ClusterCounts(NamedTuple):
    entries: Array  # ids in the pooled table, in order
    codes: Array  # for each: its count, and its source's and its target's before pruning


COUNT, SOURCE_COUNT, TARGET_COUNT = range(3)


def cluster_counts_of(entries: Array, counted: Array) -> ClusterCounts:
    order = np.argsort(entries, kind="stable")  # nearly in order already
    counts = np.column_stack([counted[name][order] for name in ("count", "source_count", "target_count")])
    large = counts >= _EXACT_BELOW
    counts[large] = _EXACT_BELOW + np.rint(np.log(counts[large] / _EXACT_BELOW) * _STEPS_PER_E)
    return ClusterCounts(entries[order], counts.astype(np.uint16))


def load_cluster_counts(folder: Path) -> ClusterCounts:
    return load_fields(ClusterCounts, folder)


@inline
def count_at(counts: ClusterCounts, row: int, which: int) -> float:
    code = counts.codes[row, which]
    return float(code) if code < _EXACT_BELOW else _EXACT_BELOW * np.exp((code - _EXACT_BELOW) / _STEPS_PER_E)


@inline
def first_at_least(values: Array, wanted: int, low: int, high: int) -> int:
    while low < high:
        middle = (low + high) >> 1
        is_below = int64(values[middle]) < wanted
        low, high = middle + 1 if is_below else low, high if is_below else middle
    return low


@inline
def first_near(values: Array, wanted: int, limit: int) -> int:
    """Like `first_at_least`, in fewer cache misses, for values spread evenly below `limit`, as rules' are."""
    density, low = len(values) / limit, 0
    if len(values):
        low = int64(wanted * density)
        for _ in range(2):
            low = min(max(low + int64((wanted - int64(values[low])) * density), 0), len(values) - 1)
    high, step = low, 8
    while low > 0 and int64(values[low]) >= wanted:
        low, step = max(low - step, 0), 2 * step
    while high < len(values) and int64(values[high]) < wanted:
        high, step = min(high + step, len(values)), 2 * step
    return first_at_least(values, wanted, low, high)
