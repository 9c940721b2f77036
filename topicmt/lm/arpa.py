"""Writing a language model as an ARPA file."""

import math
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from topicmt.corpus.sentences import END, FIRST_WORD, START, UNKNOWN
from topicmt.lm.model import DEAD_END, MAX_ORDER, LanguageModel, load_language_model
from topicmt.native.grouping import offsets_of
from topicmt.native.hashing import EMPTY_SEQUENCE, FREE, PREFETCH_DISTANCE, find, first_slot, shorten_key
from topicmt.native.intrinsics import prefetch
from topicmt.native.jit import Array, inline, int64, kernel
from topicmt.store.arrays import load_array
from topicmt.store.attempts import output_file

MARKERS = {UNKNOWN: "<unk>", START: "<s>", END: "</s>"}
_LOOKS_LIKE_MARKER = re.compile(r"(<|&(amp;)*lt;)(unk|/?s)(>|&(amp;)*gt;)")
_LOG10 = 1 / math.log(10)
_TAB, _SPACE, _LINE_FEED, _MINUS, _POINT, _ZERO = b"\t \n-.0"
_DECIMALS = 6
_BATCH_BYTES = 1 << 24
_STEP_AHEAD = 4
_THREADS = 2  # more would only wait for the disk

# An n-gram is its first word and its suffix: a slot, or the complement of a word id.
_LINK = np.dtype([("suffix", "i8"), ("first_word", "i4")])


class _Spellings(NamedTuple):
    text: Array
    offsets: Array


def escape_markers(word: str) -> str:
    """A word of the text that ARPA readers would take for a marker, written so that they do not."""
    if not _LOOKS_LIKE_MARKER.fullmatch(word):
        return word
    return word.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


@kernel
def _link_suffixes(model: LanguageModel, links: Array, first: int, end: int) -> None:
    slots = model.ngrams.slots
    for slot in range(first, end):
        ahead = min(slot + PREFETCH_DISTANCE, len(slots) - 1)
        prefetch(slots, first_slot(model.ngrams, shorten_key(slots[ahead].key, links[ahead].first_word)))
        if slots[slot].key != FREE:
            suffix = shorten_key(slots[slot].key, links[slot].first_word)
            as_word = shorten_key(suffix, 0) - EMPTY_SEQUENCE
            is_word = as_word < np.uint64(len(model.unigrams))
            links[slot].suffix = ~int64(as_word) if is_word else find(model.ngrams, suffix)


@inline
def _prefetch_suffix(links: Array, slot: int, depth: int) -> None:
    """Each link down a chain is fetched a little later than the one that leads to it."""
    for _ in range(depth):
        slot = links[slot].suffix if slot >= 0 else slot
    prefetch(links, slot)


@kernel
def _find_orders(slots: Array, links: Array, orders: Array, first: int, end: int) -> None:
    for row in range(first, end):
        for depth in range(1, MAX_ORDER - 1):
            _prefetch_suffix(links, min(row + _STEP_AHEAD * (MAX_ORDER - 1 - depth), end - 1), depth)
        link, order = row, 1
        while link >= 0 and slots[row].key != FREE:
            link, order = links[link].suffix, order + 1
        orders[row] = order


@inline
def _put(out: Array, at: int, byte: int) -> int:
    out[at] = byte
    return at + 1


@inline
def _put_log10(out: Array, at: int, natural_log: float) -> int:
    if natural_log < 0:
        at = _put(out, at, _MINUS)
    scaled = int(min(abs(natural_log) * _LOG10, 99) * 10**_DECIMALS + 0.5)
    end = at + _DECIMALS + (3 if scaled >= 10 ** (_DECIMALS + 1) else 2)
    for place in range(end - 1, at - 1, -1):
        if place == end - _DECIMALS - 1:
            out[place] = _POINT
        else:
            out[place] = _ZERO + scaled % 10
            scaled //= 10
    return end


@inline
def _put_word(out: Array, at: int, spellings: _Spellings, word: int) -> int:
    for position in range(spellings.offsets[word], spellings.offsets[word + 1]):
        at = _put(out, at, spellings.text[position])
    return at


@kernel
def _format_ngrams(slots: Array, links: Array, spellings: _Spellings, out: Array, chosen: Array) -> int:
    at = 0
    for row in range(len(chosen)):
        for depth in range(1, MAX_ORDER - 1):
            _prefetch_suffix(
                links, chosen[min(row + _STEP_AHEAD * (MAX_ORDER - 1 - depth), len(chosen) - 1)], depth
            )
        entry, link = slots[chosen[row]], chosen[row]
        at = _put(out, _put_log10(out, at, entry.probability), _TAB)
        while link >= 0:
            at = _put(out, _put_word(out, at, spellings, links[link].first_word), _SPACE)
            link = links[link].suffix
        at = _put_word(out, at, spellings, ~link)
        if entry.backoff != DEAD_END:
            at = _put_log10(out, _put(out, at, _TAB), entry.backoff)
        at = _put(out, at, _LINE_FEED)
    return at


def _unigram_lines(unigrams: Array, words: Sequence[str]) -> list[str]:
    lines = []
    unknown = unigrams["probability"][UNKNOWN]
    for word_id, (word, (probability, backoff)) in enumerate(zip(words, unigrams.tolist(), strict=True)):
        if word_id >= FIRST_WORD and probability == unknown and backoff == DEAD_END:
            continue  # in the vocabulary, but not in this model's text
        shown = -99 if word_id == START else probability * _LOG10
        lines.append(
            f"{shown:.6f}\t{word}" + ("\n" if backoff == DEAD_END else f"\t{backoff * _LOG10:.6f}\n")
        )
    return lines


def write_arpa(folder: Path, words: Sequence[str], path: Path) -> list[int]:
    """Write the model stored in `folder`, with `words`, escaped, by id. Returns the n-grams of each order."""
    model = load_language_model(folder)
    words = [MARKERS.get(word_id, word) for word_id, word in enumerate(words)]
    encoded = [word.encode() for word in words]
    spellings = _Spellings(np.frombuffer(b"".join(encoded), np.uint8), offsets_of(list(map(len, encoded))))
    links = np.zeros(len(model.ngrams.slots), _LINK)
    links["first_word"][model.ngrams.slots["key"] != FREE] = load_array(folder, "first_words")
    orders, cuts = np.empty(len(links), np.int8), np.linspace(0, len(links), _THREADS + 1).astype(np.int64)
    for step in (
        partial(_link_suffixes, model, links),
        partial(_find_orders, model.ngrams.slots, links, orders),
    ):
        with ThreadPoolExecutor(_THREADS) as threads:
            list(threads.map(step, cuts[:-1], cuts[1:]))
    unigram_lines = _unigram_lines(model.unigrams, words)
    sizes = [
        len(unigram_lines),
        *(int(np.count_nonzero(orders == order)) for order in range(2, max(orders.max(), 2) + 1)),
    ]
    longest_line = 32 + len(sizes) * (1 + max(map(len, encoded)))
    batch = max(1, 8 * _BATCH_BYTES // longest_line)

    def formatted(chosen: Array, start: int) -> memoryview:
        out = np.empty(batch * longest_line, np.uint8)  # only the pages written to take memory
        return out.data[
            : _format_ngrams(model.ngrams.slots, links, spellings, out, chosen[start : start + batch])
        ]

    with output_file(path) as file, ThreadPoolExecutor(_THREADS) as threads:
        header = "".join(f"ngram {order}={size}\n" for order, size in enumerate(sizes, 1))
        file.write(f"\\data\\\n{header}\n\\1-grams:\n{''.join(unigram_lines)}".encode())
        for order in range(2, len(sizes) + 1):
            file.write(f"\n\\{order}-grams:\n".encode())
            chosen = np.flatnonzero(orders == order)
            file.writelines(threads.map(partial(formatted, chosen), range(0, len(chosen), batch)))
        file.write(b"\n\\end\\\n")
    return sizes
