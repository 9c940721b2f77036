"""Splitting a dev set into two halves that are equally hard to translate (Huang et al., section 3.1)."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from topicmt.corpus.cleaning import read_evaluation_set
from topicmt.corpus.files import Locations, reading_of
from topicmt.errors import InputError
from topicmt.evaluate.edit_rate import edit_counts
from topicmt.evaluate.evaluation import translate_rows
from topicmt.native.jit import Array
from topicmt.store.locations import Location, local
from topicmt.store.publishing import publishing_files
from topicmt.translate.translator import Translator

_FILES = ("tune.parquet", "test.parquet")
_TRIALS, _UNEVEN_COST = 5000, 0.1  # halves a tenth of the words apart are as bad as a point of TER


class Half(NamedTuple):
    path: Path
    pairs: int
    ter: float


def even_split(edits: Array, words: Array) -> Array:
    """Whether each document is in the second half: the best of many seeded draws."""
    random, best = np.random.default_rng(0), (np.inf, np.zeros(0, bool))
    for _ in range(_TRIALS):
        second = random.random(len(words)) < 0.5
        if second.any() and not second.all():
            rates = [edits[half].sum() / max(words[half].sum(), 1) for half in (second, ~second)]
            cost = abs(rates[0] - rates[1]) + _UNEVEN_COST * abs(2 * words[second].sum() / words.sum() - 1)
            best = min(best, (cost, second), key=lambda trial: trial[0])
    return best[1]


def split_by_ter(
    model: Location,
    dev: Locations,
    *,
    out: Location,
    encoding: str | None = None,
    columns: str | Sequence[str] | None = None,
) -> list[Half]:
    """Halve a dev set by document into tune.parquet and test.parquet in `out`, of equal TER.

    A pair without a doc_id is a document of its own.
    """
    translator, out = Translator.load(model), local(out)
    source, target = translator.model.source, translator.model.target
    rows = read_evaluation_set(dev, reading_of(source, target, encoding, columns))
    numbers: dict[str | int, int] = {}
    documents = np.array([numbers.setdefault(row.doc_id or at, len(numbers)) for at, row in enumerate(rows)])
    if len(numbers) < 2:
        raise InputError(f"{dev} is one document, so it cannot be split by document.")
    with publishing_files(out, _FILES) as draft:
        translations = [each.translation for each in translate_rows(translator, rows)]
        counts = edit_counts(translations, [row.target for row in rows], translator.model.languages[1])
        is_second = even_split(*(np.bincount(documents, column) for column in counts.T))[documents]
        schema = pa.schema(dict.fromkeys(("doc_id", "domain", source, target), pa.string()))
        pairs = ((row.doc_id, row.domain, row.source, row.target) for row in rows)
        table = pa.table(list(zip(*pairs, strict=True)), schema=schema)
        halves = []
        for name, own in zip(_FILES, (~is_second, is_second), strict=True):
            pq.write_table(table.filter(own), draft / name)
            edits, words = counts[own].sum(axis=0).tolist()
            halves.append(Half(out / name, int(own.sum()), 100 * edits / max(words, 1)))
    return halves
