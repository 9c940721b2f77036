"""Weights that maximise expected BLEU over n-best lists (Rosti et al. 2010)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from topicmt.native.grouping import offsets_of
from topicmt.native.jit import Array, kernel
from topicmt.tune.statistics import log_bleu

_NEGLIGIBLE_SCORE = -12.0  # below a list's best: too improbable to count
_BREVITY_SHARPNESS = 200.0
_MAX_STEPS = 30


class NbestList(NamedTuple):
    features: Array
    statistics: Array

    def merged(self, other: "NbestList") -> "NbestList":
        features, statistics = map(np.concatenate, zip(self, other, strict=True))
        # A derivation found again has the same features, so any fixed mix of them identifies it.
        _, rows = np.unique(
            (features * np.sqrt(np.arange(2, features.shape[1] + 2))).sum(axis=1), return_index=True
        )
        return NbestList(features[rows], statistics[rows])


class _Lists(NamedTuple):
    features: Array  # [feature, hypothesis], centred within each list and of unit spread
    statistics: Array
    offsets: Array
    probabilities: Array


@kernel
def _expect(lists: _Lists, weights: Array, totals: Array) -> None:
    for sentence in range(len(lists.offsets) - 1):
        first, end = lists.offsets[sentence], lists.offsets[sentence + 1]
        scores = lists.probabilities[first:end]
        for row in range(len(scores)):
            scores[row] = 0
        for feature in range(len(weights)):
            values, weight = lists.features[feature, first:end], weights[feature]
            for row in range(len(scores)):
                scores[row] += weight * values[row]
        best, mass = scores[0], 0.0
        for score in scores:
            best = max(best, score)
        for row in range(len(scores)):
            scores[row] = np.exp(scores[row] - best) if scores[row] - best > _NEGLIGIBLE_SCORE else 0
            mass += scores[row]
        for row in range(len(scores)):
            if scores[row] > 0:
                scores[row] /= mass
                for column in range(len(totals)):
                    totals[column] += scores[row] * lists.statistics[first + row, column]


@kernel
def _differentiate(lists: _Lists, by_totals: Array, gains: Array, gradient: Array) -> None:
    for sentence in range(len(lists.offsets) - 1):
        rows, mean_gain = range(lists.offsets[sentence], lists.offsets[sentence + 1]), 0.0
        for row in rows:
            if lists.probabilities[row] > 0:
                gains[row] = 0
                for column in range(len(by_totals)):
                    gains[row] += by_totals[column] * lists.statistics[row, column]
                mean_gain += lists.probabilities[row] * gains[row]
        for row in rows:
            if lists.probabilities[row] > 0:
                pull = lists.probabilities[row] * (gains[row] - mean_gain)
                for feature in range(len(gradient)):
                    gradient[feature] += pull * lists.features[feature, row]


def fit_weights(
    nbest_lists: Sequence[NbestList], reference_length: int, start: Array, tether: float, sharpness: float
) -> Array:
    """The lists say nothing of weights far from those that made them, so `tether` holds these near `start`.

    The higher `sharpness`, the more a list's expectation is that of its best translation alone.
    """
    features = np.concatenate(
        [(each.features - each.features.mean(axis=0)).T for each in nbest_lists], axis=1
    )
    spreads = np.sqrt(np.square(features).mean(axis=1, dtype=np.float64))
    varies = spreads > 1e-4
    scale = np.linalg.norm((start * spreads)[varies])
    if scale == 0:
        return start
    lists = _Lists(
        np.ascontiguousarray(features[varies] / spreads[varies, None].astype(np.float32)),
        np.concatenate([each.statistics for each in nbest_lists]),
        offsets_of([len(each.features) for each in nbest_lists]),
        np.empty(features.shape[1], np.float32),
    )
    origin, gains = (start * spreads)[varies] / scale, np.empty(features.shape[1])

    def loss(point: Array) -> tuple[float, Array]:
        length = np.linalg.norm(point)
        direction = point / length
        totals, gradient = np.zeros(lists.statistics.shape[1]), np.zeros(len(point))
        _expect(lists, (sharpness * direction).astype(np.float32), totals)
        value, by_totals = log_bleu(totals, reference_length, _BREVITY_SHARPNESS)
        _differentiate(lists, by_totals, gains, gradient)
        slope = 2 * tether * (direction - origin) - sharpness * gradient
        return tether * np.square(direction - origin).sum() - value, (
            slope - direction * (slope @ direction)
        ) / length

    best = minimize(
        loss, origin, jac=True, method="L-BFGS-B", options={"maxiter": _MAX_STEPS, "ftol": 1e-5}
    ).x
    weights = start.copy()
    weights[varies] = best / np.linalg.norm(best) * scale / spreads[varies]
    return weights
