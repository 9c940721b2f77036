"""An ARPA language model from text, by the pipeline's own estimator."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyspark.sql import SparkSession

from topicmt.config_files import load_config
from topicmt.corpus.encoding import (
    LocalText,
    encode_globally,
    encode_locally,
    merge_vocabularies,
    split_column,
)
from topicmt.corpus.files import Locations, each_location
from topicmt.corpus.lines import checked_encoding
from topicmt.corpus.monolingual import checked_file, language_in, read_text
from topicmt.corpus.sentences import Sentences, concatenated
from topicmt.corpus.tables import read_table, write_table
from topicmt.corpus.vocabulary import Vocabulary
from topicmt.errors import InputError
from topicmt.fingerprint import file_checksum
from topicmt.lm.arpa import escape_markers, write_arpa
from topicmt.pipeline.ingest import shard_count
from topicmt.pipeline.language_model import estimate, join_language_model, warn_of_fallback
from topicmt.pipeline.pieces import cut, save_pieces
from topicmt.pipeline.spark import Spark
from topicmt.pipeline.stages import Stage, working_in
from topicmt.store.attempts import check_output_file
from topicmt.store.locations import Location, local, remove
from topicmt.text.tokenising import tokeniser

log = logging.getLogger(__name__)
_RAW = pa.schema([("text", pa.large_string())])
_PIECE_LINES = 40_000
_SHARD_WORDS = 3_000_000


def _read(lang: str | None, encoding: str | None, path: Path) -> Iterator[list[str]]:
    return cut(read_text(path, lang, encoding), _PIECE_LINES)


def _save_raw(piece: Path, lines: list[str]) -> None:
    write_table(piece, pa.table([lines], schema=_RAW), _RAW)


def _tokenise(folder: Path, language: str, tokenized: bool, piece: str) -> int:
    lines = read_table(folder / "raw" / piece)["text"].combine_chunks()
    text = encode_locally(
        split_column(lines) if tokenized else list(map(tokeniser(language), lines.to_pylist()))
    )
    text.save(folder / piece)
    return len(text.sentences.words)


def tokenise_text(
    spark: Spark,
    folder: Path,
    paths: list[Path],
    checksums: Any,
    lang: str | None,
    tokenized: bool,
    encoding: str | None,
) -> dict[str, Any]:
    pieces = save_pieces(spark, folder / "raw", paths, partial(_read, lang, encoding), _save_raw)
    words = sum(spark.map(_tokenise, pieces, folder, language_in(paths[0], lang, encoding), tokenized))
    if words == 0:
        raise InputError(f"There is no word in {', '.join(map(str, paths))}.")
    remove(folder / "raw")
    merge_vocabularies(LocalText.load(folder / piece).vocabulary for piece in pieces).save(
        folder / "vocabulary"
    )
    return {"pieces": pieces, "words": words}


def _shard(tokenised: Stage, shards: int, shard: int) -> Sentences:
    vocabulary = Vocabulary.load(tokenised.folder / "vocabulary")
    pieces = tokenised.summary["pieces"][shard::shards]
    return concatenated(
        [encode_globally(LocalText.load(tokenised.folder / piece), vocabulary) for piece in pieces]
    )


def lm(spark: Spark, folder: Path, tokenised: Stage, order: int, prune: list[int]) -> dict[str, Any]:
    shards = min(shard_count(tokenised.summary["words"], _SHARD_WORDS), len(tokenised.summary["pieces"]))
    counts = Vocabulary.load(tokenised.folder / "vocabulary").counts
    summary = estimate(spark, folder, partial(_shard, tokenised, shards), shards, counts, order, prune)
    join_language_model(folder, shards, folder / "model")
    remove(folder / "sections")
    return summary


def build_lm(
    text: Locations,
    *,
    out: Location,
    order: int = 5,
    prune: Sequence[int] = (0,),
    tokenized: bool = False,
    lang: str | None = None,
    work: Location | None = None,
    master: str | None = None,
    spark: SparkSession | None = None,
    encoding: str | None = None,
) -> Path:
    """Write an interpolated modified Kneser-Ney model of the files' lines to `out`, and return that path.

    `prune` gives, for each order from 1, the count up to which n-grams are dropped.
    """
    paths, out = [checked_file(local(file)) for file in each_location(text)], local(out)
    settings = load_config(settings={"lm.order": order, "lm.prune": list(prune)}).lm
    check_output_file(out, paths)
    with closing(Spark(master, spark, optional=True)) as tasks, working_in(work, out, tasks) as run:
        checksums = list(map(file_checksum, paths))
        tokenised = run.run(tokenise_text, paths, checksums, lang, tokenized, checked_encoding(encoding))
        estimated = run.run(lm, tokenised, settings.order, settings.prune)
        with run.timing("arpa"):
            words = Vocabulary.load(tokenised.folder / "vocabulary").words()
            sizes = write_arpa(estimated.folder / "model", list(map(escape_markers, words)), out)
    warn_of_fallback(estimated)
    log.info(f"Wrote {sum(sizes):,} n-grams of {tokenised.summary['words']:,} words to {out}.")
    return out
