"""Stage 3: word alignment by EM. Tasks take the E-step by shard, then sum its counts by source word."""

import logging
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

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
from topicmt.store.arrays import add_array, load_array, load_fields, save_arrays
from topicmt.store.locations import remove

log = logging.getLogger(__name__)


class _Step(NamedTuple):
    """What an iteration starts from."""

    sides: Path
    # A shard gets back the sums of the word pairs that it counted. Only a stored table is read whole.
    table: Exchange | Path | None
    uses_jumps: bool


def _parameters(folder: Path, iteration: int) -> Path:
    return part_of(folder, "parameters", iteration)


def _load(
    folder: Path, corpus: Corpus, step: _Step, shard: int
) -> tuple[Sentences, Sentences, Aligner, Iterable[Array]]:
    source, target = (corpus.text(shard, side).mapped(load_array(folder / "forms", side)) for side in SIDES)
    of_source, of_target = (load_fields(Side, step.sides / side) for side in SIDES)
    table: Iterable[Array] = []
    if isinstance(step.table, Exchange):
        table = [step.table.receive(shard)]
    elif step.table:
        table = (np.array(load_array(section, "pairs")) for section in sorted(step.table.glob("[0-9]*")))
    aligner = Aligner(of_source, of_target, load_array(folder / "forms", "twins"), step.uses_jumps)
    return source, target, aligner, table


def _expect(folder: Path, corpus: Corpus, step: _Step, counts: Exchange, shard: int) -> tuple[Totals, ...]:
    pairs, *totals = expect(*_load(folder, corpus, step, shard))
    counts.send(shard, pairs, pairs["source"] % counts.receivers)
    return tuple(totals)


def _merge(counts: Exchange, sums: Exchange, sizes: list[int], stored: Path | None, section: int) -> None:
    pairs, bounds = counts.receive_blocks(section)
    merged = merge_counts(pairs, bounds, sizes)
    sums.send_blocks(section, pairs, bounds)
    if stored:
        save_arrays(part_of(stored, "table", section), pairs=merged)


def _decode(folder: Path, corpus: Corpus, step: _Step, threshold: float, shard: int) -> Array:
    source, target, aligner, table = _load(folder, corpus, step, shard)
    links, posteriors = decode(source, target, aligner, table, threshold)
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
        forms.vocabulary.save(folder / "aligner" / f"{side}_forms")
        add_array(folder / "aligner" / f"{side}_forms", "rank", forms.rank)


def _start_from(saved: Path, folder: Path, corpus: Corpus) -> tuple[_Step, list[int]]:
    """A trained aligner, extended to this corpus's words. Also returns each side's number of forms."""
    forms = []
    for side in SIDES:
        known = saved / f"{side}_forms"
        forms.append(extended(Vocabulary.load(known), load_array(known, "rank"), corpus.vocabulary(side)))
        parameters = with_forms(load_fields(Side, saved / side), len(forms[-1].rank))
        save_arrays(_parameters(folder, 0) / side, **parameters._asdict())
    _save_forms(folder, *forms)
    return _Step(_parameters(folder, 0), saved / "table", True), [len(each.rank) for each in forms]


def _save_sides(folder: Path, totals: Iterable[Totals]) -> None:
    for side, of_side in zip(SIDES, totals, strict=True):
        save_arrays(folder / side, **maximise(of_side)._asdict())


def _start_anew(folder: Path, corpus: Corpus) -> tuple[_Step, list[int]]:
    source, target = (forms_of(corpus.vocabulary(side)) for side in SIDES)
    _save_forms(folder, source, target)
    sizes = [len(source.rank), len(target.rank)]
    _save_sides(_parameters(folder, 0), map(no_totals, sizes))
    return _Step(_parameters(folder, 0), None, False), sizes


def _discard(step: _Step) -> None:
    if isinstance(step.table, Exchange):
        step.table.discard()


def apply_aligner(
    spark: Spark, folder: Path, corpus: Corpus, saved: Path, checksums: Any, threshold: float
) -> dict[str, Any]:
    spark.map(_decode, corpus.shards, folder, corpus, _start_from(saved, folder, corpus)[0], threshold)
    return {}


def align(
    spark: Spark, folder: Path, corpus: Corpus, settings: AlignSettings, earlier: Stage | None = None
) -> dict[str, Any]:
    """From an `earlier` aligner, one iteration of the HMM takes in the new pairs."""
    start = partial(_start_from, earlier.folder / "aligner") if earlier else _start_anew
    step, sizes = spark.aside(start, len(corpus.shards), folder, corpus)
    schedule = [True] if earlier else [False] * settings.model1_iterations + [True] * settings.hmm_iterations
    shards, linked = len(corpus.shards), []
    for iteration, uses_jumps in enumerate(schedule, 1):
        log.info(f"align: iteration {iteration} of {len(schedule)}, {'HMM' if uses_jumps else 'Model 1'}")
        counts, sums = (
            Exchange(part_of(folder, name, iteration), shards, shards) for name in ("counts", "sums")
        )
        totals = spark.sum(
            _expect, corpus.shards, folder, corpus, step._replace(uses_jumps=uses_jumps), counts
        )
        _discard(step)
        is_last = iteration == len(schedule)
        step = _Step(folder / "aligner" if is_last else _parameters(folder, iteration), sums, True)
        _save_sides(step.sides, totals)
        linked.append(round(float(totals[1].linked.sum() / totals[1].tokens.sum()), 4))
        spark.map(_merge, range(shards), counts, sums, sizes, step.sides if is_last else None)
        counts.discard()
    jumps = spark.sum(_decode, corpus.shards, folder, corpus, step, settings.threshold)
    _discard(step)
    remove(folder / "parameters")
    return {"linked": linked, "jump_lengths": jumps.tolist()}
