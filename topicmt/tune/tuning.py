"""Tuning: decode the dev set, merge its n-best lists, refit the weights, and again."""

import logging
from collections.abc import Sequence
from functools import partial
from os import PathLike
from typing import NamedTuple

import numpy as np

from topicmt.config import TuneSettings, load_config
from topicmt.corpus.cleaning import read_evaluation_set
from topicmt.corpus.files import Locations, reading_of
from topicmt.corpus.formats.rows import Row
from topicmt.errors import InputError
from topicmt.native.jit import Array
from topicmt.text.casing import first_word, true_case
from topicmt.text.languages import checked_language
from topicmt.text.tokenising import token_of, tokeniser
from topicmt.topics.inference import Topics
from topicmt.translate.adapting import Adapter
from topicmt.translate.model import Model
from topicmt.translate.sentence import Sentence
from topicmt.translate.threads import checked_threads, map_in_order
from topicmt.tune.expected_bleu import NbestList, fit_weights
from topicmt.tune.statistics import ORDERS, bleu_statistics, log_bleu

log = logging.getLogger(__name__)
_MAX_DEV_TOKENS = 300  # longer sentences cost much and have n-best lists that hardly differ
# From the first round to the last, the lists grow, so the fit may trust them more.
_FIRST_TETHER_AND_SHARPNESS, _LAST_TETHER_AND_SHARPNESS = (1.0, 10), (0.03, 30)


class _Example(NamedTuple):
    sentence: Sentence
    reference: Array
    topics: Topics


class Tuned(NamedTuple):
    weights: dict[str, float]
    bleu_by_round: list[float]  # on the model's tokens, so not comparable with `evaluate`


def _examples(model: Model, adapter: Adapter, rows: Sequence[Row]) -> list[_Example]:
    source, target = (tokeniser(checked_language(tag)) for tag in (model.source, model.target))
    examples = []
    for row in rows:
        reference = [token_of(piece) for piece in target(row.target)]
        if reference and 0 < len(source(row.source)) <= _MAX_DEV_TOKENS:
            if (first := first_word(reference)) is not None:
                reference[first] = true_case(reference[first], model.target_vocabulary.count_of)
            sentence = Sentence(model, row.source)
            examples.append(_Example(sentence, sentence.target_ids(reference), adapter.topics(sentence)))
    if not examples:
        raise InputError(f"The dev set has no pair of 1 to {_MAX_DEV_TOKENS} tokens to tune on.")
    return examples


def _decode(adapter: Adapter, size: int, example: _Example) -> NbestList:
    found, options = adapter.decode(example.sentence, example.topics, size)
    return NbestList(found.features, bleu_statistics(found, options, example.reference))


def tune_weights(model: Model, rows: Sequence[Row], settings: TuneSettings, mode: str) -> Tuned:
    """Tune from the starting weights, sentence by sentence, and give those that decoded the dev set best."""
    starting = model.starting_weights(mode)
    weights = np.array(list(starting.values()))
    examples = _examples(model, Adapter(model, mode, weights), rows)
    reference_length = sum(len(example.reference) for example in examples)
    if settings.seed:
        weights *= np.random.default_rng(settings.seed).lognormal(0, 0.2, len(weights))
    schedule = np.geomspace(_FIRST_TETHER_AND_SHARPNESS, _LAST_TETHER_AND_SHARPNESS, settings.rounds)
    merged: list[NbestList] = []
    tried: list[tuple[float, Array]] = []
    for number in range(settings.rounds + 1):
        decode = partial(_decode, Adapter(model, mode, weights), settings.nbest)
        lists = list(map_in_order(decode, examples, checked_threads(None)))
        totals = np.array([each.statistics[0] for each in lists], np.float64).sum(axis=0)
        bleu, length = 100 * np.exp(log_bleu(totals, reference_length)[0]), totals[ORDERS] / reference_length
        tried.append((bleu, weights))
        log.info(f"tune: round {number}, token BLEU {bleu:.2f}, length {length:.3f}")
        if number == settings.rounds:
            break
        merged = [old.merged(new) for old, new in zip(merged, lists, strict=True)] if merged else lists
        weights = fit_weights(merged, reference_length, weights, *schedule[number])
    best = dict(zip(starting, max(tried, key=lambda attempt: attempt[0])[1].tolist(), strict=True))
    return Tuned(best, [round(bleu, 2) for bleu, _ in tried])


def settings_for(model: Model, seed: int | None) -> TuneSettings:
    """Those that the model was trained with."""
    settings = model.manifest["config"].get("tune", {}) | ({} if seed is None else {"seed": seed})
    if settings.get("rounds") == 0:  # that only kept `train` from tuning
        del settings["rounds"]
    return load_config(settings={"tune": settings}).tune


def tune_model(
    model: str | PathLike[str],
    dev: Locations,
    *,
    adapt: str | None = None,
    seed: int | None = None,
    encoding: str | None = None,
    columns: str | Sequence[str] | None = None,
) -> Tuned:
    """Tune a stored model on a dev set, and replace its weights."""
    opened = Model(model)
    mode = opened.checked_mode(adapt)
    settings = settings_for(opened, seed)
    rows = read_evaluation_set(dev, reading_of(opened.source, opened.target, encoding, columns))
    tuned = tune_weights(opened, rows, settings, mode)
    opened.save_weights(tuned.weights, mode)
    return tuned
