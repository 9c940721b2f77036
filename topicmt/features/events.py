"""The events of the context-dependent models in aligned text, and their counts."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from topicmt.align.links import Links
from topicmt.corpus.sentences import START, Sentences
from topicmt.features.conditions import OWN_WORD, as_translation, context_key, jump_kinds, surroundings
from topicmt.native.grouping import group, occurrences, records
from topicmt.native.hashing import extend_keys
from topicmt.native.jit import Array, kernel

# `row` is in the surroundings of the source, and `pair` in the text.
_EVENT = np.dtype([("row", "i4"), ("pair", "i4"), ("outcome", "i4"), ("history", "i4", (4,))])
OUTCOME_COUNT = np.dtype([("context", "u8"), ("outcome", "i4"), ("count", "u4")])
UNLINKED = -2.0


class Orders(NamedTuple):
    """By position."""

    places: Array  # where it is translated, or UNLINKED
    jumps: Array  # to the one that is entered next, or 0


@dataclass(frozen=True)
class Linked:
    source: Sentences
    target: Sentences
    links: Links
    source_classes: Array
    target_classes: Array

    @cached_property
    def around(self) -> Array:
        return surroundings(self.source, self.source_classes)

    def select(self, rows: Array) -> "Linked":
        links = Links(*Sentences(*self.links).select(rows))
        return replace(self, source=self.source.select(rows), target=self.target.select(rows), links=links)


@kernel
def _add_translations(rows: Array, words: Array, outcomes: Array) -> None:
    for at in range(len(rows)):
        outcomes[rows[at]] += as_translation(words[at])


def _translations(text: Linked) -> Array:
    in_source, in_target = text.links.positions(text.source, text.target)
    outcomes, pairs = np.zeros(len(text.source.words), np.int64), text.source.sentence_of_word()
    _add_translations(in_source, text.target.words[in_target], outcomes)
    return records(_EVENT, row=np.arange(len(pairs)) + pairs + 1, pair=pairs, outcome=outcomes)


def _affiliations(text: Linked) -> tuple[Array, Array, Array]:
    """For each target word: its pair, and the rows of its first and last link.

    An unlinked word goes with the next linked one, or else with the last, or else with the start.
    """
    target, pairs = text.target, text.target.sentence_of_word()
    in_source, in_target = text.links.positions(text.source, target)
    rows, places = in_source + text.links.sentence_of_link() + 1, np.arange(len(pairs))
    first, last = np.full(len(pairs), rows.max(initial=0)), np.full(len(pairs), -1)
    np.minimum.at(first, in_target, rows)
    np.maximum.at(last, in_target, rows)
    following = np.minimum.accumulate(np.where(last >= 0, places, len(pairs))[::-1])[::-1]
    preceding = np.maximum.accumulate(np.where(last >= 0, places, -1))
    own = np.where(following < target.offsets[pairs + 1], following, preceding)
    is_alone, start = own < target.offsets[pairs], text.source.offsets[pairs] + pairs
    return pairs, np.where(is_alone, start, first[own]), np.where(is_alone, start, last[own])


def _steps(text: Linked) -> tuple[Array, ...]:
    """For each target word: its pair, the rows left and entered, whether it is first, and if it jumps."""
    pairs, first, last = _affiliations(text)
    opens, start = np.diff(pairs, prepend=-1) > 0, text.source.offsets[pairs] + pairs
    return pairs, np.where(opens, start, np.roll(last, 1)), first, opens, opens | (first != np.roll(first, 1))


def orders_of(text: Linked) -> Orders:
    offsets = text.source.offsets + np.arange(len(text.source.offsets))
    rows = offsets[text.links.sentence_of_link()] + 1 + text.links.pairs["source"]
    links, sums = (np.bincount(rows, each, offsets[-1]) for each in (None, text.links.pairs["target"]))
    places, jumps = np.where(links > 0, sums / links.clip(1), UNLINKED), np.zeros(offsets[-1], np.int64)
    _, left, entered, _, moves = _steps(text)
    places[offsets[:-1]], jumps[left[moves]] = -1, (entered - left)[moves]
    return Orders(places, jumps)


def events_of(text: Linked, model: str) -> Array:
    if model == "lexical":
        return _translations(text)
    pairs, left, first, opens, moves = _steps(text)
    jumps = jump_kinds(first - left)
    if model != "bigram":
        return records(_EVENT, row=left if model == "jump_from" else first, pair=pairs, outcome=jumps)[moves]
    before = np.where(opens, START, np.roll(text.target.words, 1))
    history = (
        before,
        text.target_classes[before],
        text.around[left, OWN_WORD],
        jump_kinds((first - left) * moves),
    )
    return records(_EVENT, row=first, pair=pairs, outcome=text.target.words, history=np.column_stack(history))


@kernel
def _context_keys(events: Array, around: Array, component: int, number: int, keys: Array) -> None:
    for at in range(len(events)):
        keys[at] = context_key(component, number, around[events[at].row], events[at].history)


def context_keys(events: Array, around: Array, component: int, number: int = 0) -> Array:
    keys = np.empty(len(events), np.uint64)
    _context_keys(events, around, component, number, keys)
    return keys


def count_outcomes(events: Array, around: Array, component: int, number: int) -> Array:
    keys = context_keys(events, around, component, number)
    same = group(keys, events["outcome"])
    rows = same.first_row
    return records(OUTCOME_COUNT, context=keys[rows], outcome=events["outcome"][rows], count=same.sizes())


def counts_for(held_out: Array, events: Array, around: Array, component: int) -> tuple[Array, Array]:
    """How often `events` have each held-out event's context, and that with its outcome."""
    contexts = [context_keys(each, around, component) for each in (held_out, events)]
    whole = [
        extend_keys(keys, each["outcome"]) for keys, each in zip(contexts, (held_out, events), strict=True)
    ]
    return occurrences(*contexts), occurrences(*whole)
