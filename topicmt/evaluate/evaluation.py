"""Translating a test set, and all that is reported of it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from typing import Any

from topicmt.corpus.cleaning import is_comparable, read_all_rows
from topicmt.corpus.files import Locations, reading_of
from topicmt.corpus.formats.rows import Row
from topicmt.corpus.lines import read_lines
from topicmt.errors import InputError
from topicmt.evaluate.fidelity import Tally, fidelity
from topicmt.evaluate.metrics import Scores, bleu_for, score
from topicmt.evaluate.significance import paired_bootstrap
from topicmt.store.locations import Location
from topicmt.translate.glossary import Terms
from topicmt.translate.translator import Translation, Translator

System = Location | Translator


@dataclass(frozen=True)
class Comparison(Scores):
    p_value: float  # of the difference in BLEU, by the paired bootstrap


@dataclass(frozen=True)
class Evaluation(Scores):
    signature: str
    unknown_words: Tally
    numerals_kept: Tally
    tags_kept: Tally
    glossary_hits: Tally
    domains: dict[str, Scores]
    compared: Comparison | None  # the other system
    translations: list[str]  # one for each row, scored or not


def translate_rows(
    translator: Translator, rows: Sequence[Row], context: bool = True, cluster: int | None = None
) -> list[Translation]:
    documents = [row.doc_id for row in rows] if context else None
    results = translator.stream([row.source for row in rows], documents=documents, cluster=cluster)
    return [best[0] for best in results]


def _translations_by(other: System, first: Translator, rows: list[Row], context: bool) -> list[str]:
    if not isinstance(other, Translator) and not Path(other).expanduser().is_dir():
        lines = list(read_lines(Path(other).expanduser()))
        if len(lines) != len(rows):
            raise InputError(f"{other} has {len(lines):,} lines, but the test set has {len(rows):,} rows.")
        return lines
    translator = other if isinstance(other, Translator) else Translator.load(other)
    if translator.model.languages != first.model.languages:
        raise InputError(
            f"{translator.model.folder} is a model of other languages than {first.model.folder}."
        )
    return [each.translation for each in translate_rows(translator, rows, context)]


def _by_domain(rows: list[Row], translations: list[str], language: str) -> dict[str, Scores]:
    sides = defaultdict[str, tuple[list[str], list[str]]](lambda: ([], []))
    for row, translation in zip(rows, translations, strict=True):
        if row.domain:
            sides[row.domain][0].append(translation)
            sides[row.domain][1].append(row.target)
    return {name: score(*sides[name], language)[0] for name in sorted(sides)}


def evaluate_model(
    model: System,
    test: Locations,
    *,
    adapt: str | None = None,
    context: bool = True,
    glossary: Terms | None = None,
    compare: System | None = None,
    encoding: str | None = None,
    columns: str | Sequence[str] | None = None,
) -> Evaluation:
    """Translate a test set and score it against its references. With `context`, its doc_id column is used.

    `compare` is another model, or a file with a translation of each row.
    """
    if isinstance(model, Translator) and (adapt or glossary):
        raise InputError("A Translator has its own mode and glossary. Give them to Translator.load.")
    translator = (
        model if isinstance(model, Translator) else Translator.load(model, adapt=adapt, glossary=glossary)
    )
    source, target = translator.model.source, translator.model.target
    bleu_for(target)  # to fail before any work
    rows = read_all_rows(test, reading_of(source, target, encoding, columns))
    counts = list(map(is_comparable, rows))
    others = None
    if compare is not None:
        others = list(compress(_translations_by(compare, translator, rows, context), counts))
    results = translate_rows(translator, rows, context)
    translations = [each.translation for each in results]
    scored, pairs = list(compress(translations, counts)), list(compress(rows, counts))
    references, compared = [row.target for row in pairs], None
    if others is not None:
        p_value = paired_bootstrap(others, scored, references, target)
        compared = Comparison(**vars(score(others, references, target)[0]), p_value=p_value)
    scores, signature = score(scored, references, target)
    tallies: dict[str, Any] = fidelity(translator.model, [row.source for row in rows], results)
    return Evaluation(
        **vars(scores),
        **tallies,
        signature=signature,
        domains=_by_domain(pairs, scored, target),
        compared=compared,
        translations=translations,
    )
