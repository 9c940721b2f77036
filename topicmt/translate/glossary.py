"""A user's terms, and where they stand in a text."""

import logging
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from os import PathLike
from typing import NamedTuple

import regex

from topicmt.store.locations import located
from topicmt.text.markup import without_markup
from topicmt.text.normalising import normalise
from topicmt.text.tokenising import CJK

log = logging.getLogger(__name__)
_LETTER = rf"[\w--[{CJK}]]"
_IDLE_SPACE = regex.compile(rf"(?<!{_LETTER}) | (?!{_LETTER})", regex.V1)
_CONFLICTS_SHOWN = 10
Terms = str | PathLike[str] | Mapping[str, str]


class Term(NamedTuple):
    start: int
    end: int
    target: str


def _spelling(text: str) -> str:
    """Only a space between two words counts, so a term matches however Chinese or Japanese was segmented."""
    return _IDLE_SPACE.sub("", text).replace("’", "'")


class Glossary:
    """A term matches whole tokens, in any case unless it is all capitals. Its own case is preferred."""

    def __init__(self, entries: Sequence[tuple[str, str, str]]) -> None:
        """Each entry is where it comes from, its source and its target."""
        first: dict[str, tuple[str, str, str]] = {}
        conflicts = []
        for place, *sides in entries:
            source, target = normalise(without_markup(sides[0]).text), normalise(sides[1])
            if source and target:
                kept = first.setdefault(_spelling(source), (place, source, target))
                if kept[2] != target:
                    conflicts.append(f"{place}: {source!r} is {target!r}, but {kept[2]!r} at {kept[0]}")
        for conflict in conflicts[:_CONFLICTS_SHOWN]:
            log.warning(f"Glossary conflict at {conflict}. The first is used.")
        if len(conflicts) > _CONFLICTS_SHOWN:
            log.warning(f"There are {len(conflicts):,} glossary conflicts in all.")
        self._exact = {spelling: entry[2] for spelling, entry in first.items()}
        self._any_case = {
            spelling.lower(): target
            for spelling, target in reversed(self._exact.items())
            if not spelling.isupper()
        }
        self._ordered = sorted(spelling.lower() for spelling in self._exact)

    @classmethod
    def of(cls, terms: Terms, source: str, target: str, encoding: str | None = None) -> "Glossary":
        if isinstance(terms, Mapping):
            return cls([(f"entry {number}", *entry) for number, entry in enumerate(terms.items(), 1)])
        from topicmt.corpus.glossaries import read_glossary

        rows = read_glossary(located(terms), source, target, encoding)
        return cls([(f"{terms}, line {row.line}", row.source, row.target) for row in rows])

    def _begins_a_term(self, lowered: str) -> bool:
        at = bisect_left(self._ordered, lowered)
        return at < len(self._ordered) and self._ordered[at].startswith(lowered)

    def find(self, pieces: Sequence[str]) -> list[Term]:
        """In order. Of terms that overlap, the longest wins, and then the first."""
        found = []
        for start in range(len(pieces)):
            for end in range(start + 1, len(pieces) + 1):
                spelling = _spelling("".join(pieces[start:end]).lstrip())
                if not self._begins_a_term(spelling.lower()):
                    break
                if target := self._exact.get(spelling) or self._any_case.get(spelling.lower()):
                    found.append((-len(spelling), Term(start, end, target)))
        chosen, taken = [], set[int]()
        for _, term in sorted(found):
            if taken.isdisjoint(range(term.start, term.end)):
                chosen.append(term)
                taken.update(range(term.start, term.end))
        return sorted(chosen)
