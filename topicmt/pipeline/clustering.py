"""Stage 2: documents as bags of words, a bisection tree fitted on a sample, and each pair's cluster."""

import math
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_array, vstack

from topicmt.config import TopicSettings
from topicmt.corpus.encoding import LocalText, encode_globally
from topicmt.corpus.tables import read_column, read_table
from topicmt.errors import InputError
from topicmt.native.hashing import sections_of
from topicmt.native.jit import Array
from topicmt.pipeline.exchange import Exchange
from topicmt.pipeline.ingest import Corpus
from topicmt.pipeline.spark import Spark
from topicmt.pipeline.stages import Stage, join_parts, part_of
from topicmt.store.arrays import join_arrays, load_array, load_arrays, load_fields, save_arrays
from topicmt.topics.bisection import Tree, assign, bisect, deal, document_vectors
from topicmt.topics.documents import (
    PAIRS_TERM,
    Bags,
    bags_of,
    content_weights,
    count_terms,
    named,
    term_of_word,
)

_TOP_TERMS, _TOP_DOMAINS = 20, 20
_SPARSE_PARTS = ("data", "indices", "indptr")
_MOST_AUTOMATIC_CLUSTERS = 64
_PAIRS_PER_SQUARED_CLUSTER = 400


def _save_terms(folder: Path, corpus: Corpus) -> None:
    save_arrays(folder / "words", terms=term_of_word(corpus.vocabulary("source")))


def _count_terms(folder: Path, corpus: Corpus, exchange: Exchange, shard: int) -> None:
    documents = read_column(corpus.path(shard), "document")
    counts = count_terms(
        corpus.text(shard, "source_written"), documents, load_array(folder / "words", "terms")
    )
    exchange.send(shard, counts, sections_of(counts["document"], exchange.receivers))
    keys, rows = np.unique(documents, return_index=True)
    places = read_table(corpus.path(shard), ["doc_id", "file", "line"]).take(rows).to_pylist()
    names = [place["doc_id"] or f"{place['file']}:{place['line']}" for place in places]
    save_arrays(part_of(folder, "names", shard), **named(keys, names))


def _count_whole(folder: Path, corpus: Corpus, exchange: Exchange, numbered: tuple[int, Path]) -> None:
    text = encode_globally(LocalText.load(numbered[1]), corpus.vocabulary("source"))
    counts = count_terms(
        text, load_array(numbered[1] / "names", "name_keys"), load_array(folder / "words", "terms")
    )
    counts["count"][counts["term"] == PAIRS_TERM] = 0
    exchange.send(numbered[0], counts, sections_of(counts["document"], exchange.receivers))


def _make_bags(
    folder: Path, aligned: Exchange, whole: Exchange, words: int, section: int
) -> tuple[Array, int]:
    """Returns the documents that have each term, and how many whole documents have sentence pairs."""
    counts, joined = aligned.receive(section), 0
    if whole.senders:
        of_whole = whole.receive(section)
        replaced, is_size = np.isin(counts["document"], of_whole["document"]), counts["term"] == PAIRS_TERM
        counts, joined = np.concatenate([counts[is_size | ~replaced], of_whole]), int(replaced.any())
    bags = bags_of(counts)
    save_arrays(part_of(folder, "bags", section), **bags._asdict())
    return np.bincount(bags.terms, minlength=words), joined


def _term_weights(folder: Path) -> Array:
    frequencies = load_array(folder / "frequencies", "documents")
    return content_weights(frequencies, int(frequencies[PAIRS_TERM]))


def _save_sample(folder: Path, step: int, section: int) -> None:
    bags = load_fields(Bags, part_of(folder, "bags", section))
    vectors = document_vectors(bags, _term_weights(folder))[::step]
    arrays = {name: getattr(vectors, name) for name in _SPARSE_PARTS}
    save_arrays(part_of(folder, "sample", section), keys=bags.keys[::step], **arrays)


def _load_sample(folder: Path, sections: range) -> csr_array:
    terms = np.count_nonzero(_term_weights(folder))
    parts = (load_arrays(part_of(folder, "sample", section), _SPARSE_PARTS) for section in sections)
    return vstack([csr_array(tuple(each), shape=(len(each[2]) - 1, terms)) for each in parts], format="csr")


def clusters_in(topics: Path, keys: Array) -> Array:
    """The cluster that a model has for each of these documents, or -1."""
    known, clusters = load_arrays(topics, ("keys", "clusters"))
    rows = np.searchsorted(known, keys).clip(max=len(known) - 1)
    return np.where(known[rows] == keys, clusters[rows].astype(np.int64), -1)


def _fit_tree(folder: Path, corpus: Corpus, settings: TopicSettings, earlier: Path | None) -> int:
    """Returns how many clusters were wanted."""
    keys = np.concatenate([load_array(part_of(folder, "sample", each), "keys") for each in corpus.shards])
    start = None
    if earlier and ((labels := clusters_in(earlier, keys)) >= 0).any():
        start = load_array(earlier, "parents"), labels
    documents = int(load_array(folder / "frequencies", "documents")[PAIRS_TERM])
    by_size = round(math.sqrt(corpus.stage.summary["pairs"] / _PAIRS_PER_SQUARED_CLUSTER))
    wanted = settings.clusters or max(1, min(by_size, _MOST_AUTOMATIC_CLUSTERS, documents))
    if start and not settings.clusters:
        wanted = max(wanted, len(start[0]) + 1)
    tree = bisect(_load_sample(folder, corpus.shards), 1 if settings.random_shares else wanted, start)
    save_arrays(folder / "tree", term_weights=_term_weights(folder), **tree._asdict())
    return len(settings.random_shares or []) or wanted


def _top_terms(folder: Path, corpus: Corpus, step: int, clusters: int) -> list[list[str]]:
    sample, terms = _load_sample(folder, corpus.shards), np.flatnonzero(_term_weights(folder))
    assigned = [load_array(part_of(folder, "assigned", each), "clusters")[::step] for each in corpus.shards]
    centroids = ((np.concatenate(assigned) == number) @ sample for number in range(clusters))
    spell = corpus.vocabulary("source").word
    return [
        [spell(terms[at]) for at in np.argsort(-centroid, kind="stable")[:_TOP_TERMS] if centroid[at]]
        for centroid in centroids
    ]


def _assign(folder: Path, random_shares: list[float] | None, section: int) -> tuple[Array, Array]:
    """Returns the documents and the pairs of each cluster."""
    bags = load_fields(Bags, part_of(folder, "bags", section))
    weights, *tree = load_arrays(folder / "tree", ("term_weights", *Tree._fields))
    clusters = (
        deal(bags.keys, random_shares)
        if random_shares
        else assign(document_vectors(bags, weights), Tree(*tree))
    )
    save_arrays(part_of(folder, "assigned", section), keys=bags.keys, clusters=clusters)
    count, pairs = len(random_shares or [0, *tree[0]]), bags.counts[bags.terms == PAIRS_TERM]
    return np.bincount(clusters, minlength=count), np.bincount(clusters, pairs, count)


def documents_of_pairs(corpus: Corpus, clustered: Path, shard: int) -> Array:
    return np.searchsorted(
        load_array(clustered / "documents", "keys"), read_column(corpus.path(shard), "document")
    )


def clusters_of_pairs(corpus: Corpus, clustered: Path, shard: int) -> Array:
    return load_array(clustered / "documents", "clusters")[documents_of_pairs(corpus, clustered, shard)]


def _count_domains(folder: Path, corpus: Corpus, shard: int) -> Counter[tuple[int, str]]:
    domains = read_table(corpus.path(shard), ["domain"])["domain"].to_pylist()
    return Counter(zip(clusters_of_pairs(corpus, folder, shard).tolist(), domains, strict=True))


def _share_out_terms(spark: Spark, folder: Path, corpus: Corpus, whole: list[Path]) -> Array:
    sections, words = corpus.shards, len(corpus.vocabulary("source"))
    exchanges = (
        Exchange(folder / "aligned", len(sections), len(sections)),
        Exchange(folder / "whole", len(whole), len(sections)),
    )
    spark.map(_count_terms, corpus.shards, folder, corpus, exchanges[0])
    spark.map(_count_whole, list(enumerate(whole)), folder, corpus, exchanges[1])
    frequencies, joined = spark.sum(_make_bags, sections, folder, *exchanges, words)
    for exchange in exchanges:
        exchange.discard()
    if whole and not joined:
        raise InputError("None of the --documents has the doc_id of a pair of the corpus. Check both ids.")
    return frequencies


def _describe(spark: Spark, folder: Path, corpus: Corpus, step: int, sizes: Array) -> list[dict[str, Any]]:
    domains = spark.sum(_count_domains, corpus.shards, folder, corpus).most_common()
    top_terms = spark.aside(_top_terms, len(corpus.shards), folder, corpus, step, sizes.shape[1])
    clusters = []
    for number, (documents, pairs) in enumerate(sizes.T.tolist()):
        own = [(domain, count) for (owner, domain), count in domains if owner == number and domain]
        size = {"documents": documents, "pairs": pairs}
        clusters.append(size | {"top_terms": top_terms[number], "domains": dict(own[:_TOP_DOMAINS])})
    return clusters


def cluster(
    spark: Spark,
    folder: Path,
    corpus: Corpus,
    whole: Stage | None,
    settings: TopicSettings,
    earlier: Path | None = None,
) -> dict[str, Any]:
    """`earlier` is a model's folder of topics, whose clusters keep their numbers."""
    sections = corpus.shards
    spark.aside(_save_terms, len(sections), folder, corpus)
    pieces = [whole.folder / piece for piece in whole.summary["pieces"]] if whole else []
    frequencies = _share_out_terms(spark, folder, corpus, pieces)
    save_arrays(folder / "frequencies", documents=frequencies)

    documents = int(frequencies[PAIRS_TERM])
    step = math.ceil(documents / settings.sample_documents)
    spark.map(_save_sample, sections, folder, step)
    wanted = spark.aside(_fit_tree, len(sections), folder, corpus, settings, earlier)

    sizes = np.array(spark.sum(_assign, sections, folder, settings.random_shares), np.int64)
    for column in ("keys", "clusters"):
        join_parts(folder, "assigned", len(sections), column, folder / "documents")
    names = [part_of(folder, "names", shard) for shard in corpus.shards] + [each / "names" for each in pieces]
    for column in ("name_keys", "name_lengths", "name_text"):
        join_arrays(names, column, folder / "documents")
    return {
        "documents": documents,
        "wanted": wanted,
        "clusters": _describe(spark, folder, corpus, step, sizes),
    }
