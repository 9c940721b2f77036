"""Weights that maximise expected BLEU over n-best lists (Rosti et al. 2010)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from topicmt.native.grouping import offsets_of
from topicmt.native.jit import Array, kernel
from topicmt.tune.sparse_lists import SparseList, SparseLists
from topicmt.tune.statistics import log_bleu

_NEGLIGIBLE_SCORE = -12.0  # below a list's best: too improbable to count
_BREVITY_SHARPNESS = 200.0
_MAX_STEPS = 30
_SPARSE_PENALTY = 3000.0  # on the squared sparse weights, for each word of the references


class NbestList(NamedTuple):
    features: Array
    statistics: Array
    sparse: SparseList | None = None

    def merged(self, other: "NbestList") -> "NbestList":
        features = np.concatenate([self.features, other.features])
        statistics = np.concatenate([self.statistics, other.statistics])
        # A derivation found again has the same features, so any fixed mix of them identifies it.
        _, rows = np.unique(
            (features * np.sqrt(np.arange(2, features.shape[1] + 2))).sum(axis=1), return_index=True
        )
        sparse = self.sparse.merged(other.sparse, rows) if self.sparse and other.sparse else None
        return NbestList(features[rows], statistics[rows], sparse)


class _Lists(NamedTuple):
    features: Array  # [feature, hypothesis], centred within each list and of unit spread
    statistics: Array
    offsets: Array
    probabilities: Array  # before `_expect`, the sparse features' scores


@kernel
def _expect(lists: _Lists, weights: Array, totals: Array) -> None:
    for sentence in range(len(lists.offsets) - 1):
        first, end = lists.offsets[sentence], lists.offsets[sentence + 1]
        scores = lists.probabilities[first:end]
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
    """Each probability is replaced by the gradient by that translation's score."""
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
                pull = lists.probabilities[row] = lists.probabilities[row] * (gains[row] - mean_gain)
                for feature in range(len(gradient)):
                    gradient[feature] += pull * lists.features[feature, row]


class SparseFit(NamedTuple):
    lists: SparseLists
    start: Array


def fit_weights(
    nbest_lists: Sequence[NbestList],
    reference_length: int,
    start: Array,
    tether: float,
    sharpness: float,
    sparse: SparseFit | None = None,
) -> tuple[Array, Array]:
    """The dense and the sparse weights.

    The lists say nothing of weights far from those that made them, so `tether` holds these near the start.
    The higher `sharpness`, the more a list's expectation is that of its best translation alone.
    """
    features = np.concatenate(
        [(each.features - each.features.mean(axis=0)).T for each in nbest_lists], axis=1
    )
    spreads = np.sqrt(np.square(features).mean(axis=1, dtype=np.float64))
    varies = spreads > 1e-4
    scale = np.linalg.norm((start * spreads)[varies])
    if scale == 0:
        return start, sparse.start if sparse else np.zeros(0)
    lists = _Lists(
        np.ascontiguousarray(features[varies] / spreads[varies, None].astype(np.float32)),
        np.concatenate([each.statistics for each in nbest_lists]),
        offsets_of([len(each.features) for each in nbest_lists]),
        np.empty(features.shape[1], np.float32),
    )
    origin, gains = (start * spreads)[varies] / scale, np.empty(features.shape[1])

    dense, penalty = len(origin), _SPARSE_PENALTY / reference_length
    scales = sparse.lists.scales if sparse else np.zeros(0)
    sparse_origin = sparse.start / scales / scale if sparse else scales

    def loss(point: Array) -> tuple[float, Array]:
        length = np.linalg.norm(point[:dense])
        direction, own = point[:dense] / length, point[dense:]
        totals, gradient = np.zeros(lists.statistics.shape[1]), np.zeros(dense)
        lists.probabilities[:] = sparse.lists.scores(sharpness * scales * own) if sparse else 0
        _expect(lists, (sharpness * direction).astype(np.float32), totals)
        value, by_totals = log_bleu(totals, reference_length, _BREVITY_SHARPNESS)
        _differentiate(lists, by_totals, gains, gradient)
        moved, own_moved = direction - origin, own - sparse_origin
        slope, own_slope = 2 * tether * moved - sharpness * gradient, 2 * (tether * own_moved + penalty * own)
        if sparse:
            own_slope -= sharpness * scales * sparse.lists.gradient(lists.probabilities)
        cost = tether * (np.square(moved).sum() + np.square(own_moved).sum()) + penalty * np.square(own).sum()
        return cost - value, np.r_[(slope - direction * (slope @ direction)) / length, own_slope]

    options = {"maxiter": _MAX_STEPS, "ftol": 1e-5}
    best = minimize(loss, np.r_[origin, sparse_origin], jac=True, method="L-BFGS-B", options=options).x
    weights = start.copy()
    weights[varies] = best[:dense] / np.linalg.norm(best[:dense]) * scale / spreads[varies]
    return weights, best[dense:] * scales * scale
