"""Putting records with a `priority` field in order: roughly, in linear time, or exactly, by a heap."""

import numpy as np

from topicmt.native.jit import Array, inline

RANKING_BINS = 256
HEAP_ENTRY = np.dtype([("priority", "f8"), ("item", "i8")])


@inline
def rank_roughly(items: Array, bins: Array, order: Array) -> float:
    """Fill `order` with the items' rows, best first, to within the resolution that is returned."""
    best, worst = items[0].priority, items[0].priority
    for item in items:
        best, worst = max(best, item.priority), min(worst, item.priority)
    resolution = (best - worst + 1e-9) / (RANKING_BINS - 1)
    scale = 1 / resolution
    for at in range(RANKING_BINS + 1):
        bins[at] = 0
    for item in items:
        bins[np.uint32((best - item.priority) * scale) + 1] += 1
    for at in range(RANKING_BINS):
        bins[at + 1] += bins[at]
    for row in range(len(items)):
        place = np.uint32((best - items[row].priority) * scale)
        order[np.uint32(bins[place])] = row
        bins[place] += 1
    return resolution


@inline
def heap_push(heap: Array, size: int, priority: float, item: int) -> int:
    place = size
    while place > 0 and heap[(place - 1) >> 1].priority < priority:
        heap[place] = heap[(place - 1) >> 1]
        place = (place - 1) >> 1
    heap[place].priority, heap[place].item = priority, item
    return size + 1


@inline
def heap_drop_best(heap: Array, size: int) -> int:
    """Remove heap[0], the entry of highest priority."""
    size -= 1
    place, child = 0, 1
    while child < size:
        child += child + 1 < size and heap[child + 1].priority > heap[child].priority
        if heap[child].priority <= heap[size].priority:
            break
        heap[place] = heap[child]
        place, child = child, 2 * child + 1
    heap[place] = heap[size]
    return size
