"""The E-step over a shard. Both directions count only what they agree on (Liang, Taskar and Klein 2006)."""

import os
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from topicmt.align.cells import Cells, cells_of, collect_counts, spread_counts
from topicmt.align.hmm import START_CLASS, Jumps, Trellis, hmm_posteriors, model1_posteriors, new_trellis, row_width
from topicmt.align.links import LINK, Links
from topicmt.align.parameters import JUMP_CLASSES, Side, Totals, jumps_of
from topicmt.corpus.sentences import Sentences, length_of
from topicmt.native.jit import Array, inline, kernel, view

E = lambda name, default: float(os.environ.get(name, default))
_JUMP_SAMPLE_PAIRS = 8000  # of a shard: jumps have few parameters


class Aligner(NamedTuple):
    source: Side
    target: Side
    twins: Array
    uses_jumps: bool


class _Direction(NamedTuple):
    """A side as the states of its own model, and as the observations of the other's."""

    text: Sentences
    parameters: Side
    jumps: Jumps
    trellis: Trellis


class _Shard(NamedTuple):
    source: _Direction
    target: _Direction
    cells: Cells
    twins: Array
    uses_jumps: bool
    knobs: Array


@view
def _words(direction: _Direction, sentence: int) -> Array:
    return direction.text.words[direction.text.offsets[sentence] : direction.text.offsets[sentence + 1]]


@inline
def _infer(
    own: _Direction, other: _Direction, sentence: int, counts: Array, steps: tuple[int, int], shard: _Shard, count_jumps: bool
) -> None:
    """Posteriors with `own` as the states. `steps` lead through `counts` to the next state and observation."""
    states, observations = _words(own, sentence), _words(other, sentence)
    trellis, width = own.trellis, row_width(len(states))
    scales = trellis.onward
    trellis.classes[0] = START_CLASS
    for state in range(len(states)):
        scales[state] = own.parameters.scales[states[state]]
        trellis.classes[state + 1] = min(states[state] + 1, JUMP_CLASSES - 1)
    for observation in range(len(observations)):
        prior = other.parameters.priors[observations[observation]]
        trellis.empty_emissions[observation] = other.parameters.empty_emissions[observations[observation]]
        row = trellis.emissions[observation * width :]
        row[0] = 0
        for state in range(len(states)):
            count = counts[np.uint64(state * steps[0] + observation * steps[1])]
            row[state + 1] = (count + prior) * scales[state]
        for padding in range(len(states) + 1, width):
            row[padding] = 0
    if shard.uses_jumps:
        hmm_posteriors(trellis, own.jumps, len(states), len(observations), count_jumps)
    else:
        model1_posteriors(trellis, len(states), len(observations))


@kernel
def _expect(shard: _Shard, jump_sample_step: int, decoding: bool) -> None:
    """Replace each cell's count by the posterior that its two words are linked."""
    source, target = shard.source, shard.target
    discount, twin_count = np.float32(shard.knobs[0]), np.float32(shard.knobs[1])
    for sentence in range(len(source.text.offsets) - 1):
        rows, columns = length_of(source.text, sentence), length_of(target.text, sentence)
        if rows == 0 or columns == 0:
            continue
        values = shard.cells.values[shard.cells.offsets[sentence] : shard.cells.offsets[sentence + 1]]
        for cell in range(len(values)):
            values[cell] = values[cell] * values[cell] / (values[cell] + discount)
        for row in range(rows):
            twin = shard.twins[source.text.words[source.text.offsets[sentence] + row]]
            for column in range(columns if twin >= 0 else 0):
                if target.text.words[target.text.offsets[sentence] + column] == twin:
                    values[row * columns + column] += twin_count
        count_jumps = sentence % jump_sample_step == 0
        _infer(source, target, sentence, values, (columns, 1), shard, count_jumps)
        _infer(target, source, sentence, values, (1, columns), shard, count_jumps)
        source_width, target_width = row_width(rows), row_width(columns)
        for row in range(rows):
            for column in range(columns):
                one = source.trellis.posteriors[np.uint64(column * source_width + row + 1)]
                other = target.trellis.posteriors[np.uint64(row * target_width + column + 1)]
                if decoding:
                    values[np.uint64(row * columns + column)] = shard.knobs[2] * (one + other) / 2 + (1 - shard.knobs[2]) * np.sqrt(one * other)
                elif shard.knobs[3] > 0:
                    values[np.uint64(row * columns + column)] = np.sqrt(one * other)
                else:
                    values[np.uint64(row * columns + column)] = one * other


def _posteriors(
    source: Sentences, target: Sentences, aligner: Aligner, table: Iterable[Array], decoding: bool
) -> _Shard:
    cells = cells_of(source, target, len(aligner.source.scales))
    spread_counts(table, cells, len(aligner.target.scales))
    longest = max(source.lengths().max(initial=0), target.lengths().max(initial=0))
    directions = (
        _Direction(text, side, jumps_of(side), new_trellis(longest))
        for text, side in ((source, aligner.source), (target, aligner.target))
    )
    knobs = np.array([E("DISC", 0.5) if aligner.uses_jumps else E("DISC1", 1e-9), E("TWIN", 3), E("MEAN", 1), E("SQRT", 0) if aligner.uses_jumps else E("SQRT1", 1)], np.float32)
    shard = _Shard(*directions, cells, aligner.twins, aligner.uses_jumps, knobs)
    _expect(shard, 1 + len(source.offsets) // _JUMP_SAMPLE_PAIRS, decoding)
    return shard


def expect(
    source: Sentences, target: Sentences, aligner: Aligner, table: Iterable[Array]
) -> tuple[Array, Totals, Totals]:
    """The expected count of each word pair, and each side's totals."""
    shard = _posteriors(source, target, aligner, table, False)
    pairs = collect_counts(shard.cells, len(aligner.target.scales), E("FLOOR", 0.01))

    def totals(direction: _Direction, linked_words: Array) -> Totals:
        forms = len(direction.parameters.scales)
        return Totals(
            np.bincount(direction.text.words, minlength=forms),
            np.bincount(linked_words, pairs["count"], forms),
            direction.jumps.counts * direction.jumps.weights.astype(np.float64),
        )

    return pairs, totals(shard.source, pairs["source"]), totals(shard.target, pairs["target"])


def decode(source: Sentences, target: Sentences, aligner: Aligner, table: Iterable[Array], threshold: float) -> Links:
    cells = _posteriors(source, target, aligner, table, True).cells
    chosen = np.flatnonzero(cells.values > threshold)
    offsets = np.searchsorted(chosen, cells.offsets)
    links = Links(np.empty(len(chosen), LINK), offsets)
    sentence = links.sentence_of_link()
    links.pairs["source"], links.pairs["target"] = np.divmod(chosen - cells.offsets[sentence], target.lengths()[sentence])
    return links
