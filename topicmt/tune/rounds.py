"""Rounds of tuning: decode the examples, merge their n-best lists, refit the weights, and again."""

import logging
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from topicmt.config import FeatureSettings, TuneSettings
from topicmt.features.names import SPARSE
from topicmt.features.sparse import SparseNames, is_sparse
from topicmt.native.jit import Array
from topicmt.tune.expected_bleu import NbestList, SparseFit, fit_weights
from topicmt.tune.sparse_lists import SparseLists, commonest_keys
from topicmt.tune.statistics import ORDERS, log_bleu

log = logging.getLogger(__name__)
# From the first round to the last, the lists grow, so the fit may trust them more.
_FIRST_TETHER_AND_SHARPNESS, LAST_TETHER_AND_SHARPNESS = (1.0, 10), (0.03, 30)
_WARM_TETHER_AND_SHARPNESS = (0.5, 20)
_ROUNDS_AFTER_SELECTION, _DECIMALS = 2, 5
Weights = dict[str, float]


class Tuned(NamedTuple):
    weights: Weights
    bleu_by_round: list[float]  # on the model's tokens, so not comparable with `evaluate`
    perplexities: dict[str, float] | None = None  # of the references, where there is a recurrent LM


def token_bleu(best: list[Array], reference_length: int) -> tuple[float, float]:
    """BLEU and the length ratio, from each sentence's statistics."""
    totals = np.array(best, np.float64).sum(axis=0)
    return 100 * float(np.exp(log_bleu(totals, reference_length)[0])), totals[ORDERS] / reference_length


class Rounds:
    def __init__(
        self,
        decode: Callable[[Weights], list[NbestList]],
        reference_length: int,
        sparse: tuple[SparseNames, FeatureSettings] | None = None,
    ) -> None:
        self._decode, self._reference_length, self._sparse = decode, reference_length, sparse
        self._merged: list[NbestList] = []
        self._bleus: list[float] = []

    def _try(self, weights: Weights) -> float:
        lists = self._decode(weights)
        bleu, length = token_bleu([each.statistics[0] for each in lists], self._reference_length)
        log.info(f"tune: round {len(self._bleus)}, token BLEU {bleu:.2f}, length {length:.3f}")
        self._merged = list(map(NbestList.merged, self._merged, lists)) or lists
        self._bleus.append(round(bleu, 2))
        return bleu

    def _fit(self, weights: Weights, tether: float, sharpness: float, keys: Array | None = None) -> Weights:
        """The sparse features are those with these `keys`, or else the commonest."""
        dense, sparse = {name: value for name, value in weights.items() if not is_sparse(name)}, None
        if self._sparse:
            (names, settings), lists = self._sparse, [each.sparse for each in self._merged if each.sparse]
            keys = commonest_keys(lists, settings.sparse) if keys is None else keys
            known = dict(zip(*(each.tolist() for each in names.keyed(weights)), strict=True))
            start = np.array([known.get(key, 0.0) for key in keys.tolist()])
            sparse = SparseFit(SparseLists(lists, keys, settings.sparse_normalised), start)
        fitted, of_sparse = fit_weights(
            self._merged, self._reference_length, np.array([*dense.values()]), tether, sharpness, sparse
        )
        weights = dict(zip(dense, fitted.tolist(), strict=True))
        if self._sparse and keys is not None:
            of_sparse = of_sparse.round(_DECIMALS)
            order = np.argsort(-np.abs(of_sparse), kind="stable")[: np.count_nonzero(of_sparse)]
            weights |= self._sparse[0].named(keys[order], of_sparse[order])
        return weights

    def _best(self, weights: Weights, schedule: Array, keys: Array | None = None) -> Weights:
        tried = [(self._try(weights), weights)]
        for tether, sharpness in schedule:
            weights = self._fit(weights, tether, sharpness, keys)
            tried.append((self._try(weights), weights))
        return max(tried, key=lambda attempt: attempt[0])[1]

    def run(self, starting: Weights, settings: TuneSettings, is_warm: bool = False) -> Tuned:
        """The weights that decoded best. From those of an earlier model, one round does."""
        schedule = np.geomspace(_FIRST_TETHER_AND_SHARPNESS, LAST_TETHER_AND_SHARPNESS, settings.rounds)
        if is_warm:
            schedule = np.array([_WARM_TETHER_AND_SHARPNESS])
        elif settings.seed:
            factors = np.random.default_rng(settings.seed).lognormal(0, 0.2, len(starting)).tolist()
            starting = {
                name: value * (1 if name == SPARSE else factor)
                for (name, value), factor in zip(starting.items(), factors, strict=True)
            }
        best = self._best(starting, schedule)
        if self._sparse and (top := self._sparse[1].sparse_top):
            keys, values = self._sparse[0].keyed(best)
            keys = keys[np.argsort(-np.abs(values), kind="stable")[:top]]
            last = np.tile(schedule[-1], (0 if is_warm else _ROUNDS_AFTER_SELECTION - 1, 1))
            best = self._best(self._fit(best, schedule[-1, 0], schedule[-1, 1], keys), last, keys)
        return Tuned(best, self._bleus)
