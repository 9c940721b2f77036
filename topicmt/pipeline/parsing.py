"""Stage 1d: a dependency parse of each target sentence, by spaCy or from the user's CoNLL-U."""

import logging
from collections.abc import Iterator
from functools import cache, partial
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from topicmt.corpus.conllu import Parse, fitted, letters_of, read_parses
from topicmt.corpus.sentences import Sentences
from topicmt.errors import InputError, SetupError
from topicmt.fingerprint import text_key
from topicmt.native.grouping import offsets_of, records
from topicmt.native.jit import Array
from topicmt.pipeline.ingest import Corpus
from topicmt.pipeline.pieces import cut, save_pieces
from topicmt.pipeline.spark import Spark
from topicmt.pipeline.stages import Stage, part_of
from topicmt.rules.trees import LABEL_OF_TAG, NO_HEAD, OTHER, nodes_of
from topicmt.store.arrays import load_array, load_arrays, save_arrays
from topicmt.store.locations import remove

log = logging.getLogger(__name__)
_UNUSED_COMPONENTS = ["ner", "lemmatizer", "senter"]
_SENTENCES_AT_ONCE, _SENTENCES_PER_PIECE = 128, 100_000
_WORD = np.dtype([("letters", "i4"), ("head", "i4"), ("label", "i1")])
Tree = tuple[list[int], list[int]]  # heads and labels


@cache
def load_parser(name: str, language: str) -> Any:
    if not find_spec("spacy"):
        raise SetupError("Parsing needs an extra. Run: pip install '.[syntax]'. Or give syntax.parses.")
    import spacy

    try:
        parser = spacy.load(name, exclude=_UNUSED_COMPONENTS)
    except OSError:
        raise SetupError(f"spaCy has no pipeline {name}. Run: python -m spacy download {name}") from None
    if parser.lang != language or not parser.has_pipe("parser"):
        raise InputError(f"{name} does not parse {language}. Set syntax.parser, or give syntax.parses.")
    return parser


def _sentences(corpus: Corpus, shard: int) -> Iterator[list[str]]:
    text, words = corpus.text(shard, "target_written"), corpus.vocabulary("target").words()
    return ([words[word] for word in text.words[start:end].tolist()] for start, end in pairwise(text.offsets))


def _save(folder: Path, shard: int, trees: list[Tree]) -> None:
    heads, labels = (np.concatenate(column) for column in zip(*trees, strict=True))
    offsets = offsets_of([len(each) for each, _ in trees])
    save_arrays(part_of(folder, "trees", shard), nodes=nodes_of(Sentences(heads, offsets), labels))


def _parse(folder: Path, corpus: Corpus, name: str, language: str, shard: int) -> None:
    parser, trees = load_parser(name, language), []
    from spacy.tokens import Doc

    sentences = (Doc(parser.vocab, words) for words in _sentences(corpus, shard))
    for parsed in parser.pipe(sentences, batch_size=_SENTENCES_AT_ONCE):
        heads = [NO_HEAD if token.head.i == token.i else token.head.i for token in parsed]
        trees.append((heads, [LABEL_OF_TAG.get(token.pos_, OTHER) for token in parsed]))
    _save(folder, shard, trees)


def parse(spark: Spark, folder: Path, corpus: Corpus, name: str, language: str) -> dict[str, Any]:
    spark.map(_parse, corpus.shards, folder, corpus, name, language)
    return {}


def _read(encoding: str | None, path: Path) -> Iterator[list[Parse]]:
    return cut(read_parses(path, encoding), _SENTENCES_PER_PIECE)


def _save_given(piece: Path, parses: list[Parse]) -> None:
    letters = [list(map(letters_of, each.forms)) for each in parses]
    words = records(
        _WORD,
        letters=np.array([len(word) for each in letters for word in each]),
        head=np.array([head for each in parses for head in each.heads]),
        label=np.array([LABEL_OF_TAG.get(tag, OTHER) for each in parses for tag in each.tags]),
    )
    keys = np.array([text_key("".join(each)) for each in letters], np.uint64)
    save_arrays(piece, keys=keys, words=words, offsets=offsets_of(list(map(len, letters))))


def _join(folder: Path, corpus: Corpus, pieces: list[Path], shard: int) -> int:
    """Returns how many sentences have no parse."""
    sentences = [list(map(letters_of, tokens)) for tokens in _sentences(corpus, shard)]
    keys, trees = [text_key("".join(tokens)) for tokens in sentences], []
    given: dict[int, Array] = {}
    for piece in pieces:
        own = load_array(piece, "keys")
        if rows := np.flatnonzero(np.isin(own, np.array(keys, np.uint64))).tolist():
            words, offsets = load_arrays(piece, ("words", "offsets"))
            given |= {int(own[row]): words[offsets[row] : offsets[row + 1]].copy() for row in rows}
    for key, tokens in zip(keys, sentences, strict=True):
        if key in given:
            heads, chosen = fitted(
                given[key]["letters"].tolist(), given[key]["head"].tolist(), list(map(len, tokens))
            )
            trees.append((heads, given[key]["label"][chosen].tolist()))
        else:
            trees.append((list(range(len(tokens))), [OTHER] * len(tokens)))
    _save(folder, shard, trees)
    return sum(key not in given for key in keys)


def join_parses(
    spark: Spark, folder: Path, corpus: Corpus, files: list[Path], checksums: Any, encoding: str | None
) -> dict[str, Any]:
    """By their text."""
    names = save_pieces(spark, folder / "given", files, partial(_read, encoding), _save_given)
    missing = sum(
        spark.map(_join, corpus.shards, folder, corpus, [folder / "given" / name for name in names])
    )
    pairs = corpus.stage.summary["pairs"]
    remove(folder / "given")
    problem = f"syntax.parses has no sentence with the text of {missing:,} of the {pairs:,} target sides."
    if 2 * missing > pairs:
        raise InputError(f"{problem} Parse each one whole, as a single sentence.")
    if missing:
        log.warning(f"{problem} They give no rules.")
    return {"missing": missing}


def nodes_in(parsed: Stage, shard: int) -> Array:
    return np.array(load_array(parsed.part("trees", shard), "nodes"))
