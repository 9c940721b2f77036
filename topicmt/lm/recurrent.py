"""Scoring with a recurrent language model: an LSTM with an adaptive softmax (Grave et al. 2017), in numpy.

Words are numbered by rank. The head predicts the commonest words and the bands of rarer ones.
"""

from pathlib import Path

import numpy as np

from topicmt.corpus.sentences import END, UNKNOWN, Sentences
from topicmt.native.grouping import group
from topicmt.native.jit import Array
from topicmt.store.arrays import load_array, load_arrays

BOUNDARY_RANK, RARE_RANK = 0, 1
_ROWS_AT_ONCE = 1024


def _log_softmax_at(logits: Array, rows: Array, columns: Array) -> Array:
    logits -= logits.max(axis=1, keepdims=True)
    chosen = logits[rows, columns]
    return chosen - np.log(np.exp(logits, out=logits).sum(axis=1))[rows]


def _sigmoid(values: Array) -> Array:
    return 0.5 + 0.5 * np.tanh(0.5 * values)


class RecurrentModel:
    def __init__(self, folder: Path) -> None:
        self._ranks, self._rare_shares, self._bands = load_arrays(folder, ("ranks", "rare_shares", "bands"))
        self._embeddings, self._gates, self._bias = load_arrays(folder, ("embeddings", "gates", "gate_bias"))
        self._head, self._head_bias = load_arrays(folder, ("head", "head_bias"))
        self._tails = [
            (load_array(folder, f"projection_{band}"), load_array(folder, f"tail_{band}"))
            for band in range(len(self._bands))
        ]

    def _step(self, ranks: Array, hidden: Array, cells: Array) -> tuple[Array, Array]:
        gates = np.hstack([self._embeddings[ranks], hidden]) @ self._gates.T + self._bias
        entry, keep, new, show = np.split(gates, 4, axis=1)
        cells = _sigmoid(keep) * cells + _sigmoid(entry) * np.tanh(new)
        return _sigmoid(show) * np.tanh(cells), cells

    def _read(self, ranks: Array, offsets: Array) -> tuple[Array, Array]:
        """The hidden layer after each distinct prefix, and the prefix that stands before each token."""
        lengths, prefixes, layers = np.diff(offsets), np.empty(len(ranks), np.int64), []
        hidden = cells = np.zeros((1, self._head.shape[1]), np.float32)
        rows, parents = np.arange(len(lengths)), np.zeros(len(lengths), np.int64)
        last, count = np.full(len(lengths), BOUNDARY_RANK), 0
        for place in range(lengths.max()):
            same = group(parents, last)
            distinct = parents[same.first_row]
            hidden, cells = self._step(last[same.first_row], hidden[distinct], cells[distinct])
            prefixes[offsets[rows] + place], count = count + same.of_row, count + len(hidden)
            layers.append(hidden)
            goes_on = lengths[rows] > place + 1
            rows, parents = rows[goes_on], same.of_row[goes_on]
            last = ranks[offsets[rows] + place]
        return np.concatenate(layers), prefixes

    def _predict(self, hidden: Array, prefixes: Array, ranks: Array) -> Array:
        bands = np.searchsorted(self._bands, ranks, "right") - 1
        in_head = np.where(bands < 0, ranks, self._bands[0] + bands)
        scores = _log_softmax_at(hidden @ self._head.T + self._head_bias, prefixes, in_head)
        for band, (projection, tail) in enumerate(self._tails):
            own = np.flatnonzero(bands == band)
            needed, rows = np.unique(prefixes[own], return_inverse=True)
            logits = hidden[needed] @ projection.T @ tail.T
            scores[own] += _log_softmax_at(logits, rows, ranks[own] - self._bands[band])
        return scores

    def score_words(self, text: Sentences) -> Array:
        """The log probability of each word and each sentence's end. Shared prefixes are read once."""
        words = np.insert(np.where(text.words < len(self._ranks), text.words, UNKNOWN), text.offsets[1:], END)
        ranks, scores = self._ranks[words], self._rare_shares[words].astype(np.float64)
        hidden, prefixes = self._read(ranks, text.offsets + np.arange(len(text.offsets)))
        for first in range(0, len(hidden), _ROWS_AT_ONCE):
            own = np.flatnonzero(prefixes // _ROWS_AT_ONCE == first // _ROWS_AT_ONCE)
            scores[own] += self._predict(
                hidden[first : first + _ROWS_AT_ONCE], prefixes[own] - first, ranks[own]
            )
        return scores
