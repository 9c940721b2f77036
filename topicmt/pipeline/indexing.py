"""Stage 2b: inverted indexes of the documents and of the sentence pairs, to find an input's topics with."""

from pathlib import Path
from typing import Any

import numpy as np

from topicmt.native.grouping import offsets_of, order_by
from topicmt.native.jit import Array
from topicmt.pipeline.clustering import documents_of_pairs
from topicmt.pipeline.exchange import Exchange
from topicmt.pipeline.ingest import Corpus
from topicmt.pipeline.reading import SIDES
from topicmt.pipeline.spark import Spark
from topicmt.pipeline.stages import Stage, part_of
from topicmt.store.arrays import join_arrays, load_array, save_arrays
from topicmt.topics.documents import PAIRS_TERM, count_terms, is_too_common, load_bags
from topicmt.topics.retrieval import cosine_scales, inverse_frequencies, pivoted_scales, postings_of

_KINDS = ("documents", "pairs")


def _send(
    folder: Path,
    clustered: Stage,
    exchange: Exchange,
    sender: int,
    first: int,
    size: int,
    counted: tuple[Array, ...],
) -> None:
    """`counted` are terms, the units that have them, from 0 to `size`, and counts."""
    frequencies = load_array(clustered.folder / "frequencies", "documents")
    content = (counted[0] != PAIRS_TERM) & (load_array(folder / "out", "terms")[counted[0]] >= 0)
    terms, units, counts = (column[content] for column in counted)
    exchange.send(
        sender,
        postings_of(terms, first + units, counts),
        terms.astype(np.int64) * exchange.receivers // len(frequencies),
    )
    documents = frequencies[PAIRS_TERM]
    idf = inverse_frequencies(frequencies[terms], documents)
    pivot = max(frequencies[~is_too_common(frequencies, documents)].sum() / documents, 1)
    scales = {
        "pivoted": pivoted_scales(units, counts, size, pivot),
        "cosine": cosine_scales(units, counts, size, idf),
    }
    save_arrays(
        part_of(folder, f"{exchange.folder.name}_scales", sender),
        **{name: each.astype(np.float32) for name, each in scales.items()},
    )


def _invert(folder: Path, corpus: Corpus, clustered: Stage, exchanges: list[Exchange], shard: int) -> None:
    bags = load_bags(clustered.part("bags", shard))
    first = int(np.searchsorted(load_array(clustered.folder / "documents", "keys"), bags.keys[:1]).sum())
    owners = np.repeat(np.arange(len(bags.keys)), np.diff(bags.offsets))
    _send(folder, clustered, exchanges[0], shard, first, len(bags.keys), (bags.terms, owners, bags.counts))

    texts = {side: corpus.text(shard, f"{side}_written") for side in SIDES}
    pairs = len(texts["source"].offsets) - 1
    counted = count_terms(texts["source"], np.arange(pairs), load_array(folder / "out", "terms"))
    columns = counted["term"], counted["document"].astype(np.int64), counted["count"]
    _send(folder, clustered, exchanges[1], shard, corpus.before(shard, "pairs"), pairs, columns)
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


def _collect(folder: Path, exchanges: list[Exchange], words: int, section: int) -> tuple[Array, ...]:
    lengths = []
    for exchange in exchanges:
        postings = exchange.receive(section)
        order, offsets = order_by(postings["term"], words)
        save_arrays(
            part_of(folder, f"{exchange.folder.name}_postings", section),
            units=postings["unit"][order],
            counts=postings["count"][order],
        )
        lengths.append(np.diff(offsets))
    return tuple(lengths)


def index(spark: Spark, folder: Path, corpus: Corpus, clustered: Stage) -> dict[str, Any]:
    shards, out = corpus.shards, folder / "out"
    terms, frequencies = (
        load_array(clustered.folder / "words", "terms"),
        load_array(clustered.folder / "frequencies", "documents"),
    )
    save_arrays(out, terms=np.where(is_too_common(frequencies, frequencies[PAIRS_TERM])[terms], -1, terms))
    exchanges = [Exchange(folder / kind, len(shards), len(shards)) for kind in _KINDS]
    spark.map(_invert, shards, folder, corpus, clustered, exchanges)
    lengths = spark.sum(_collect, shards, folder, exchanges, len(terms))
    for kind, exchange, of_terms in zip(_KINDS, exchanges, lengths, strict=True):
        exchange.discard()
        save_arrays(out / kind, offsets=offsets_of(of_terms))
        for part, names in (
            ("postings", ("units", "counts")),
            ("scales", ("cosine", "pivoted")[: 1 + (kind == "documents")]),
        ):
            for name in names:
                join_arrays([part_of(folder, f"{kind}_{part}", shard) for shard in shards], name, out / kind)
    for name in ("source_offsets", "target_offsets", "document_of_pair"):
        join_arrays([part_of(folder, "by_pair", shard) for shard in shards], name, out)
    return {}
