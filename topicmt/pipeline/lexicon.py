"""Stage 4a: the lexicon, pooled and by cluster."""

from pathlib import Path
from typing import Any

import numpy as np

from topicmt.align.lexicon import count_links, words_of
from topicmt.align.links import load_links
from topicmt.native.grouping import group, records
from topicmt.native.jit import Array
from topicmt.pipeline.clustering import clusters_of_pairs
from topicmt.pipeline.exchange import Exchange
from topicmt.pipeline.ingest import Corpus
from topicmt.pipeline.reading import SIDES
from topicmt.pipeline.spark import Spark
from topicmt.pipeline.stages import Stage, join_parts, part_of
from topicmt.store.arrays import save_arrays
from topicmt.topics.cluster_counts import CLUSTER_COUNT


def counts_by_cluster(folder: Path, corpus: Corpus, clustered: Stage) -> Exchange:
    """CLUSTER_COUNT records from each section of a pooled table to each cluster."""
    return Exchange(folder / "by_cluster", len(corpus.shards), len(clustered.summary["clusters"]))


def _count(corpus: Corpus, clustered: Stage, aligned: Stage, exchange: Exchange, shard: int) -> None:
    source, target = (corpus.text(shard, side) for side in SIDES)
    links = load_links(aligned.part("links", shard))
    counts = count_links(source, target, links, clusters_of_pairs(corpus, clustered.folder, shard))
    sections = words_of(counts["key"])[0] * exchange.receivers // len(corpus.vocabulary("source"))
    exchange.send(shard, counts, sections)


def _sum(
    folder: Path, corpus: Corpus, exchange: Exchange, by_cluster: Exchange, section: int
) -> tuple[Array, ...]:
    links = exchange.receive(section)
    links = links.take(np.argsort(links["key"]))
    pairs, cells = group(links["key"]), group(links["key"], links["cluster"])
    keys, counts = links["key"][pairs.first_row], pairs.sums(links["count"])
    save_arrays(part_of(folder, "sections", section), keys=keys, counts=counts.astype(np.uint32))
    sources = group(words_of(links["key"])[0], links["cluster"])
    source_counts = sources.sums(links["count"])[sources.of_row[cells.first_row]]
    of_clusters = records(
        CLUSTER_COUNT,
        entry=pairs.of_row[cells.first_row],
        count=cells.sums(links["count"]),
        source_count=source_counts,
        cluster=links["cluster"][cells.first_row],
    )
    by_cluster.send(section, of_clusters, of_clusters["cluster"])
    return tuple(
        np.bincount(words, counts, len(corpus.vocabulary(side)))
        for words, side in zip(words_of(keys), SIDES, strict=True)
    )


def lexicon(spark: Spark, folder: Path, corpus: Corpus, clustered: Stage, aligned: Stage) -> dict[str, Any]:
    sections = corpus.shards
    exchange = Exchange(folder / "links", len(corpus.shards), len(sections))
    spark.map(_count, corpus.shards, corpus, clustered, aligned, exchange)
    totals = spark.sum(_sum, sections, folder, corpus, exchange, counts_by_cluster(folder, corpus, clustered))
    exchange.discard()
    save_arrays(folder / "pooled", source_totals=totals[0], target_totals=totals[1])
    for name in ("keys", "counts"):
        bounds = join_parts(folder, "sections", len(sections), name, folder / "pooled")
    return {"bounds": bounds.tolist()}
