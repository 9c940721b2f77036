"""Stage 1b: tokenised pieces to the corpus: vocabularies, even shards of word ids, and the rejects."""

import math
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from topicmt.corpus.common_tokens import load_common_tokens
from topicmt.corpus.encoding import (
    LocalText,
    arrow_words,
    encode_globally,
    ids_in,
    merge_vocabularies,
    true_case_ids,
)
from topicmt.corpus.sentences import FIRST_WORD, Sentences
from topicmt.corpus.sharing import NO_TWINS, Twins, choose_common_tokens, common_vocabulary, share
from topicmt.corpus.tables import (
    CORPUS,
    REJECTS,
    VOCABULARY,
    list_column,
    read_sentences,
    read_table,
    write_table,
)
from topicmt.corpus.vocabulary import Vocabulary
from topicmt.errors import InputError
from topicmt.native.grouping import offsets_of
from topicmt.native.jit import Array
from topicmt.pipeline.reading import SIDES, pieces_of
from topicmt.pipeline.spark import Spark
from topicmt.pipeline.stages import Stage, part_of
from topicmt.store.arrays import load_array, save_arrays

_CELLS_PER_PAIR = 2000


class Corpus(NamedTuple):
    """The ingested corpus, as later stages read it."""

    stage: Stage

    @property
    def shards(self) -> range:
        return range(len(self.stage.summary["shards"]))

    def checked(self) -> "Corpus":
        """Refuse a corpus that has nothing to train on."""
        summary = self.stage.summary
        if summary["read"] == 0:
            raise InputError("The corpus has no rows. Check that its files are not empty.")
        if summary["pairs"] == 0:
            first = read_table(table_path(self.stage.folder, "rejects", 0)).slice(0, 1).to_pylist()[0]
            raise InputError(
                f"Nothing is left: every pair was left out ({describe(summary['left_out'])}), starting at "
                f"{first['file']}, line {first['line']}. Check the columns, the dev set and corpus.max_words."
            )
        return self

    def path(self, shard: int) -> Path:
        return table_path(self.stage.folder, "corpus", self.stage.summary["shards"][shard]["number"])

    def text(self, shard: int, column: str) -> Sentences:
        return read_sentences(self.path(shard), column)

    def vocabulary(self, side: str) -> Vocabulary:
        return Vocabulary.load(self.stage.folder / f"{side}_vocabulary")

    def before(self, shard: int, what: str) -> int:
        """How many "pairs", "source" tokens or "target" tokens the shards before this one have."""
        return sum(each[what] for each in self.stage.summary["shards"][:shard])


def table_path(folder: Path, table: str, number: int) -> Path:
    return part_of(folder, table, number).with_suffix(".parquet")


def _weights(piece: Path) -> Array:
    """The running total of a piece's pairs, where a long pair counts for several: it aligns as slowly."""
    source, target = (np.diff(load_array(piece / side / "text", "offsets")) for side in SIDES)
    return np.cumsum(1 + source * target / _CELLS_PER_PAIR)


def shard_count(size: float, most: int) -> int:
    """A number that divides well among cores, and depends only on the data."""
    count = max(1, math.ceil(size / most))
    return count + -count % (4 if count > 2 else 2) if size > most / 4 else count


def _shard_bounds(pieces: list[Path], most_pairs: int) -> list[int]:
    total = sum(_weights(piece)[-1] for piece in pieces)
    cuts = np.linspace(0, total, shard_count(total, most_pairs) + 1)
    cuts[-1], bounds = np.inf, np.zeros(len(cuts), np.int64)
    for weights in map(_weights, pieces):
        bounds += np.searchsorted(weights, cuts)
        cuts -= weights[-1]
    return np.unique(bounds).tolist()


def _rows_of_piece(folder: Path, piece: Path, rows: np.ndarray, reason: str, has_twins: bool) -> pa.Table:
    table = read_table(piece / "rows.parquet").take(rows)
    excluded = np.isin(table["id"].to_numpy(), load_array(folder / "excluded", "ids"))
    reasons = pc.coalesce(table["reason"], pc.if_else(excluded, reason, None))
    table = table.drop_columns("reason").append_column("reason", reasons)
    local = [LocalText.load(piece / side) for side in SIDES]
    source, target = (
        encode_globally(
            text, Vocabulary.load(folder / f"{side}_vocabulary"), load_array(folder / f"{side}_ids", "first")
        )
        for text, side in zip(local, SIDES, strict=True)
    )
    twins = Twins.load(piece / "twins") if has_twins else NO_TWINS
    trained_target = target.mapped(load_array(folder / "target_ids", "trained"))
    shared = share(source, trained_target, twins, load_common_tokens(folder / "words"))
    columns = {"source_written": source, "target_written": target, **shared}
    for name, column in (columns | {"target_spaced": (local[1].spaced, target.offsets)}).items():
        table = table.append_column(f"{name}_ids" if name in SIDES else name, list_column(*column).take(rows))
    return table


def _write_shard(
    folder: Path, tokenised: Stage, bounds: list[int], reason: str, shard: int
) -> dict[str, Any]:
    starts = offsets_of(tokenised.summary["rows"])
    tables = []
    for piece, start, end in zip(pieces_of(tokenised), starts, starts[1:], strict=False):
        rows = np.arange(max(start, bounds[shard]), min(end, bounds[shard + 1])) - start
        if len(rows):
            tables.append(_rows_of_piece(folder, piece, rows, reason, tokenised.summary["has_twins"]))
    table = pa.concat_tables(tables)
    rejects = table.filter(table["reason"].is_valid())
    kept = table.filter(table["reason"].is_null()).drop_columns(list(SIDES))
    kept = kept.rename_columns({f"{side}_ids": side for side in SIDES})
    write_table(table_path(folder, "rejects", shard), rejects, REJECTS)
    write_table(table_path(folder, "corpus", shard), kept, CORPUS)
    return describe_shard(shard, kept) | {"left_out": Counter(rejects["reason"].to_pylist())}


def describe_shard(number: int, table: pa.Table) -> dict[str, Any]:
    tokens = {side: len(pc.list_flatten(table[side])) for side in SIDES}
    return {"number": number, "pairs": len(table)} | tokens


def _save_vocabulary(folder: Path, tokenised: Stage, lower_cased: bool, side: str) -> None:
    """And the ids that a word takes as a sentence's first, and in training."""
    pieces = pieces_of(tokenised)
    vocabulary = merge_vocabularies(Vocabulary.load(piece / side / "vocabulary") for piece in pieces)
    if lower_cased := lower_cased and side == "target":
        lowered = sorted({word.lower() for word in vocabulary.words()[FIRST_WORD:]})
        vocabulary = merge_vocabularies([vocabulary, Vocabulary.of(lowered)])
    if tokenised.summary["has_twins"]:
        vocabulary = merge_vocabularies([vocabulary, common_vocabulary(vocabulary)])
    vocabulary.save(folder / f"{side}_vocabulary")
    columns = {
        "id": np.arange(FIRST_WORD, len(vocabulary)),
        "word": arrow_words(vocabulary),
        "count": vocabulary.counts[FIRST_WORD:],
    }
    write_table(folder / f"{side}_vocabulary.parquet", pa.table(columns), VOCABULARY)
    trained = (
        ids_in(vocabulary, [*map(str.lower, vocabulary.words())]) if lower_cased else range(len(vocabulary))
    )
    save_arrays(folder / f"{side}_ids", first=true_case_ids(vocabulary), trained=np.array(trained, np.int32))


def _save_common_tokens(folder: Path, tokenised: Stage) -> None:
    source, target = (Vocabulary.load(folder / f"{side}_vocabulary") for side in SIDES)
    twins = [piece / "twins" for piece in pieces_of(tokenised) if tokenised.summary["has_twins"]]
    save_arrays(folder / "words", **choose_common_tokens(source, target, twins)._asdict())


def ingest(
    spark: Spark,
    folder: Path,
    tokenised: Stage,
    excluded: list[int],
    reason: str,
    shard_pairs: int,
    lower_cased: bool = False,
) -> dict[str, Any]:
    """Pairs whose ids are `excluded` are left out, for `reason`. `lower_cased` is said of the target."""
    rows = sum(tokenised.summary["rows"])
    if rows == 0:
        return {"read": 0, "pairs": 0, "left_out": {}, "shards": []}
    size = shard_count(rows, shard_pairs)
    if size > 1:
        spark.map(_save_vocabulary, SIDES, folder, tokenised, lower_cased)
    else:  # so that a small input needs no JVM
        for side in SIDES:
            _save_vocabulary(folder, tokenised, lower_cased, side)
    spark.aside(_save_common_tokens, size, folder, tokenised)
    save_arrays(folder / "excluded", ids=np.array(excluded, np.uint64))
    bounds = _shard_bounds(pieces_of(tokenised), shard_pairs)
    shards = spark.map(_write_shard, range(len(bounds) - 1), folder, tokenised, bounds, reason)
    left_out: Counter[str] = sum((shard.pop("left_out") for shard in shards), Counter())
    return {
        "read": rows,
        "pairs": rows - left_out.total(),
        "left_out": dict(sorted(left_out.items())),
        "shards": [shard for shard in shards if shard["pairs"]],
    }


def describe(left_out: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {reason}" for reason, count in left_out.items())
