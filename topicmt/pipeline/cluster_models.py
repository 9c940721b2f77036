"""Stage 6a: each cluster's own files: rule counts, lexicon, language model and top terms."""

from pathlib import Path
from typing import Any

import numpy as np

from topicmt.align.lexicon import words_of
from topicmt.corpus.sentences import Sentences, sentences_from
from topicmt.lm.kneser_ney import estimate_whole
from topicmt.native.grouping import offsets_of
from topicmt.native.jit import Array
from topicmt.pipeline.clustering import clusters_of_pairs
from topicmt.pipeline.exchange import Exchange
from topicmt.pipeline.ingest import Corpus
from topicmt.pipeline.lexicon import counts_by_cluster
from topicmt.pipeline.spark import Spark
from topicmt.pipeline.stages import Stage
from topicmt.store.arrays import load_array, save_arrays
from topicmt.store.manifest import write_json
from topicmt.topics.cluster_counts import cluster_counts_of
from topicmt.translate.model import cluster_folder

# One task estimates a cluster's language model, so a larger cluster gives it an even sample.
_MOST_LM_PAIRS = 500_000
_LM_ORDER, _LM_PRUNING = 3, [0, 0, 1]


def _send_text(corpus: Corpus, clustered: Stage, words: Exchange, lengths: Exchange, shard: int) -> None:
    clusters = clusters_of_pairs(corpus, clustered.folder, shard)
    steps = np.array([1 + each["pairs"] // _MOST_LM_PAIRS for each in clustered.summary["clusters"]])
    rows = np.flatnonzero(np.arange(len(clusters)) % steps[clusters] == 0)
    text = corpus.text(shard, "target").select(rows)
    words.send(shard, text.words, np.repeat(clusters[rows], text.lengths()))
    lengths.send(shard, text.lengths(), clusters[rows])


def _counts(exchange: Exchange, section_starts: Array, cluster: int) -> tuple[Array, Array]:
    """The ids in the pooled table, and their CLUSTER_COUNT records."""
    counts, bounds = exchange.receive_blocks(cluster)
    entries = counts["entry"] + np.repeat(section_starts[:-1], np.diff(bounds))
    return entries.astype(np.min_scalar_type(max(section_starts[-1], 2**16))), counts


def _write(
    folder: Path, corpus: Corpus, stages: tuple[Stage, ...], text: list[Exchange], cluster: int
) -> None:
    clustered, lexicon, rules = stages
    out = cluster_folder(folder, cluster)
    starts = load_array(rules.folder / "statistics", "rule_bounds")
    counted = _counts(counts_by_cluster(rules.folder, corpus, clustered), starts, cluster)
    save_arrays(out / "rules", **cluster_counts_of(*counted)._asdict())
    entries, links = _counts(
        counts_by_cluster(lexicon.folder, corpus, clustered), np.array(lexicon.summary["bounds"]), cluster
    )
    targets = words_of(load_array(lexicon.folder / "pooled", "keys")[entries])[1]
    links["target_count"] = np.bincount(targets, links["count"])[targets]
    save_arrays(out / "lexicon", **cluster_counts_of(entries, links)._asdict())
    sentences = Sentences(text[0].receive(cluster), offsets_of(text[1].receive(cluster)))
    if len(sentences.words) == 0:  # a cluster of whole documents may have no pairs
        sentences = sentences_from([[]])
    save_arrays(
        out / "lm", **estimate_whole(sentences, len(corpus.vocabulary("target")), _LM_ORDER, _LM_PRUNING)
    )
    write_json(out / "cluster.json", clustered.summary["clusters"][cluster])


def cluster_models(
    spark: Spark, folder: Path, corpus: Corpus, clustered: Stage, lexicon: Stage, rules: Stage
) -> dict[str, Any]:
    clusters = len(clustered.summary["clusters"])
    text = [Exchange(folder / name, len(corpus.shards), clusters) for name in ("words", "lengths")]
    spark.map(_send_text, corpus.shards, corpus, clustered, *text)
    stages, tasks = (clustered, lexicon, rules), len(corpus.shards)

    def write_share(first: int) -> None:
        for cluster in range(first, clusters, tasks):
            _write(folder, corpus, stages, text, cluster)

    spark.map(write_share, corpus.shards[:clusters])
    for exchange in text:
        exchange.discard()
    return {}
