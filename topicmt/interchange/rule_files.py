"""A model's rules as Moses's text tables."""

import gzip
from collections.abc import Iterator
from io import BufferedIOBase
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from topicmt.corpus.sentences import Sentences, words_in
from topicmt.corpus.tables import list_column
from topicmt.features.options import (
    BACKWARD,
    TABLE_FEATURES_START,
    Options,
    links_with_gaps,
    new_options,
    target_side,
)
from topicmt.features.rule_scores import RULE_FEATURES, RULE_FEATURES_END
from topicmt.features.traits import GAP_FEATURES, add_gap_traits
from topicmt.native.grouping import group, offsets_of, ranges
from topicmt.native.jit import Array, kernel
from topicmt.rules.table import (
    FIRST_GAP,
    ORIENTATIONS,
    SECOND_GAP,
    SPACING_SHIFT,
    every_source,
    is_gap,
    links_in,
    read_run,
)
from topicmt.search.decoder import Scorers
from topicmt.store.arrays import load_arrays

PHRASE_FILES, CHART_FILES = ("phrase-table.gz", "reordering-table.gz"), ("rule-table.gz", "glue-grammar")
CHART_TABLE_FEATURES = (*RULE_FEATURES, *GAP_FEATURES, "inversion")
_GAP, _HEAD = "[X][X]", " [X]"
_GLUE_GRAMMAR = """\
<s> [X] ||| <s> [S] ||| 1 ||| ||| 0
[X][S] </s> [X] ||| [X][S] </s> [S] ||| 1 ||| 0-0 ||| 0
[X][S] [X][X] [X] ||| [X][S] [X][X] [S] ||| 2.718281828 ||| 0-0 1-1 ||| 0
"""


def write_rows(file: BufferedIOBase, separator: str, *columns: pa.Array) -> None:
    lines = pc.binary_join_element_wise(*(column.cast(pa.string()) for column in columns), separator)
    file.write("".join(line + "\n" for line in lines.to_pylist()).encode())


def _phrases(spellings: pa.Array, text: Array, starts: Array, lengths: Array) -> pa.Array:
    lengths = lengths.astype(np.int64)
    return pc.binary_join(
        list_column(spellings.take(text[ranges(starts, lengths)]), offsets_of(lengths)), " "
    )


def _probabilities(scores: Array) -> pa.Array:
    encoded = pa.array(np.exp(scores).ravel()).dictionary_encode()  # most values recur
    texts = encoded.dictionary.cast(pa.string()).take(encoded.indices)
    return pc.binary_join(list_column(texts, np.arange(len(scores) + 1) * scores.shape[1]), " ")


def _links(shapes: Array) -> pa.Array:
    masks = shapes & (1 << SPACING_SHIFT) - 1
    distinct = group(masks)
    texts = [" ".join(f"{i}-{j}" for i, j in links_in(mask)) for mask in masks[distinct.first_row].tolist()]
    return pa.array(texts, pa.string()).take(distinct.of_row)


@kernel
def _read_sources(text: Array, runs: Array, sources: Sentences, matches: Array) -> None:
    """The sources, end to end, stand in for a sentence, in which each gap is one word."""
    for row, match in enumerate(matches):
        symbols = words_in(sources, row)
        read_run(text, runs[row], symbols)
        before = is_gap(symbols[0])
        match.start, match.end = sources.offsets[row] + before, sources.offsets[row + 1] - is_gap(symbols[-1])
        for at, symbol in enumerate(symbols):
            match.gaps |= is_gap(symbol) << (at + 1 - before)


@kernel
def _link_gaps(options: Options, shapes: Array) -> None:
    for row in range(len(shapes)):
        option = options.records[row]
        shapes[row] = links_with_gaps(option, target_side(options.words, option))[0]


def _batches(
    scorers: Scorers, stored: Path, words: list[list[str]]
) -> Iterator[tuple[list[pa.Array], Array]]:
    """The rules' sources, targets and links, and their features."""
    text, places = load_arrays(stored, ("source_text", "source_places"))
    spellings = [
        pa.array([*each[:FIRST_GAP], _GAP, _GAP, *each[SECOND_GAP + 1 :]], pa.string()) for each in words
    ]
    for matches in every_source(scorers.table):
        own, places = places[: len(matches)], places[len(matches) :]
        sources = Sentences(np.empty(own["length"].sum(), np.int32), offsets_of(own["length"]))
        _read_sources(text, own["start"].copy(), sources, matches)
        columns = TABLE_FEATURES_START + len(CHART_TABLE_FEATURES)
        options = new_options(matches["rules"].sum(), columns, scorers.max_target_length)
        count = scorers.score_rules(sources.words, matches, options)
        rules, shapes = options.records[:count], np.empty(count, np.int64)
        add_gap_traits(RULE_FEATURES_END, options, np.arange(count))
        _link_gaps(options, shapes)
        rows = np.searchsorted(sources.offsets, rules["start"], "right") - 1
        sides = [
            _phrases(spellings[0], sources.words, sources.offsets[rows], own["length"][rows]),
            _phrases(spellings[1], options.words, rules["first_word"], rules["length"]),
        ]
        yield [*sides, _links(shapes)], options.features[:count]


def write_phrase_tables(scorers: Scorers, stored: Path, words: list[list[str]], folder: Path) -> None:
    """`words` are each side's, escaped."""
    with (
        gzip.open(folder / PHRASE_FILES[0], "wb", 1) as phrases,
        gzip.open(folder / PHRASE_FILES[1], "wb", 1) as orders,
    ):
        for (*sides, links), features in _batches(scorers, stored, words):
            scores = _probabilities(features[:, TABLE_FEATURES_START:RULE_FEATURES_END])
            orientations = _probabilities(features[:, BACKWARD : BACKWARD + 2 * ORIENTATIONS])
            write_rows(phrases, " ||| ", *sides, scores, links)
            write_rows(orders, " ||| ", *sides, orientations)


def write_chart_tables(scorers: Scorers, stored: Path, words: list[list[str]], folder: Path) -> None:
    (folder / CHART_FILES[1]).write_text(_GLUE_GRAMMAR)
    inversion = _probabilities(np.eye(len(CHART_TABLE_FEATURES))[-1:])
    with gzip.open(folder / CHART_FILES[0], "wb", 1) as file:
        both = pa.array([f"{_GAP} {_GAP}{_HEAD}"])
        write_rows(file, " ||| ", both, both, inversion, pa.array(["0-1 1-0"]))
        for (*sides, links), features in _batches(scorers, stored, words):
            headed = (pc.binary_join_element_wise(each.cast(pa.string()), _HEAD, "") for each in sides)
            write_rows(file, " ||| ", *headed, _probabilities(features[:, TABLE_FEATURES_START:]), links)
