"""Fitting a context-dependent model's weights to held-out events, and choosing its components greedily."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from topicmt.features.mixture import FLOOR, reliability
from topicmt.native.jit import Array

_MOST_COMPONENTS = 7
_LEAST_GAIN = 0.004  # of the cross-entropy: a component must earn its room and its lookups
_NEGLIGIBLE_ENTROPY = 0.1
_STEPS_TO_COMPARE, _STEPS_TO_FIT = 6, 60


class HeldOut(NamedTuple):
    """[candidate, event]"""

    sightings: Array  # of the context
    matches: Array  # of the context with the outcome


class Fit(NamedTuple):
    entropy: float
    chosen: list[int]
    deltas: Array
    gammas: Array


def _fit(events: HeldOut, chosen: list[int], start: Array, steps: int, uses_counts: bool = True) -> Fit:
    """The parameters are logarithms, so that no weight is negative."""
    sightings = events.sightings[chosen]
    frequencies = events.matches[chosen] / sightings.clip(1)
    seen = reliability(np.ones(1), np.zeros(1), sightings)
    factors = np.stack([seen, seen * np.log(sightings.clip(1)) * uses_counts]).astype(np.float32)
    shares = factors * frequencies.astype(np.float32)
    factors, shares = (each.reshape(2 * len(chosen), -1) for each in (factors, shares))

    def loss(point: Array) -> tuple[float, Array]:
        parameters = np.exp(point).astype(np.float32)
        weights = np.einsum("p,pe->e", parameters, factors) + 1e-9
        mixed = np.einsum("p,pe->e", parameters, shares) / weights
        pull = 1 / ((mixed + FLOOR) * weights * len(mixed))
        slope = np.einsum("pe,e->p", factors, pull * mixed) - np.einsum("pe,e->p", shares, pull)
        return -float(np.log(mixed + FLOOR).mean(dtype=np.float64)), (slope * parameters).astype(np.float64)

    bounds, options = [(-12, 12)] * start.size, {"maxiter": steps}
    best = minimize(loss, start.ravel(), jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    deltas, gammas = np.exp(best.x).reshape(2, -1)
    return Fit(best.fun, chosen, deltas, gammas * uses_counts)


def _refit(events: HeldOut, fit: Fit, chosen: list[int], steps: int) -> Fit:
    known = dict(zip(fit.chosen, np.log([fit.deltas, fit.gammas]).T, strict=True))
    new = np.full(2, np.log(max(fit.deltas.max(), fit.gammas.max())))
    return _fit(events, chosen, np.column_stack([known.get(each, new) for each in chosen]), steps)


def fit_fixed_weights(events: HeldOut) -> Fit:
    """Equation 2: every candidate, each with one weight."""
    count = len(events.sightings)
    return _fit(events, list(range(count)), np.zeros((2, count)), _STEPS_TO_FIT, uses_counts=False)


def choose_components(events: HeldOut) -> Fit:
    """Equation 3: from the first candidate, add the best in turn, and drop any that others make needless."""
    fit, untried = _fit(events, [0], np.zeros((2, 1)), 1), list(range(1, len(events.sightings)))
    while untried and len(fit.chosen) < _MOST_COMPONENTS:
        trials = [_refit(events, fit, [*fit.chosen, each], _STEPS_TO_COMPARE) for each in untried]
        best = min(trials, key=lambda trial: trial.entropy)
        best = _refit(events, best, best.chosen, _STEPS_TO_FIT)
        if fit.entropy - best.entropy <= _LEAST_GAIN * max(fit.entropy, _NEGLIGIBLE_ENTROPY):
            break
        fit = best
        untried.remove(fit.chosen[-1])
        for old in fit.chosen[1:-1]:
            without = _refit(events, fit, [each for each in fit.chosen if each != old], _STEPS_TO_COMPARE)
            fit = without if without.entropy < fit.entropy * (1 + _LEAST_GAIN / 2) else fit
    return fit
