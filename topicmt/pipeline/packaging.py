"""Stage 6b: the stages' outputs, joined into a model folder."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow.parquet as pq

from topicmt.config import Config
from topicmt.corpus.formats.rows import Reading
from topicmt.corpus.tables import REJECTS, read_table
from topicmt.features.names import feature_names
from topicmt.features.order import REACH
from topicmt.pipeline.context_models import join_context_models
from topicmt.pipeline.dependency_model import join_dependency_model
from topicmt.pipeline.ingest import Corpus
from topicmt.pipeline.language_model import join_language_model
from topicmt.pipeline.reading import SIDES
from topicmt.pipeline.stages import Stage, join_parts
from topicmt.rules.table import MOST_TARGET_SYMBOLS
from topicmt.store.arrays import add_array
from topicmt.store.description import Description, Search
from topicmt.store.locations import copy_file, copy_folder
from topicmt.store.manifest import write_json
from topicmt.translate.casing import CASING
from topicmt.translate.extras import CLASSES, COLLECTION, CONTEXT, DEPENDENCY_LM, NETWORKS, PARALLEL_LM
from topicmt.translate.model import CLUSTERS, MONO_VOCABULARY, POOLED, SEGMENTER, cluster_folder
from topicmt.translate.rescoring import FULL_LM, KENLM, RNN

REJECTS_FILE, MONO_LEFT_OUT = "rejects.parquet", "mono_left_out.json"
_GUIDED_SHARE_OF_JUMPS, _SHARE_OF_JUMPS, _BEAM_PER_JUMP, _LEAST_BEAM = 0.99, 0.9, 5, 60
_DISTORTION_LIMITS = (9, REACH)  # below 9, even languages of like word order lose BLEU


class Casing(NamedTuple):
    pairs: Corpus
    rules: Stage
    lm: Stage


class Extras(NamedTuple):
    """What the settings and inputs may leave out."""

    mono: Stage | None
    full_lm: Stage | None
    parallel_lm: Stage | None
    collection: Stage | None
    classes: Stage | None
    dependency_lm: Stage | None
    kenlm: Path | None
    context: Stage | None = None
    networks: Stage | None = None
    rnn: Stage | None = None


class Built(NamedTuple):
    corpus: Corpus
    clustered: Stage
    aligned: Stage
    lexicon: Stage
    rules: Stage
    lm: Stage
    cluster_models: Stage
    indexed: Stage
    own_rules: dict[int, tuple[Corpus, Stage]]  # by cluster, where each was aligned alone
    casing: Casing | None
    segmenter: tuple[str, ...]  # its lexicon, unless it is the library's
    extras: Extras


def distortion_limit(jump_lengths: list[int], is_guided: bool) -> int:
    """A limit that allows most jumps of the word links. Only the order network makes the longest pay."""
    share = _GUIDED_SHARE_OF_JUMPS if is_guided else _SHARE_OF_JUMPS
    allowed = np.searchsorted(np.cumsum(jump_lengths), share * sum(jump_lengths))
    return int(np.clip(allowed, *_DISTORTION_LIMITS))


def _join_rules(rules: Stage, sections: range, out: Path) -> None:
    copy_folder(rules.folder / "statistics", out)
    for kind, names in (
        ("sections", ("rules", "source_places", *["trees"] * rules.summary["has_trees"])),
        ("target_counts", ("target_counts",)),
        ("text", ("source_text", "target_text")),
    ):
        for name in names:
            join_parts(rules.folder, kind, len(sections), name, out)
    add_array(out, "bounds", join_parts(rules.folder, "sections", len(sections), "slots", out))


def _package_extras(extras: Extras, pooled: Path) -> None:
    for stage, part, name in (
        (extras.mono, MONO_VOCABULARY, MONO_VOCABULARY),
        (extras.collection, "out", COLLECTION),
        (extras.classes, "classes", CLASSES),
        (extras.networks, "networks", NETWORKS),
        (extras.rnn, "model", RNN),
    ):
        if stage:
            copy_folder(stage.folder / part, pooled / name)
    for stage, name in ((extras.full_lm, FULL_LM), (extras.parallel_lm, PARALLEL_LM)):
        if stage:
            join_language_model(stage.folder, stage.summary["sections"], pooled / name)
    if extras.mono:
        write_json(pooled / MONO_LEFT_OUT, extras.mono.summary["found"])
    if extras.context:
        join_context_models(extras.context, pooled / CONTEXT)
    if extras.dependency_lm:
        join_dependency_model(extras.dependency_lm, pooled / DEPENDENCY_LM)
    if extras.kenlm:
        copy_file(extras.kenlm, pooled / KENLM)


def _search(config: Config, aligned: Stage) -> Search:
    has_gaps = config.rules.grammar != "phrase"
    search = config.search.model_dump() | {
        "max_source_length": config.rules.max_length,
        "max_target_length": MOST_TARGET_SYMBOLS if has_gaps else config.rules.max_length,
        "max_span": config.search.max_span if has_gaps else 0,
        "hierarchical_orientation": True,
    }
    if config.search.distortion_limit is None:
        search["distortion_limit"] = distortion_limit(aligned.summary["jump_lengths"], config.networks.order)
    jumps = 0 if has_gaps else search["distortion_limit"]
    search["beam"] = search["beam"] or max(_BEAM_PER_JUMP * jumps, _LEAST_BEAM)
    return Search.model_validate(search)


def package(built: Built, config: Config, reading: Reading, inputs: dict[str, list[str]], out: Path) -> None:
    """An untuned model. `inputs` are the checksums of the corpus's files."""
    corpus, pooled = built.corpus.stage, out / POOLED
    for side in SIDES:
        copy_folder(corpus.folder / f"{side}_vocabulary", pooled / f"{side}_vocabulary")
    _join_rules(built.rules, built.corpus.shards, pooled / "rules")
    copy_folder(built.lexicon.folder / "pooled", pooled / "lexicon")
    join_language_model(built.lm.folder, built.lm.summary["sections"], pooled / "lm")
    for name in ("tree", "documents"):
        copy_folder(built.clustered.folder / name, pooled / "topics")
    copy_folder(built.cluster_models.folder / "clusters", out / CLUSTERS)
    copy_folder(built.indexed.folder / "out", pooled / "retrieval")
    copy_folder(corpus.folder / "words", pooled / "words")
    _package_extras(built.extras, pooled)
    if built.segmenter:
        write_json(pooled / SEGMENTER, built.segmenter)
    if casing := built.casing:
        _join_rules(casing.rules, casing.pairs.shards, pooled / CASING / "rules")
        join_language_model(casing.lm.folder, casing.lm.summary["sections"], pooled / CASING / "lm")
        copy_folder(casing.pairs.stage.folder / "words", pooled / CASING / "words")
    for number, (own, rules) in built.own_rules.items():
        _join_rules(rules, own.shards, cluster_folder(out, number) / "own_rules")
    with pq.ParquetWriter(out / REJECTS_FILE, REJECTS) as rejects:
        for path in sorted(corpus.folder.glob("rejects/[0-9]*")):
            rejects.write_table(read_table(path).cast(REJECTS))

    _description(built, config, reading, inputs).write(out)


def _description(built: Built, config: Config, reading: Reading, inputs: dict[str, list[str]]) -> Description:
    corpus = built.corpus.stage
    sizes = {
        "pairs_read": corpus.summary["read"],
        "pairs": corpus.summary["pairs"],
        "documents": built.clustered.summary["documents"],
        "clusters": len(built.clustered.summary["clusters"]),
        "rules": built.rules.summary["rules"],
        "ngrams": built.lm.summary["ngrams"],
    }
    if mono := built.extras.mono:
        sizes["mono_words"] = mono.summary["words"]
    settings = config.model_dump()
    settings["bias"]["unit"] = config.bias.unit_for(bool(mono))
    settings["rescoring"]["kenlm"] = built.extras.kenlm and built.extras.kenlm.name
    settings["syntax"]["parses"] = config.syntax.parses and Path(config.syntax.parses).name
    return Description(
        source=reading.source,
        target=reading.target,
        inputs=inputs,
        config=settings,
        default_mode=config.adapt.mode,
        features={name: getattr(config.weights, name) for name in feature_names(settings, bool(mono))},
        search=_search(config, built.aligned),
        sizes=sizes,
        left_out=corpus.summary["left_out"],
    )
