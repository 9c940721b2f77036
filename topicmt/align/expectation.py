"""The E-step over a shard. Both directions count only what they agree on (Liang, Taskar and Klein 2006)."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from topicmt.align.cells import Cells, cells_of, collect_counts, spread_counts
from topicmt.align.hmm import (
    START_CLASS,
    Jumps,
    Trellis,
    hmm_posteriors,
    model1_posteriors,
    new_trellis,
    row_width,
)
from topicmt.align.links import LINK, Links
from topicmt.align.parameters import JUMP_CLASSES, Side, Totals, jumps_of
from topicmt.corpus.sentences import Sentences, words_in
from topicmt.native.jit import Array, inline, kernel
from topicmt.native.lanes import LANES, load, root, store, transpose

_JUMP_SAMPLE_PAIRS = 8000  # of a shard: jumps have few parameters
_TWIN_COUNT = 3  # added to a pair of words that are spelt the same
_HMM_DISCOUNT = 0.5
# How the two directions' posteriors become one. Model 1's are too flat for their product to serve.
_GEOMETRIC_MEAN, _PRODUCT, _MEAN = range(3)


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
    jump_sample_step: int


@inline
def _infer(
    shard: _Shard, own: _Direction, other: _Direction, sentence: int, counts: Array, counts_width: int
) -> None:
    """Posteriors with `own` as the states. `counts` has a row for each observation, from state 0 on."""
    states, observations = words_in(own.text, sentence), words_in(other.text, sentence)
    trellis, width = own.trellis, row_width(len(states))
    scales = trellis.onward  # free until the forward pass
    scales[0], trellis.classes[0] = 0, START_CLASS
    for state in range(1, width):
        scales[state] = own.parameters.scales[states[state - 1]] if state <= len(states) else 0
    for state in range(len(states)):
        trellis.classes[state + 1] = min(states[state] + 1, JUMP_CLASSES - 1)
    for observation in range(len(observations)):
        prior = other.parameters.priors[observations[observation]]
        trellis.empty_emissions[observation] = other.parameters.empty_emissions[observations[observation]]
        for state in range(0, width, LANES):
            emissions = (load(counts, observation * counts_width + state) + prior) * load(scales, state)
            store(trellis.emissions, observation * width + state, emissions)
    if shard.uses_jumps:
        hmm_posteriors(
            trellis, own.jumps, len(states), len(observations), sentence % shard.jump_sample_step == 0
        )
    else:
        model1_posteriors(trellis, len(states), len(observations))


@inline
def _favour_twins(twins: Array, source: Array, target: Array, cells: Array) -> None:
    for row in range(len(source)):
        twin = twins[source[row]]
        for column in range(len(target) if twin >= 0 else 0):
            cells[row * len(target) + column] += _TWIN_COUNT * (target[column] == twin)


@kernel
def _expect(shard: _Shard, combination: int) -> None:
    """Replace each cell's count by the posterior that its two words are linked."""
    source, target = shard.source, shard.target
    for sentence in range(len(source.text.offsets) - 1):
        source_words, target_words = words_in(source.text, sentence), words_in(target.text, sentence)
        rows, columns, first = len(source_words), len(target_words), shard.cells.offsets[sentence]
        if rows == 0 or columns == 0:
            continue
        cells, source_width, target_width = shard.cells.values[first:], row_width(rows), row_width(columns)
        _favour_twins(shard.twins, source_words, target_words, cells)
        turned_width = source_width + LANES
        transpose(cells, columns, rows, columns, source.trellis.transposed[1:], turned_width)
        _infer(shard, source, target, sentence, source.trellis.transposed, turned_width)
        _infer(shard, target, source, sentence, shard.cells.values[first - 1 :], columns)
        transpose(
            source.trellis.posteriors[1:],
            source_width,
            columns,
            rows,
            target.trellis.transposed,
            target_width,
        )
        for row in range(rows):
            for column in range(0, columns, LANES):
                one = load(target.trellis.transposed, row * target_width + column)
                other = load(target.trellis.posteriors, row * target_width + column + 1)
                if combination == _MEAN:
                    agreed = (one + other) * 0.5
                else:
                    agreed = one * other if combination == _PRODUCT else root(one * other)
                store(cells, row * columns + column, agreed)
        for spare in range(rows * columns, rows * columns + LANES):
            cells[spare] = 0


def _posteriors(
    source: Sentences, target: Sentences, aligner: Aligner, table: Iterable[Array], combination: int
) -> _Shard:
    cells = cells_of(source, target, len(aligner.source.scales))
    spread_counts(table, cells, len(aligner.target.scales), _HMM_DISCOUNT * aligner.uses_jumps)
    longest = max(source.lengths().max(initial=0), target.lengths().max(initial=0))
    shard = _Shard(
        _Direction(source, aligner.source, jumps_of(aligner.source), new_trellis(longest)),
        _Direction(target, aligner.target, jumps_of(aligner.target), new_trellis(longest)),
        cells,
        aligner.twins,
        aligner.uses_jumps,
        jump_sample_step=1 + len(source.offsets) // _JUMP_SAMPLE_PAIRS,
    )
    _expect(shard, combination)
    return shard


def expect(
    source: Sentences, target: Sentences, aligner: Aligner, table: Iterable[Array]
) -> tuple[Array, Totals, Totals]:
    """The expected count of each word pair, and each side's totals."""
    shard = _posteriors(source, target, aligner, table, _PRODUCT if aligner.uses_jumps else _GEOMETRIC_MEAN)
    pairs = collect_counts(shard.cells, len(aligner.target.scales))

    def totals(direction: _Direction, linked_words: Array) -> Totals:
        forms = len(direction.parameters.scales)
        return Totals(
            np.bincount(direction.text.words, minlength=forms),
            np.bincount(linked_words, pairs["count"], forms),
            direction.jumps.counts * direction.jumps.weights.astype(np.float64),
        )

    return pairs, totals(shard.source, pairs["source"]), totals(shard.target, pairs["target"])


def decode(
    source: Sentences, target: Sentences, aligner: Aligner, table: Iterable[Array], threshold: float
) -> tuple[Links, Array]:
    """Link the words whose posterior, averaged over both directions, passes the threshold.

    Also returns the links' posteriors.
    """
    cells = _posteriors(source, target, aligner, table, _MEAN).cells
    chosen = np.flatnonzero(cells.values > threshold)
    links = Links(np.empty(len(chosen), LINK), np.searchsorted(chosen, cells.offsets))
    sentence = links.sentence_of_link()
    links.pairs["source"], links.pairs["target"] = np.divmod(
        chosen - cells.offsets[sentence], target.lengths()[sentence]
    )
    return links, cells.values[chosen]
