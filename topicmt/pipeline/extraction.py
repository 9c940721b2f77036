"""Stage 4b: rules, extracted by shard and counted by source phrase.

A rule also needs its target side's count. Only the target keys are sent to be counted, and only the rules
that survive pruning ask for theirs.
"""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from topicmt.align.lexicon import lexical_weights, load_lexicon
from topicmt.align.links import load_links
from topicmt.config import RuleSettings
from topicmt.native.grouping import group, records
from topicmt.native.hashing import sections_of
from topicmt.native.jit import Array
from topicmt.pipeline.clustering import clusters_of_pairs
from topicmt.pipeline.exchange import Exchange
from topicmt.pipeline.ingest import Corpus
from topicmt.pipeline.lexicon import counts_by_cluster
from topicmt.pipeline.parsing import nodes_in
from topicmt.pipeline.reading import SIDES
from topicmt.pipeline.spark import Spark
from topicmt.pipeline.stages import Stage, part_of
from topicmt.rules.counting import count_rules, good_turing
from topicmt.rules.extraction import AlignedText, Side, extract_phrases, thinned
from topicmt.rules.gaps import extract_gapped
from topicmt.rules.table import source_index
from topicmt.store.arrays import load_array, save_arrays
from topicmt.store.locations import remove
from topicmt.topics.cluster_counts import CLUSTER_COUNT

_CLUSTER_BITS = 10
_TARGET_COUNT = np.dtype([("key", "u8"), ("count", "u4")])
_FEW_SHARDS, _MOST_INSTANCES = 8, 2_000_000  # of one source phrase, in all


class _Exchanges(NamedTuple):
    instances: Exchange
    targets: Exchange
    questions: Exchange
    answers: Exchange


def _with_cluster(keys: Array, clusters: Array) -> Array:
    return keys >> _CLUSTER_BITS << _CLUSTER_BITS | clusters


def _extract(
    folder: Path,
    corpus: Corpus,
    stages: tuple[Stage, ...],
    parsed: Stage | None,
    settings: RuleSettings,
    exchanges: _Exchanges,
    shard: int,
) -> None:
    clustered, aligned, lexicon = stages
    source, target = (corpus.text(shard, side) for side in SIDES)
    links = load_links(aligned.part("links", shard))
    weights = lexical_weights(source, target, links, load_lexicon(lexicon.folder / "pooled"))
    text = AlignedText(
        Side(source, weights[0], corpus.before(shard, "source")),
        Side(target, weights[1], corpus.before(shard, "target")),
        corpus.text(shard, "target_spaced").words,
        links,
        clusters_of_pairs(corpus, clustered.folder, shard),
    )
    if parsed:
        text = text._replace(
            nodes=nodes_in(parsed, shard), max_ill_formed_length=settings.max_ill_formed_length
        )
    instances = extract_phrases(text, settings.max_length)
    if settings.grammar != "phrase":
        instances = np.concatenate([instances, extract_gapped(text, settings.max_span)])
    targets = records(
        _TARGET_COUNT, key=_with_cluster(instances["target_key"], instances["cluster"]), count=1
    )
    if len(corpus.shards) > _FEW_SHARDS:  # or the commonest phrases would swamp their sections
        instances, alike = thinned(instances, _MOST_INSTANCES // len(corpus.shards)), group(targets["key"])
        targets = records(_TARGET_COUNT, key=targets["key"][alike.first_row], count=alike.sizes())
    sections = exchanges.instances.receivers
    exchanges.instances.send(shard, instances, sections_of(instances["source_key"], sections))
    exchanges.targets.send(shard, targets, sections_of(targets["key"], sections))
    save_arrays(part_of(folder, "text", shard), source_text=source.words, target_text=target.words)


def _count(folder: Path, settings: RuleSettings, exchanges: _Exchanges, number: int) -> tuple[Array, Array]:
    sections = exchanges.instances.receivers
    section = count_rules(exchanges.instances.receive(number), settings)
    questions = _with_cluster(
        section.target_keys[section.cluster_counts["entry"]], section.cluster_counts["cluster"]
    )
    order = exchanges.questions.send(number, questions, sections_of(questions, sections))
    save_arrays(part_of(folder, "asked", number), counts=section.cluster_counts.take(order))
    slots = source_index(section.sources, len(section.rules), sections)
    save_arrays(
        part_of(folder, "sections", number),
        slots=slots,
        source_places=section.source_places,
        rules=section.rules,
        **({"trees": section.trees} if settings.grammar == "dependency" else {}),
    )
    return section.counts_of_counts, section.orientations


def _answer(exchanges: _Exchanges, section: int) -> None:
    """Each target side's count in the cluster asked about, and in all."""
    questions, bounds = exchanges.questions.receive_blocks(section)
    targets = exchanges.targets.receive(section)
    keys = np.concatenate([questions, targets["key"]])
    in_clusters = group(keys)
    counts = np.bincount(in_clusters.of_row[len(questions) :], targets["count"])
    pooled, asked = group(keys[in_clusters.first_row] >> _CLUSTER_BITS), in_clusters.of_row[: len(questions)]
    answers = np.column_stack([counts[asked], pooled.sums(counts)[pooled.of_row[asked]]]).astype(np.uint32)
    exchanges.answers.send_blocks(section, answers, bounds)


def _store_answers(folder: Path, exchange: Exchange, by_cluster: Exchange, section: int) -> int:
    asked, answers = load_array(part_of(folder, "asked", section), "counts"), exchange.receive(section)
    # A count from a sample can exceed its target side's.
    counts = np.bincount(asked["entry"], asked["count"]).astype(np.uint32)
    counts[asked["entry"]] = np.maximum(answers[:, 1], counts[asked["entry"]])
    answers[:, 0] = np.maximum(answers[:, 0], asked["count"])
    save_arrays(part_of(folder, "target_counts", section), target_counts=counts)
    columns = {name: asked[name] for name in asked.dtype.names or ()}
    by_cluster.send(section, records(CLUSTER_COUNT, **columns, target_count=answers[:, 0]), asked["cluster"])
    return len(counts)


def extract(
    spark: Spark,
    folder: Path,
    corpus: Corpus,
    clustered: Stage,
    aligned: Stage,
    lexicon: Stage,
    settings: RuleSettings,
    parsed: Stage | None = None,
) -> dict[str, Any]:
    sections, stages = corpus.shards, (clustered, aligned, lexicon)
    exchanges = _Exchanges(
        *(Exchange(folder / name, len(sections), len(sections)) for name in _Exchanges._fields)
    )
    spark.map(_extract, corpus.shards, folder, corpus, stages, parsed, settings, exchanges)
    by_cluster = counts_by_cluster(folder, corpus, clustered)
    counts_of_counts, orientations = spark.sum(_count, sections, folder, settings, exchanges)
    exchanges.instances.discard()
    spark.map(_answer, sections, exchanges)
    sizes = spark.map(_store_answers, sections, folder, exchanges.answers, by_cluster)
    for exchange in exchanges:
        exchange.discard()
    remove(folder / "asked")
    shares = (orientations + 1) / (orientations + 1).sum(axis=1, keepdims=True)
    save_arrays(
        folder / "statistics",
        discounted=good_turing(counts_of_counts),
        orientation_shares=shares.ravel(),
        rule_bounds=np.cumsum([0, *sizes]),
    )
    return {"rules": sum(sizes), "instances": int(orientations[0].sum()), "has_trees": parsed is not None}
