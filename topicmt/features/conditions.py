"""What the context-dependent models predict, and from what (Huang et al., section 4.3).

An event has an outcome, a source position, and perhaps the target word before it. A *component* is a set of
conditions, as a bit for each. f is a source word and c its class; e is a target word and ce its class.
"""

from itertools import product

import numpy as np

from topicmt.corpus.sentences import END, START, Sentences, words_in
from topicmt.native.hashing import EMPTY_SEQUENCE, extend_key
from topicmt.native.intrinsics import trailing_zeros
from topicmt.native.jit import Array, Key, inline, int64, kernel

_AROUND = ("f-2", "f-1", "f0", "f+1", "f+2", "c-2", "c-1", "c0", "c+1", "c+2", "words_before", "words_after")
_HISTORY = ("e-1", "ce-1", "f(e-1)", "jump")
CONDITIONS = (*_AROUND, *_HISTORY)
OWN_WORD, _AROUND_COUNT, _HISTORY_COUNT = _AROUND.index("f0"), len(_AROUND), len(_HISTORY)
NO_HISTORY = (-1, -1, -1, -1)
NUMBER_BITS = np.uint64(4)  # a context's key ends in its component's number
_DISTANCES = (1, 2, 3, 5, 8, 12, 18)
DISTANCE_KINDS = len(_DISTANCES) + 1

_FIRST_JUMPS = (-10, -6, -3, -2, -1, 1, 2, 3, 4, 7, 11)  # of each kind after the first
JUMP_KINDS, _FURTHEST = len(_FIRST_JUMPS) + 1, 11
_KIND_OF_JUMP = np.searchsorted(_FIRST_JUMPS, np.arange(-_FURTHEST, _FURTHEST + 1), "right")
NEXT_WORD_JUMP = int(_KIND_OF_JUMP[_FURTHEST + 1])


def _component(names: str) -> int:
    return sum(1 << CONDITIONS.index(name) for name in names.split())


def _ways(essential: list[tuple[str, ...]], base: str, additional: str) -> list[int]:
    """Every way to back the essential conditions off, and each additional one on top of `base`."""
    names = ["", *map(" ".join, product(*essential)), *(f"{base} {each}" for each in additional.split())]
    return list(dict.fromkeys(map(_component, names)))


_JUMP_WAYS = _ways(
    [("f0", "c0", ""), ("f-1", "c-1", ""), ("f+1", "c+1", "")],
    "c0 c+1",
    "c-2 c+2 f+2 words_before words_after",
) + list(
    map(_component, ("words_after", "f+1 words_after", "f0 words_after", "words_before", "c0 words_before"))
)
# The first of each has no condition.
CANDIDATES = {
    "lexical": _ways([("f0", "c0"), ("f-1", "c-1", ""), ("f+1", "c+1", "")], "f-1 f0 f+1", "f-2 f+2 c-2 c+2"),
    "bigram": _ways([("e-1", "ce-1", ""), ("f0", "c0"), ("f(e-1)", "jump", "")], "e-1 f0", "f-1 f+1 c-1 c+1")
    + list(map(_component, ("f0 f+1", "f-1 f0", "e-1 f(e-1)"))),
    "jump_from": _JUMP_WAYS,
    "jump_to": _JUMP_WAYS,
}
# Equation 2's ordered back-off.
FIXED_ORDER = {
    model: list(map(_component, ("", "f0", *longer)))
    for model, longer in {
        "lexical": ("f0 f+1", "f-1 f0 f+1"),
        "bigram": ("e-1 f0", "e-1 f0 f(e-1)"),
        "jump_from": ("f0 f+1", "f-1 f0 f+1"),
        "jump_to": ("f-1 f0", "f-1 f0 f+1"),
    }.items()
}


def names_of(component: int) -> list[str]:
    return [name for bit, name in enumerate(CONDITIONS) if component >> bit & 1]


@kernel
def _fill_windows(source: Sentences, out: Array) -> None:
    reach, row = out.shape[1] // 2, 0
    for sentence in range(len(source.offsets) - 1):
        words = words_in(source, sentence)
        for own in range(-1, len(words)):
            for at in range(own - reach, own + reach + 1):
                out[row, at - own + reach] = START if at < 0 else END if at >= len(words) else words[at]
            row += 1


def windows(source: Sentences, reach: int) -> Array:
    """The words around each position: a row for each sentence's start, and then one for each of its words."""
    out = np.empty((len(source.words) + len(source.offsets) - 1, 2 * reach + 1), np.int32)
    _fill_windows(source, out)
    return out


def distances(source: Sentences) -> Array:
    """For each position, roughly how many words lie before it and after it."""
    lengths = source.lengths() + 1
    ends, rows = lengths.cumsum(), np.arange(lengths.sum())
    counts = np.column_stack([rows - np.repeat(ends - lengths, lengths), np.repeat(ends - 1, lengths) - rows])
    return np.searchsorted(_DISTANCES, counts, "right")


def surroundings(source: Sentences, classes: Array) -> Array:
    """The source conditions of each position."""
    words = windows(source, OWN_WORD)
    return np.hstack([words, classes[words], distances(source)], dtype=np.int32)


def jump_kinds(jumps: Array) -> Array:
    return _KIND_OF_JUMP[jumps.clip(-_FURTHEST, _FURTHEST) + _FURTHEST]


@inline
def jump_kind(jump: int) -> int:
    return _KIND_OF_JUMP[min(max(jump, -_FURTHEST), _FURTHEST) + _FURTHEST]


@inline
def as_translation(word: int) -> int:
    """A source word's outcome is the sum of this over the words that it is linked to."""
    return int64(extend_key(EMPTY_SEQUENCE, word) >> np.uint64(40))


@inline
def context_key(component: int, number: int, around: Array, history: tuple[int, ...]) -> Key:
    key, bits = extend_key(EMPTY_SEQUENCE, component << 32), component & ((1 << _AROUND_COUNT) - 1)
    while bits:
        key, bits = extend_key(key, around[trailing_zeros(bits)]), bits & (bits - 1)
    for at in range(_HISTORY_COUNT):
        if component >> (_AROUND_COUNT + at) & 1:
            key = extend_key(key, history[at])
    return key >> NUMBER_BITS << NUMBER_BITS | np.uint64(number)
