"""An inverted index of documents or of sentence pairs, searched by TF-IDF."""

import threading
from pathlib import Path
from typing import NamedTuple

import numpy as np

from topicmt.native.grouping import records
from topicmt.native.jit import Array, float32, inline, int64, kernel
from topicmt.native.ranking import HEAP_ENTRY, heap_drop_best, heap_push
from topicmt.store.arrays import load_array, load_fields
from topicmt.topics.documents import inverse_frequencies

POSTING = np.dtype([("term", "i4"), ("unit", "u4"), ("count", "u1")])
_MOST_COUNTED = 255
_TERM_WEIGHTS = (1 + np.log(np.arange(_MOST_COUNTED + 1).clip(1))).astype(np.float32)
_PIVOT_SLOPE = 0.2
_inverse_frequency = inline(inverse_frequencies)


class Postings(NamedTuple):
    offsets: Array  # by term
    units: Array
    counts: Array


def postings_of(terms: Array, units: Array, counts: Array) -> Array:
    return records(POSTING, term=terms, unit=units, count=np.minimum(counts, _MOST_COUNTED))


def pivoted_scales(units: Array, counts: Array, size: int, pivot: float) -> Array:
    """Pivoted unique normalisation (Singhal, Buckley and Mitra 1996). `pivot`: the mean distinct terms."""
    distinct = np.maximum(np.bincount(units, minlength=size), 1)
    mean_count = np.maximum(np.bincount(units, counts, size) / distinct, 1)
    return 1 / ((1 + np.log(mean_count)) * ((1 - _PIVOT_SLOPE) * pivot + _PIVOT_SLOPE * distinct))


def cosine_scales(units: Array, counts: Array, size: int, idf: Array) -> Array:
    return np.maximum(np.bincount(units, np.square((1 + np.log(counts)) * idf), size), 1e-9) ** -0.5


class _Query(NamedTuple):
    sorted_terms: Array
    weights: Array
    most_postings: int


class _Searching(NamedTuple):
    postings: Postings
    scales: Array
    idf_power: int
    sums: Array  # by unit; all 0 between searches
    touched: Array


@inline
def _accumulate(searching: _Searching, query: _Query, heap: Array) -> int:
    """Add up the query's terms, rarest first, up to the postings allowed. Returns the units touched."""
    postings, sorted_terms, size, touched, spent = searching.postings, query.sorted_terms, 0, 0, 0
    for at in range(len(sorted_terms)):
        term = sorted_terms[at]
        if term >= 0 and (at == 0 or sorted_terms[at - 1] != term):
            size = heap_push(heap, size, postings.offsets[term] - postings.offsets[term + 1], at)
    while size:
        frequency, at = int64(-heap[0].priority), heap[0].item
        size, term, count = heap_drop_best(heap, size), sorted_terms[at], 0.0
        if spent and spent + frequency > query.most_postings:
            break
        while at < len(sorted_terms) and sorted_terms[at] == term:
            at, count = at + 1, count + query.weights[at]
        idf = _inverse_frequency(frequency, len(searching.scales))
        weight = float32((1 + np.log(count) if count > 1 else count) * idf**searching.idf_power)
        spent += frequency
        for posting in range(postings.offsets[term], postings.offsets[term + 1]):
            unit = searching.touched[np.uint64(touched)] = postings.units[np.uint64(posting)]
            touched += searching.sums[unit] == 0
            searching.sums[unit] += weight * _TERM_WEIGHTS[postings.counts[np.uint64(posting)]]
    return touched


@kernel
def _search(searching: _Searching, query: _Query, heap: Array, units: Array, scores: Array) -> int:
    size = 0
    for unit in searching.touched[: _accumulate(searching, query, heap)]:
        score, searching.sums[unit] = searching.sums[unit] * searching.scales[unit], 0
        if size < len(units) or -score < heap[0].priority:  # the heap has the worst on top
            size = heap_push(heap, size, -score, unit)
            if size > len(units):
                size = heap_drop_best(heap, size)
    for place in range(size - 1, -1, -1):
        units[place], scores[place] = heap[0].item, -heap[0].priority
        heap_drop_best(heap, place + 1)
    return size


class Index:
    """Safe to search from several threads."""

    def __init__(self, folder: Path, similarity: str) -> None:
        self._postings = load_fields(Postings, folder)
        self._scales = load_array(folder, similarity)
        self._idf_power = 2 if similarity == "cosine" else 1  # the cosine has the IDF on both sides
        self._of_thread = threading.local()

    def search(
        self, sorted_terms: Array, size: int, most_postings: int, weights: Array | None = None
    ) -> tuple[Array, Array]:
        """The best units and their scores, best first. A negative term is no term.

        The query's rarest terms are used, up to `most_postings` in all, so its cost has a bound.
        """
        if not hasattr(self._of_thread, "searching"):
            buffers = np.zeros(len(self._scales), np.float32), np.empty(len(self._scales) + 1, np.uint32)
            self._of_thread.searching = _Searching(self._postings, self._scales, self._idf_power, *buffers)
        heap = np.empty(max(size, len(sorted_terms)) + 1, HEAP_ENTRY)
        units = np.empty(size, np.int64)
        scores = np.empty(size)
        query = _Query(
            sorted_terms, np.ones(len(sorted_terms)) if weights is None else weights, most_postings
        )
        found = _search(self._of_thread.searching, query, heap, units, scores)
        return units[:found], scores[:found]
