"""Stage 5c: the target text as passages or documents, indexed for cross-lingual retrieval."""

from pathlib import Path
from typing import Any

import numpy as np

from topicmt.corpus.sentences import Sentences
from topicmt.native.grouping import offsets_of, ranges
from topicmt.pipeline.inverting import Inversion
from topicmt.pipeline.spark import Spark
from topicmt.pipeline.stages import join_parts, part_of
from topicmt.pipeline.target_text import TargetText
from topicmt.store.arrays import load_array, save_arrays
from topicmt.topics.documents import PAIRS_TERM, count_terms, term_of_word
from topicmt.topics.passages import cut_into_units
from topicmt.topics.retrieval import pivoted_scales


def _save_terms(folder: Path, text: TargetText) -> None:
    save_arrays(folder / "out", terms=term_of_word(text.vocabulary()))


def _cut(
    folder: Path, whole: TargetText, unit: str, unseen: list[int], inversion: Inversion, shard: int
) -> tuple[int, int]:
    """Returns how many sentences and words are kept."""
    documents = whole.documents(shard)
    rows = np.flatnonzero(~np.isin(documents, np.array(unseen, np.uint64)))
    text = whole.text(shard).select(rows)
    bounds = cut_into_units(text.offsets, documents[rows], unit)
    starts, ends = text.offsets[bounds.T]
    units = Sentences(text.words[ranges(starts, ends - starts)], offsets_of(ends - starts))
    counted = count_terms(units, np.arange(len(bounds)), load_array(folder / "out", "terms"))
    counted = counted[counted["term"] != PAIRS_TERM]
    owners, counts = counted["document"].astype(np.int64), counted["count"]
    scales = pivoted_scales(owners, counts, len(bounds), max(len(owners) / max(len(bounds), 1), 1))
    inversion.send(shard, counted["term"], owners, counts, pivoted=scales)
    save_arrays(part_of(folder, "text", shard), **text._asdict(), bounds=bounds)
    return len(rows), len(text.words)


def _renumber(folder: Path, firsts: list[list[int]], shard: int) -> None:
    own, (first_row, first_word) = part_of(folder, "text", shard), firsts[shard]
    offsets = load_array(own, "offsets")[(shard > 0) :] + first_word
    save_arrays(
        part_of(folder, "renumbered", shard), offsets=offsets, bounds=load_array(own, "bounds") + first_row
    )


def collection(spark: Spark, folder: Path, text: TargetText, unit: str, unseen: list[int]) -> dict[str, Any]:
    """`unseen` are the keys of documents to leave out."""
    shards, out = text.shards, folder / "out"
    spark.aside(_save_terms, len(shards), folder, text)
    inversion = Inversion(folder / "inversion", len(shards), text.vocabulary().size)
    sizes = spark.map(_cut, shards, folder, text, unit, unseen, inversion)
    inversion.finish(spark, ("pivoted",), out / "index")
    spark.map(_renumber, shards, folder, np.cumsum([(0, 0), *sizes], axis=0).tolist())
    for kind, name in (("text", "words"), ("renumbered", "offsets"), ("renumbered", "bounds")):
        join_parts(folder, kind, len(shards), name, out)
    return {}
