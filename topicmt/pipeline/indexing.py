"""Stage 2b: inverted indexes of the documents and of the sentence pairs, to find an input's topics with."""

from pathlib import Path
from typing import Any

import numpy as np

from topicmt.native.jit import Array
from topicmt.pipeline.clustering import documents_of_pairs
from topicmt.pipeline.ingest import Corpus
from topicmt.pipeline.inverting import Inversion
from topicmt.pipeline.reading import SIDES
from topicmt.pipeline.spark import Spark
from topicmt.pipeline.stages import Stage, join_parts, part_of
from topicmt.store.arrays import load_array, load_fields, save_arrays
from topicmt.topics.documents import PAIRS_TERM, Bags, count_terms, inverse_frequencies, is_too_common
from topicmt.topics.retrieval import cosine_scales, pivoted_scales


def _send(
    inversion: Inversion, out: Path, clustered: Stage, sender: int, size: int, counted: tuple[Array, ...]
) -> None:
    """`counted` are terms, the units that have them, from 0 to `size`, and counts."""
    frequencies = load_array(clustered.folder / "frequencies", "documents")
    content = (counted[0] != PAIRS_TERM) & (load_array(out, "terms")[counted[0]] >= 0)
    terms, units, counts = (column[content] for column in counted)
    documents = frequencies[PAIRS_TERM]
    pivot = max(frequencies[~is_too_common(frequencies, documents)].sum() / documents, 1)
    cosine = cosine_scales(units, counts, size, inverse_frequencies(frequencies[terms], documents))
    inversion.send(
        sender, terms, units, counts, cosine=cosine, pivoted=pivoted_scales(units, counts, size, pivot)
    )


def _invert(folder: Path, corpus: Corpus, clustered: Stage, inversions: list[Inversion], shard: int) -> None:
    bags, out = load_fields(Bags, clustered.part("bags", shard)), folder / "out"
    owners = np.repeat(np.arange(len(bags.keys)), np.diff(bags.offsets))
    _send(inversions[0], out, clustered, shard, len(bags.keys), (bags.terms, owners, bags.counts))

    texts = {side: corpus.text(shard, f"{side}_written") for side in SIDES}
    pairs = len(texts["source"].offsets) - 1
    counted = count_terms(texts["source"], np.arange(pairs), load_array(out, "terms"))
    columns = counted["term"], counted["document"].astype(np.int64), counted["count"]
    _send(inversions[1], out, clustered, shard, pairs, columns)
    is_last = shard == corpus.shards[-1]
    offsets = {
        f"{side}_offsets": text.offsets[: pairs + is_last] + corpus.before(shard, side)
        for side, text in texts.items()
    }
    save_arrays(
        part_of(folder, "by_pair", shard),
        **offsets,
        document_of_pair=documents_of_pairs(corpus, clustered.folder, shard).astype(np.uint32),
    )


def index(spark: Spark, folder: Path, corpus: Corpus, clustered: Stage) -> dict[str, Any]:
    shards, out = corpus.shards, folder / "out"
    terms = load_array(clustered.folder / "words", "terms")
    frequencies = load_array(clustered.folder / "frequencies", "documents")
    save_arrays(out, terms=np.where(is_too_common(frequencies, frequencies[PAIRS_TERM])[terms], -1, terms))
    inversions = [Inversion(folder / kind, len(shards), len(terms)) for kind in ("documents", "pairs")]
    spark.map(_invert, shards, folder, corpus, clustered, inversions)
    inversions[0].finish(spark, ("cosine", "pivoted"), out / "documents")
    inversions[1].finish(spark, ("cosine",), out / "pairs")
    for name in ("source_offsets", "target_offsets", "document_of_pair"):
        join_parts(folder, "by_pair", len(shards), name, out)
    return {}
