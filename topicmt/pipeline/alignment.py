"""Stage 3: word alignment by EM. Tasks take the E-step by shard, then sum its counts by source word."""

import logging
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from topicmt.align.cells import merge_counts
from topicmt.align.expectation import Aligner, decode, expect
from topicmt.align.links import LINK, Links, confidences, jump_lengths, with_shared_links
from topicmt.align.parameters import Side, Totals, maximise, no_totals, with_forms
from topicmt.align.words import Forms, extended, forms_of, twins_of
from topicmt.config import AlignSettings
from topicmt.corpus.sentences import Sentences
from topicmt.corpus.vocabulary import Vocabulary
from topicmt.native.grouping import records
from topicmt.native.jit import Array
from topicmt.pipeline.exchange import Exchange
from topicmt.pipeline.ingest import Corpus
from topicmt.pipeline.reading import SIDES
from topicmt.pipeline.spark import Spark
from topicmt.pipeline.stages import Stage, part_of
from topicmt.store.arrays import load_array, load_arrays, save_arrays

log = logging.getLogger(__name__)


def _forms(folder: Path, corpus: Corpus, shard: int) -> Iterator[Sentences]:
    return (corpus.text(shard, side).mapped(load_array(folder / "forms", side)) for side in SIDES)


def _parameters(folder: Path, iteration: int) -> Path:
    """What an iteration starts from."""
    return part_of(folder, "parameters", iteration)


def _load(folder: Path, iteration: int, uses_jumps: bool) -> tuple[Aligner, Iterator[Array]]:
    parameters = _parameters(folder, iteration)
    source, target = (Side(*load_arrays(parameters / side, Side._fields)) for side in SIDES)
    table = (load_array(section, "pairs") for section in sorted(parameters.glob("table/[0-9]*")))
    return Aligner(source, target, load_array(folder / "forms", "twins"), uses_jumps), table


def _expect(
    folder: Path, corpus: Corpus, iteration: int, uses_jumps: bool, exchange: Exchange, shard: int
) -> tuple[Totals, ...]:
    source, target = _forms(folder, corpus, shard)
    pairs, *totals = expect(source, target, *_load(folder, iteration, uses_jumps))
    exchange.send(shard, pairs, pairs["source"] % exchange.receivers)
    return tuple(totals)


def _merge(parameters: Path, exchange: Exchange, sizes: list[int], section: int) -> None:
    save_arrays(
        part_of(parameters, "table", section), pairs=merge_counts(*exchange.receive_blocks(section), sizes)
    )


def _decode(folder: Path, corpus: Corpus, iteration: int, threshold: float, shard: int) -> Array:
    source, target = _forms(folder, corpus, shard)
    links, posteriors = decode(source, target, *_load(folder, iteration, True), threshold)
    confidence = confidences(source, target, links, posteriors)
    in_source, in_target = (corpus.text(shard, f"shared_{side}") for side in SIDES)
    if len(in_source.words):
        shared = Links(records(LINK, source=in_source.words, target=in_target.words), in_source.offsets)
        links = with_shared_links(source, target, links, shared)
    save_arrays(part_of(folder, "links", shard), **links._asdict(), confidences=confidence)
    return jump_lengths(source, target, links)


def _save_forms(folder: Path, source: Forms, target: Forms) -> None:
    save_arrays(
        folder / "forms", source=source.of_word, target=target.of_word, twins=twins_of(source, target)
    )
    for side, forms in zip(SIDES, (source, target), strict=True):
        forms.vocabulary.save(folder / f"{side}_forms")
        np.save(folder / f"{side}_forms" / "rank.npy", forms.rank)


def save_aligner(aligned: Stage, out: Path) -> None:
    shutil.copytree(_parameters(aligned.folder, aligned.summary["iterations"]), out, dirs_exist_ok=True)
    for side in SIDES:
        shutil.copytree(aligned.folder / f"{side}_forms", out / f"{side}_forms")


def apply_aligner(
    spark: Spark, folder: Path, corpus: Corpus, saved: Path, checksums: Any, threshold: float
) -> dict[str, Any]:
    """`checksums` are the saved aligner's: they tie this stage's address to it."""
    forms = []
    for side in SIDES:
        known = saved / f"{side}_forms"
        forms.append(extended(Vocabulary.load(known), load_array(known, "rank"), corpus.vocabulary(side)))
        parameters = with_forms(Side(*load_arrays(saved / side, Side._fields)), len(forms[-1].rank))
        save_arrays(_parameters(folder, 0) / side, **parameters._asdict())
    _save_forms(folder, *forms)
    (_parameters(folder, 0) / "table").symlink_to(saved / "table")
    spark.map(_decode, corpus.shards, folder, corpus, 0, threshold)
    return {}


def align(spark: Spark, folder: Path, corpus: Corpus, settings: AlignSettings) -> dict[str, Any]:
    source, target = (forms_of(corpus.vocabulary(side)) for side in SIDES)
    _save_forms(folder, source, target)
    sizes = [len(source.rank), len(target.rank)]

    def save_parameters(iteration: int, totals: tuple[Totals, ...]) -> None:
        for side, of_side in zip(SIDES, totals, strict=True):
            save_arrays(_parameters(folder, iteration) / side, **maximise(of_side)._asdict())

    save_parameters(0, tuple(map(no_totals, sizes)))
    iterations = settings.model1_iterations + settings.hmm_iterations
    linked = []
    for iteration in range(iterations):
        uses_jumps = iteration >= settings.model1_iterations
        log.info(f"align: iteration {iteration + 1} of {iterations}, {'HMM' if uses_jumps else 'Model 1'}")
        exchange = Exchange(part_of(folder, "counts", iteration), len(corpus.shards), len(corpus.shards))
        totals = spark.sum(_expect, corpus.shards, folder, corpus, iteration, uses_jumps, exchange)
        save_parameters(iteration + 1, totals)
        linked.append(round(float(totals[1].linked.sum() / totals[1].tokens.sum()), 4))
        spark.map(_merge, range(exchange.receivers), _parameters(folder, iteration + 1), exchange, sizes)
        exchange.discard()
        shutil.rmtree(_parameters(folder, iteration))
    jumps = spark.sum(_decode, corpus.shards, folder, corpus, iterations, settings.threshold)
    return {"iterations": iterations, "linked": linked, "jump_lengths": jumps.tolist()}
