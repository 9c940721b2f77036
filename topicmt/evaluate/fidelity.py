"""Whether what must not change did come through: numerals, tags and glossary terms."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import regex

from topicmt.text.markup import tags_in, without_markup
from topicmt.text.normalising import normalise
from topicmt.text.numerals import GROUP_MARK, MYRIADS, number_value
from topicmt.text.sharing import kind_of
from topicmt.text.tokenising import EMAIL, PLACEHOLDERS, URL, token_of
from topicmt.translate.model import Model
from topicmt.translate.translator import Translation

_NUMERAL = regex.compile(rf"{URL}|{EMAIL}|(?<![A-Za-z0-9])[A-Za-z]*+[0-9][A-Za-z0-9]*+", regex.V1)
_PLACEHOLDER, _MYRIADS = regex.compile("|".join(PLACEHOLDERS), regex.V1), re.compile(MYRIADS)


class Tally(NamedTuple):
    found: int
    of: int


def _bare(text: str) -> str:
    """Without tags, and with each number's digits together: 35万 and 350,000 are both 350000."""
    for tag in set(tags_in(text)):
        text = text.replace(tag, " ")
    return GROUP_MARK.sub("", _MYRIADS.sub(lambda number: number_value(number[0]), normalise(text)))


def _kept(source: str, translation: str) -> tuple[tuple[int, int], tuple[int, int]]:
    """Numerals and addresses, and tags and placeholders. They are sought as text, not as tokens."""
    bare, given = _bare(source), _bare(translation)
    numerals = Counter(_NUMERAL.findall(_PLACEHOLDER.sub(" ", bare)))
    found = (
        min(len(re.findall(rf"(?<!\d){re.escape(numeral)}(?!\d)", given)), count)
        for numeral, count in numerals.items()
    )
    marks = Counter(tags_in(source) + _PLACEHOLDER.findall(bare))
    intact = marks & Counter(tags_in(translation) + _PLACEHOLDER.findall(given))
    return (sum(found), numerals.total()), (intact.total(), marks.total())


def _summed(tallies: Iterable[tuple[int, int]]) -> Tally:
    return Tally(*map(sum, zip((0, 0), *tallies, strict=True)))


def fidelity(model: Model, sources: Sequence[str], results: Sequence[Translation]) -> dict[str, Tally]:
    numerals, tags, terms, unknown = [], [], [], []
    for source, result in zip(sources, results, strict=True):
        of_numerals, of_tags = _kept(source, result.translation)
        numerals.append(of_numerals)
        tags.append(of_tags)
        text = normalise(without_markup(result.translation).text).lower()
        targets = Counter(target.lower() for _, target in result.terms)
        terms += [(min(text.count(target), count), count) for target, count in targets.items()]
        words = sum(bool(kind_of(token_of(piece))) for piece in model.split_source(source))
        unknown.append((len(result.unknown), words))
    names = "unknown_words", "numerals_kept", "tags_kept", "glossary_hits"
    return dict(zip(names, map(_summed, (unknown, numerals, tags, terms)), strict=True))
