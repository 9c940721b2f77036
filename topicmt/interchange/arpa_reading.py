"""An ARPA file as one of our language models."""

import math
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from topicmt.corpus.sentences import END, START, UNKNOWN
from topicmt.errors import InputError
from topicmt.interchange.fields import Block, WordNumbers, lengths_of, read_blocks, words_of
from topicmt.lm.counting import keys_of
from topicmt.lm.kneser_ney import BACKOFF, PROBABILITY, table_section
from topicmt.lm.model import DEAD_END, MAX_ORDER, UNIGRAM
from topicmt.native.grouping import group, records
from topicmt.native.jit import Array

_LN10 = math.log(10)
_MISSING_UNKNOWN = -100 * _LN10  # what KenLM gives <unk> where the file has none


class Ngrams(NamedTuple):
    """Those of one order."""

    words: Array  # [n-gram, word], latest first
    probabilities: Array
    backoffs: Array


def _parse(block: Block, order: int, numbers: WordNumbers) -> Ngrams:
    fields = words_of(block.lines)
    lengths, starts, texts = lengths_of(fields), fields.offsets.to_numpy()[:-1], fields.values
    block.require((lengths == order + 1) | (lengths == order + 2), f"not a line of a {order}-gram")
    words = numbers.of_words(texts.take((starts[:, None] + np.arange(order, 0, -1)).ravel()), reserving=True)
    has_backoff = lengths == order + 2
    backoffs = block.floats(texts.take(np.where(has_backoff, starts + order + 1, starts)))[:, 0]
    scores = block.floats(texts.take(starts))[:, 0], np.where(has_backoff, backoffs, 0)
    return Ngrams(
        words.reshape(-1, order), *((each.clip(-100) * _LN10).astype(np.float32) for each in scores)
    )


def read_arpa(path: Path, numbers: WordNumbers) -> list[Ngrams]:
    declared: dict[int, int] = {}
    parts: dict[int, list[Ngrams]] = {}
    order, ended = 0, False
    for block in read_blocks(path):
        headings = np.flatnonzero(pc.starts_with(block.lines, "\\").to_numpy(zero_copy_only=False)).tolist()
        for start, end in zip([-1, *headings], [*headings, len(block.numbers)], strict=True):
            heading, body = block.lines[start].as_py() if start >= 0 else "", block[start + 1 : end]
            if match := re.fullmatch(r"\\(\d+)-grams:", heading):
                order = int(match[1])
            ended = ended or heading == "\\end\\"
            if order == 0:
                counts = re.findall(
                    r"^ngram\s+(\d+)\s*=\s*(\d+)$", "\n".join(body.lines.to_pylist()), re.MULTILINE
                )
                declared |= {int(length): int(count) for length, count in counts if int(count)}
                if not declared or max(declared) > MAX_ORDER:
                    if len(body.numbers) > 1000 or declared:
                        raise InputError(f"{path} is not an ARPA text file of order {MAX_ORDER} or less.")
            elif len(body.numbers) and not ended:
                parts.setdefault(order, []).append(_parse(body, order, numbers))
    found = {order: sum(len(part.words) for part in of_order) for order, of_order in parts.items()}
    if not ended or found != declared or list(found) != list(range(1, len(found) + 1)) or not found:
        raise InputError(
            f"{path} is truncated or is not ARPA: it declares n-grams {declared} and has {found}."
        )
    return [Ngrams(*map(np.concatenate, zip(*parts.pop(order), strict=True))) for order in found]


def _keys(words: Array) -> Array:
    return keys_of(np.ascontiguousarray(words), np.arange(len(words)), 0, words.shape[1])


def _with_rows_for(ngrams: Ngrams, needed: Array) -> tuple[Ngrams, Array]:
    """Add those of `needed` that pruning took out, without a probability. Also gives their rows."""
    everything = np.concatenate([ngrams.words, needed])
    distinct = group(_keys(everything))
    rows, known = distinct.first_row, len(ngrams.words)
    probabilities = np.append(ngrams.probabilities, np.float32("nan"))
    backoffs = np.append(ngrams.backoffs, np.float32(0))
    own = np.minimum(rows, known)
    return Ngrams(everything[rows], probabilities[own], backoffs[own]), distinct.of_row[known:]


def as_model(orders: list[Ngrams], new_ids: Array, vocabulary_size: int, path: Path) -> dict[str, Array]:
    """The arrays of the model. A lookup needs every suffix of an n-gram, and a state every context."""
    orders = [each._replace(words=new_ids[each.words]) for each in orders]
    if not np.isin([START, END], orders[0].words).all():
        raise InputError(f"{path} has no <s> or no </s>.")
    orders[-1] = orders[-1]._replace(backoffs=np.zeros_like(orders[-1].backoffs))
    orders[-1], _ = _with_rows_for(orders[-1], orders[-1].words[:0])  # drops repeated lines
    live = {len(orders) - 1: np.zeros(len(orders[-1].words), bool)}
    suffixes, contexts = {}, {}
    for at in range(len(orders) - 1, 0, -1):
        words = orders[at].words
        orders[at - 1], rows = _with_rows_for(orders[at - 1], np.concatenate([words[:, :-1], words[:, 1:]]))
        suffixes[at], contexts[at] = np.split(rows, 2)
        live[at - 1] = orders[at - 1].backoffs != 0
        live[at - 1][contexts[at]] = live[at - 1][suffixes[at][live[at]]] = True

    words, probabilities = orders[0].words[:, 0], orders[0].probabilities
    unknown = np.nan_to_num(np.append(probabilities[words == UNKNOWN], np.nan)[0], nan=_MISSING_UNKNOWN)
    probabilities[np.isnan(probabilities)] = unknown
    unigrams = records(UNIGRAM, probability=np.full(vocabulary_size, unknown), backoff=float(DEAD_END))
    unigrams["probability"][words] = probabilities
    unigrams["backoff"][words[live[0]]] = orders[0].backoffs[live[0]]
    entries, backoffs = [np.empty(0, PROBABILITY)], [np.empty(0, BACKOFF)]
    for at in range(1, len(orders)):
        ngrams, lower, keys = orders[at], orders[at - 1], _keys(orders[at].words)
        missing = np.flatnonzero(np.isnan(ngrams.probabilities))
        ngrams.probabilities[missing] = (
            lower.backoffs[contexts[at][missing]] + lower.probabilities[suffixes[at][missing]]
        )
        entries.append(
            records(PROBABILITY, key=keys, value=ngrams.probabilities, first_word=ngrams.words[:, -1])
        )
        backoffs.append(records(BACKOFF, key=keys[live[at]], value=ngrams.backoffs[live[at]]))
    section = table_section(np.concatenate(entries), np.concatenate(backoffs), 1)
    return section | {"bounds": np.array([0, len(section["slots"])]), "unigrams": unigrams}
