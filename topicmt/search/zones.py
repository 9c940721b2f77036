"""Limits on reordering. A zone, once entered, is translated whole; no word is moved across a wall.

The first untranslated word of the innermost open zone may always come next, so no hypothesis is a dead end.
"""

from bisect import bisect_right
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from topicmt.native.jit import Array, Record, inline

NO_ZONE = -1
_DEEPEST = 8
# A zone with brackets also starts with its first word and ends with its last.
ZONE = np.dtype([("start", "i4"), ("end", "i4"), ("parent", "i4"), ("has_brackets", "i4")])
AROUND_WORD = np.dtype([("zone", "i4"), ("next_wall", "i4")])  # the innermost


class Layout(NamedTuple):
    zones: Array
    words: Array


def layout_of(words: int, zones: Iterable[tuple[int, int, bool]] = (), walls: Iterable[int] = ()) -> Layout:
    """Zones that cross a wall or an earlier zone are left out."""
    around, walls = np.empty(words, AROUND_WORD), sorted({*walls, words} - {0})
    around["zone"] = NO_ZONE
    for start, wall in zip([0, *walls], walls, strict=False):
        around["next_wall"][start:wall] = wall
    kept: list[tuple[int, int, int, bool]] = []
    enclosing: list[int] = []
    for start, end, has_brackets in sorted(set(zones), key=lambda zone: (zone[0], -zone[1], zone[2])):
        while enclosing and kept[enclosing[-1]][1] <= start:
            enclosing.pop()
        limit = kept[enclosing[-1]][1] if enclosing else walls[bisect_right(walls, start)]
        if start + 1 < end <= limit and len(enclosing) < _DEEPEST:
            around["zone"][start:end] = len(kept)
            kept.append((start, end, enclosing[-1] if enclosing else NO_ZONE, has_brackets))
            enclosing.append(len(kept) - 1)
    return Layout(np.array(kept, ZONE), around)


@inline
def _is_covered(start: int, end: int, gap: int, coverage: int) -> bool:
    if end <= gap or start <= gap:
        return end <= gap
    mask = (1 << (end - start)) - 1
    return end - gap < 63 and (coverage >> (start - gap)) & mask == mask


@inline
def open_zone(layout: Layout, last_word: int, gap: int, coverage: int) -> int:
    """The innermost zone that is begun and not finished."""
    at = layout.words[last_word].zone
    while at != NO_ZONE and _is_covered(layout.zones[at].start, layout.zones[at].end, gap, coverage):
        at = layout.zones[at].parent
    return at


@inline
def allows(layout: Layout, node: Record, start: int, end: int, gap: int, coverage: int, window: int) -> bool:
    """Whether a span may follow a hypothesis, leaving this first gap and coverage."""
    wall = layout.words[node.gap].next_wall
    if end > wall and gap < wall:
        return False
    if node.zone != NO_ZONE and not layout.zones[node.zone].start <= start < layout.zones[node.zone].end:
        return False
    at = layout.words[start].zone
    while at != NO_ZONE:
        zone = layout.zones[at]
        if end + zone.has_brackets > zone.end and not _is_covered(zone.start, zone.end, gap, coverage):
            return False
        if zone.has_brackets and not _is_covered(zone.start, zone.start + 1, gap, coverage):
            return False
        at = zone.parent
    at = layout.words[end - 1].zone
    while at != NO_ZONE:
        zone = layout.zones[at]
        if gap < zone.start and zone.end - gap > window:  # it could not be finished
            return False
        at = zone.parent
    return True


@inline
def _zone_around(layout: Layout, boundary: int) -> int:
    """The innermost that has the words on both sides of a boundary."""
    at = layout.words[boundary].zone if boundary < len(layout.words) else NO_ZONE
    while at != NO_ZONE and layout.zones[at].start == boundary:
        at = layout.zones[at].parent
    return at


@inline
def allows_reordering(layout: Layout, span: tuple[int, int], gaps: tuple[tuple[int, int], ...]) -> bool:
    """Whether a rule may move its gaps: not over a wall, nor into or out of a zone."""
    if layout.words[span[0]].next_wall < span[1]:
        return False
    if len(layout.zones) == 0:
        return True
    at = _zone_around(layout, gaps[0][0] if gaps[0][0] > span[0] else gaps[0][1])
    for start, end in (span, *gaps):
        for boundary in (start, end):
            if start < end and _zone_around(layout, boundary) != at:
                zone = layout.zones[max(at, 0)]
                if (
                    at == NO_ZONE
                    or zone.has_brackets
                    or boundary not in span
                    or boundary not in (zone.start, zone.end)
                ):
                    return False
    return True
