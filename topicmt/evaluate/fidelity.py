"""Whether what must not change did come through: numerals, tags and glossary terms."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from topicmt.text.markup import tags_in, without_markup
from topicmt.text.normalising import normalise
from topicmt.text.sharing import A_PLACEHOLDER, STAND_IN, kind_of, value_of
from topicmt.text.tokenising import Tokeniser, token_of
from topicmt.translate.model import Model
from topicmt.translate.translator import Translation


class Tally(NamedTuple):
    found: int
    of: int


def _fixed(text: str, split: Tokeniser) -> tuple[Counter[int], Counter[str]]:
    """A text's numerals, identifiers and addresses by value, and its placeholders and tags."""
    tokens = [token_of(piece) for piece in split(without_markup(text).text) if STAND_IN not in piece]
    placeholders = [token for token in tokens if kind_of(token) == A_PLACEHOLDER]
    values = (value_of(token) for token in tokens if kind_of(token) != A_PLACEHOLDER)
    return Counter(filter(None, values)), Counter(placeholders + tags_in(text))


def _summed(tallies: Iterable[tuple[int, int]]) -> Tally:
    return Tally(*map(sum, zip((0, 0), *tallies, strict=True)))


def fidelity(model: Model, sources: Sequence[str], results: Sequence[Translation]) -> dict[str, Tally]:
    numerals, tags, terms, unknown = [], [], [], []
    for source, result in zip(sources, results, strict=True):
        wanted, given = _fixed(source, model.split_source), _fixed(result.translation, model.split_target)
        numerals.append(((wanted[0] & given[0]).total(), wanted[0].total()))
        tags.append(((wanted[1] & given[1]).total(), wanted[1].total()))
        text = normalise(without_markup(result.translation).text).lower()
        targets = Counter(target.lower() for _, target in result.terms)
        terms += [(min(text.count(target), count), count) for target, count in targets.items()]
        words = sum(bool(kind_of(token_of(piece))) for piece in model.split_source(source))
        unknown.append((len(result.unknown), words))
    names = "unknown_words", "numerals_kept", "tags_kept", "glossary_hits"
    return dict(zip(names, map(_summed, (unknown, numerals, tags, terms)), strict=True))
