"""Stage 1c: monolingual target text, tokenised, and then numbered as the corpus's target side is."""

from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from topicmt.corpus.encoding import (
    LocalText,
    encode_globally,
    encode_locally,
    ids_in,
    merge_vocabularies,
    true_case_ids,
)
from topicmt.corpus.files import CorpusFile
from topicmt.corpus.formats.rows import Reading
from topicmt.corpus.sentences import FIRST_WORD, UNKNOWN, concatenated
from topicmt.corpus.tables import read_table, write_table
from topicmt.corpus.target_files import document_name, read_mono
from topicmt.corpus.vocabulary import Vocabulary
from topicmt.errors import InputError
from topicmt.fingerprint import text_key
from topicmt.native.jit import Array
from topicmt.pipeline.ingest import Corpus, shard_count
from topicmt.pipeline.pieces import cut, save_pieces
from topicmt.pipeline.spark import Spark
from topicmt.pipeline.stages import Stage, part_of
from topicmt.pipeline.unseen import Unseen, sentence_keys, sentences_in
from topicmt.store.arrays import load_array, load_arrays, save_arrays
from topicmt.store.locations import remove
from topicmt.text.sharing import A_NAME, kind_of
from topicmt.text.tokenising import Splitting, splitter

_RAW = pa.schema([("text", pa.large_string()), ("document", pa.uint64())])
_PIECE_CHARACTERS, _SHARD_WORDS, _MOST_TASKS = 2_000_000, 2_000_000, 100


def _read(reading: Reading, files: list[CorpusFile]) -> Iterator[list[tuple[str, int]]]:
    """Pieces of texts with their documents' keys. A text may be a whole document, so characters count."""
    piece, size = [], 0
    for file in files:
        name = document_name(file.paths[0])
        for row in read_mono(file, reading):
            piece.append((row.source, text_key(row.doc_id or name)))
            size += len(row.source)
            if size >= _PIECE_CHARACTERS:
                yield piece
                piece, size = [], 0
    if piece:
        yield piece


def _save_raw(piece: Path, rows: list[tuple[str, int]]) -> None:
    write_table(piece, pa.table(list(zip(*rows, strict=True)), schema=_RAW), _RAW)


def _tokenise(
    folder: Path, language: str, splitting: Splitting, unseen: Unseen, piece: str
) -> tuple[Counter[str], set[int]]:
    split, table = splitter(language, False, splitting), read_table(folder / "raw" / piece)
    keys, found = {*unseen.documents, *unseen.sentences}, set[int]()
    sentences, documents, left_out = [], [], 0
    for text, document in zip(*(column.to_pylist() for column in table.columns), strict=True):
        for sentence in sentences_in(split, text):
            if own := keys & {document, *sentence_keys(sentence)}:
                found |= own
                left_out += 1
            else:
                sentences.append(sentence)
                documents.append(document)
    encode_locally(sentences).save(folder / piece)
    save_arrays(folder / piece / "documents", keys=np.array(documents, np.uint64))
    return Counter(words=sum(map(len, sentences)), left_out=left_out), found


def tokenise_mono(
    spark: Spark,
    folder: Path,
    files: list[CorpusFile],
    checksums: Any,
    reading: Reading,
    splitting: Splitting,
    unseen: Unseen,
) -> dict[str, Any]:
    batches = cut(files, 1 + len(files) // _MOST_TASKS)
    pieces = save_pieces(spark, folder / "raw", batches, partial(_read, reading), _save_raw)
    results = spark.map(_tokenise, pieces, folder, reading.target, splitting, unseen)
    counts, found = [each for each, _ in results], sorted({key for _, keys in results for key in keys})
    remove(folder / "raw")
    totals = sum(counts, Counter())
    if not totals["words"]:
        cause = "only text of the dev or test set" if totals["left_out"] else "no text"
        raise InputError(f"--mono has {cause}: {files[0].paths[0]}.")
    filled = [piece for piece, each in zip(pieces, counts, strict=True) if each["words"]]
    return {"pieces": filled, "words": totals["words"], "left_out": totals["left_out"], "found": found}


def _count_shared(corpus: Corpus, shard: int) -> tuple[Array, Array]:
    """How often each target word was written, and how often a common token took its place."""
    written, shared = corpus.text(shard, "target_written"), corpus.text(shard, "shared_target")
    places, size = written.offsets[shared.sentence_of_word()] + shared.words, len(corpus.vocabulary("target"))
    return np.bincount(written.words, minlength=size), np.bincount(written.words[places], minlength=size)


def _number_words(folder: Path, corpus: Corpus, tokenised: Stage, shares: bool, lower_cased: bool) -> None:
    """With no source to compare, a word is shared if it mostly was in the corpus, or else by its kind."""
    target = corpus.vocabulary("target")
    pieces = (
        Vocabulary.load(tokenised.folder / piece / "vocabulary") for piece in tokenised.summary["pieces"]
    )
    written = merge_vocabularies(chain([target], pieces))
    written.save(folder / "written")
    words = written.words()[FIRST_WORD:]
    uses, shared = (
        each[ids_in(target, words)] for each in load_arrays(folder / "shared", ("uses", "shared"))
    )
    forms = [word.lower() for word in words] if lower_cased else list(words)
    for at in np.flatnonzero((2 * shared > uses) | (uses == 0)).tolist() if shares else ():
        if (kind := kind_of(words[at])) and (kind != A_NAME or uses[at]):
            forms[at] = kind
    ids = ids_in(target, forms)
    extra = Vocabulary.of(sorted({form for form, found in zip(forms, ids, strict=True) if found == UNKNOWN}))
    ids = np.where(ids == UNKNOWN, len(target) + ids_in(extra, forms) - FIRST_WORD, ids)
    extra.counts[FIRST_WORD:] = np.bincount(ids, written.counts[FIRST_WORD:], len(target))[len(target) :]
    extra.save(folder / "mono_vocabulary")
    save_arrays(folder / "ids", first=true_case_ids(written), trained=np.r_[:FIRST_WORD, ids])


def _write_shard(folder: Path, tokenised: Stage, shards: int, shard: int) -> None:
    names = np.array_split(tokenised.summary["pieces"], shards)[shard]
    pieces, written = [tokenised.folder / str(name) for name in names], Vocabulary.load(folder / "written")
    first, trained = load_arrays(folder / "ids", ("first", "trained"))
    text = concatenated([encode_globally(LocalText.load(piece), written, first) for piece in pieces])
    documents = np.concatenate([load_array(piece / "documents", "keys") for piece in pieces])
    save_arrays(part_of(folder, "text", shard), **text.mapped(trained)._asdict(), documents=documents)


def ingest_mono(
    spark: Spark, folder: Path, corpus: Corpus, tokenised: Stage, shares: bool, lower_cased: bool
) -> dict[str, Any]:
    uses, shared = spark.sum(_count_shared, corpus.shards, corpus)
    save_arrays(folder / "shared", uses=uses, shared=shared)
    shards = min(shard_count(tokenised.summary["words"], _SHARD_WORDS), len(tokenised.summary["pieces"]))
    spark.aside(_number_words, shards + len(corpus.shards), folder, corpus, tokenised, shares, lower_cased)
    spark.map(_write_shard, range(shards), folder, tokenised, shards)
    return {"shards": shards} | {name: tokenised.summary[name] for name in ("words", "left_out", "found")}
