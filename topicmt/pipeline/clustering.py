"""Stage 2: documents as bags of words, a bisection tree fitted on a sample, and each pair's cluster."""

import math
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import vstack

from topicmt.config import TopicSettings
from topicmt.corpus.tables import read_column
from topicmt.native.hashing import sections_of
from topicmt.native.jit import Array
from topicmt.pipeline.exchange import Exchange
from topicmt.pipeline.ingest import Corpus
from topicmt.pipeline.spark import Spark
from topicmt.pipeline.stages import Stage, part_of
from topicmt.store.arrays import join_arrays, load_array, load_arrays, save_arrays
from topicmt.topics.bisection import Tree, assign, bisect, document_vectors
from topicmt.topics.documents import (
    PAIRS_TERM,
    bags_of,
    content_weights,
    count_terms,
    load_bags,
    term_of_word,
)

_TOP_TERMS = 20
_MOST_AUTOMATIC_CLUSTERS = 64
_PAIRS_PER_SQUARED_CLUSTER = 400


def _count_terms(folder: Path, corpus: Corpus, exchange: Exchange, shard: int) -> None:
    documents = read_column(corpus.path(shard), "document")
    counts = count_terms(corpus.text(shard, "source"), documents, load_array(folder / "words", "terms"))
    exchange.send(shard, counts, sections_of(counts["document"], exchange.receivers))


def _make_bags(folder: Path, exchange: Exchange, words: int, section: int) -> Array:
    bags = bags_of(exchange.receive(section))
    save_arrays(part_of(folder, "bags", section), **bags._asdict())
    return np.bincount(bags.terms, minlength=words).astype(np.uint32)


def _assign(folder: Path, section: int) -> tuple[Array, Array]:
    """Returns the documents and the pairs of each cluster."""
    bags = load_bags(part_of(folder, "bags", section))
    weights, *tree = load_arrays(folder / "tree", ("term_weights", *Tree._fields))
    clusters = assign(document_vectors(bags, weights), Tree(*tree))
    save_arrays(part_of(folder, "assigned", section), keys=bags.keys, clusters=clusters)
    count = len(tree[0]) + 1
    return np.bincount(clusters, minlength=count), np.bincount(
        clusters, bags.counts[bags.terms == PAIRS_TERM], count
    )


def clusters_of_pairs(corpus: Corpus, clustered: Stage, shard: int) -> Array:
    keys, clusters = load_arrays(clustered.folder / "documents", ("keys", "clusters"))
    return clusters[np.searchsorted(keys, read_column(corpus.path(shard), "document"))]


def cluster(spark: Spark, folder: Path, corpus: Corpus, settings: TopicSettings) -> dict[str, Any]:
    vocabulary, sections = corpus.vocabulary("source"), corpus.shards
    save_arrays(folder / "words", terms=term_of_word(vocabulary))
    exchange = Exchange(folder / "term_counts", len(corpus.shards), len(sections))
    spark.map(_count_terms, corpus.shards, folder, corpus, exchange)
    frequencies = spark.sum(_make_bags, sections, folder, exchange, len(vocabulary)).astype(np.int64)
    exchange.discard()

    documents = int(frequencies[PAIRS_TERM])
    weights = content_weights(frequencies, documents)
    step = math.ceil(documents / settings.sample_documents)
    bags = (load_bags(part_of(folder, "bags", section)) for section in sections)
    sample = vstack([document_vectors(each, weights)[::step] for each in bags], format="csr")
    by_size = round(math.sqrt(corpus.stage.summary["pairs"] / _PAIRS_PER_SQUARED_CLUSTER))
    wanted = settings.clusters or max(1, min(by_size, _MOST_AUTOMATIC_CLUSTERS, documents))
    tree = bisect(sample, wanted)
    save_arrays(folder / "tree", term_weights=weights, **tree._asdict())

    sizes = np.array(spark.sum(_assign, sections, folder), np.int64)
    for name in ("keys", "clusters"):
        join_arrays(
            [part_of(folder, "assigned", section) for section in sections], name, folder / "documents"
        )
    of_sample, terms = assign(sample, tree), np.flatnonzero(weights)
    clusters = []
    for number, (documents_in, pairs_in) in enumerate(sizes.T.tolist()):
        centroid = (of_sample == number) @ sample
        top = [
            vocabulary.word(terms[at])
            for at in np.argsort(-centroid, kind="stable")[:_TOP_TERMS]
            if centroid[at]
        ]
        clusters.append({"documents": documents_in, "pairs": pairs_in, "top_terms": top})
    return {"documents": documents, "wanted": wanted, "clusters": clusters}
