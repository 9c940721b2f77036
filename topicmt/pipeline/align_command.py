"""Word links for two plain files, by the pipeline's own stages."""

import logging
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import SparkSession

from topicmt.align.links import load_links
from topicmt.align.parameters import MAX_SENTENCE_WORDS
from topicmt.config_files import load_config
from topicmt.corpus.files import CorpusFile
from topicmt.corpus.formats.plain import check_equal_length
from topicmt.corpus.formats.rows import Reading
from topicmt.corpus.lines import checked_encoding
from topicmt.corpus.monolingual import checked_file, language_in
from topicmt.corpus.tables import list_column, read_column
from topicmt.errors import InputError
from topicmt.native.grouping import group
from topicmt.pipeline.alignment import align, apply_aligner
from topicmt.pipeline.ingest import Corpus, describe, ingest
from topicmt.pipeline.reading import SIDES, checksums_of, tokenise
from topicmt.pipeline.spark import Spark
from topicmt.pipeline.stages import working_in
from topicmt.store.arrays import load_array
from topicmt.store.attempts import check_output_file, output_file
from topicmt.store.locations import Location, copy_folder, local
from topicmt.store.manifest import ALIGNER, read_manifest, write_manifest
from topicmt.store.publishing import check_replaceable, publishing

log = logging.getLogger(__name__)


def _pharaoh(folder: Path) -> list[str]:
    links = load_links(folder)
    distinct = group(links.pairs.view(np.uint32))
    spelt = pa.array([f"{i}-{j}" for i, j in links.pairs[distinct.first_row].tolist()], pa.string())
    return pc.binary_join(list_column(spelt.take(distinct.of_row), links.offsets), " ").to_pylist()


def _scores(folder: Path) -> list[str]:
    return [f"{score:.4f}" for score in load_array(folder, "confidences").tolist()]


def _write_lines(path: Path, corpus: Corpus, by_shard: Iterator[list[str]], left_out: str) -> None:
    """Each pair's text on its own line, and `left_out` on the lines of the rejects."""
    written = 0
    with output_file(path) as file:
        for shard, texts in zip(corpus.shards, by_shard, strict=True):
            places = read_column(corpus.path(shard), "line") - 1 - written
            lines = np.full(places[-1] + 1, left_out, object)
            lines[places] = texts
            file.write(("\n".join(lines) + "\n").encode())
            written += len(lines)
        file.write(f"{left_out}\n".encode() * (corpus.stage.summary["read"] - written))


def _check_places(paths: tuple[Path, ...], outputs: list[Path], save: Path | None) -> None:
    for path in outputs:
        check_output_file(path, paths)
    if len(set(outputs)) < len(outputs) or (save and any(path.is_relative_to(save) for path in outputs)):
        raise InputError("The links, the confidences and the saved aligner each need a place of their own.")
    if save:
        check_replaceable(save, ALIGNER)


def align_files(
    source_file: Location,
    target_file: Location,
    *,
    out: Location,
    tokenized: bool = False,
    save: Location | None = None,
    model: Location | None = None,
    confidence: Location | None = None,
    source: str | None = None,
    target: str | None = None,
    settings: dict[str, Any] | None = None,
    work: Location | None = None,
    master: str | None = None,
    spark: SparkSession | None = None,
    encoding: str | None = None,
) -> Path:
    """Write a line of Pharaoh links for each line to `out`, and return that path.

    `save` keeps the trained aligner, and `model` uses a saved one without training. `confidence` names a
    file for each pair's score. `settings` may hold keys of the `corpus` and `align` tables.
    """
    paths = tuple(checked_file(local(file)) for file in (source_file, target_file))
    config = load_config(settings={"corpus.max_words": MAX_SENTENCE_WORDS} | (settings or {}))
    outputs = [local(path) for path in (out, confidence) if path]
    if save and model:
        raise InputError("--save keeps a newly trained aligner and --model trains none. Give only one.")
    _check_places(paths, outputs, local(save) if save else None)
    saved = read_manifest(local(model), ALIGNER) if model else {}
    if saved and saved["tokenized"] != tokenized:
        log.warning(f"{model} was trained {'without' if tokenized else 'with'} --tokenized, unlike this run.")
    encoding = checked_encoding(encoding)
    source, target = (
        language_in(path, given or saved.get(side), encoding)
        for path, given, side in zip(paths, (source, target), SIDES, strict=True)
    )
    check_equal_length(paths[0], paths[1], encoding)

    files, reading = [CorpusFile(paths)], Reading(source, target, encoding, tokenized=tokenized)
    with closing(Spark(master, spark, optional=True)) as tasks, working_in(work, outputs[0], tasks) as run:
        tokenised = run.run(tokenise, files, checksums_of(files), reading, config.corpus)
        corpus = Corpus(run.run(ingest, tokenised, [], "", config.corpus.shard_pairs))
        aligned = None
        if model and corpus.shards:
            aligned = run.run(
                apply_aligner, corpus, local(model).resolve(), saved["files"], config.align.threshold
            )
        elif corpus.shards or save:
            aligned = run.run(align, corpus.checked(), config.align)
        folders = [aligned.part("links", shard) for shard in corpus.shards] if aligned else []
        _write_lines(outputs[0], corpus, map(_pharaoh, folders), "")
        if confidence:
            _write_lines(outputs[1], corpus, map(_scores, folders), "0.0000")
        if save and aligned:
            with publishing(local(save), ALIGNER) as draft:
                copy_folder(aligned.folder / "aligner", draft)
                write_manifest(draft, ALIGNER, {"source": source, "target": target, "tokenized": tokenized})
    summary = corpus.stage.summary
    without = f" These have empty lines: {describe(summary['left_out'])}." if summary["left_out"] else ""
    log.info(f"Aligned {summary['pairs']:,} of {summary['read']:,} pairs.{without}")
    return outputs[0]
