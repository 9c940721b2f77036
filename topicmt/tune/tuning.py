"""Tuning: decode the dev set, merge its n-best lists, refit the weights, and again."""

import logging
from collections.abc import Callable, Sequence
from functools import partial
from os import PathLike
from typing import NamedTuple, TypeVar

import numpy as np

from topicmt.config import TuneSettings, load_config
from topicmt.corpus.cleaning import read_evaluation_set
from topicmt.corpus.files import Locations, reading_of
from topicmt.corpus.formats.rows import Row
from topicmt.errors import InputError
from topicmt.native.grouping import ranges
from topicmt.native.jit import Array
from topicmt.store.manifest import weights_file
from topicmt.text.casing import first_word, true_case
from topicmt.text.markup import without_markup
from topicmt.text.tokenising import token_of
from topicmt.topics.inference import Topics
from topicmt.translate.adapting import Adapter
from topicmt.translate.casing import CASING, Caser, starting_casing_weights
from topicmt.translate.line import Line
from topicmt.translate.model import Model
from topicmt.translate.sentence import Sentence
from topicmt.translate.threads import checked_threads, map_in_order
from topicmt.tune.expected_bleu import NbestList, fit_weights
from topicmt.tune.statistics import ORDERS, bleu_statistics, log_bleu

log = logging.getLogger(__name__)
_MAX_DEV_TOKENS = 300  # longer sentences cost much and have n-best lists that hardly differ
# From the first round to the last, the lists grow, so the fit may trust them more.
_FIRST_TETHER_AND_SHARPNESS, _LAST_TETHER_AND_SHARPNESS = (1.0, 10), (0.03, 30)
_WARM_TETHER_AND_SHARPNESS = (0.5, 20)
_CASING_NBEST = 20
Example = TypeVar("Example")


class _Example(NamedTuple):
    sentence: Sentence
    reference: Array
    topics: Topics


class Tuned(NamedTuple):
    weights: dict[str, float]
    bleu_by_round: list[float]  # on the model's tokens, so not comparable with `evaluate`


def _reference(model: Model, text: str) -> list[str]:
    tokens = [token_of(piece) for piece in model.split_target(text)]
    if (first := first_word(tokens)) is not None:
        tokens[first] = true_case(tokens[first], model.target_vocabulary.count_of)
    return tokens


def _examples(model: Model, adapter: Adapter, rows: Sequence[Row]) -> list[_Example]:
    examples = []
    for row in rows:
        if 0 < len(model.split_source(row.source)) <= _MAX_DEV_TOKENS:
            reference = _reference(model, without_markup(row.target).text)
            for sentence in Line(model, row.source, whole=True).sentences if reference else ():
                examples.append(_Example(sentence, sentence.target_ids(reference), adapter.topics(sentence)))
    if not examples:
        raise InputError(f"The dev set has no pair of 1 to {_MAX_DEV_TOKENS} tokens to tune on.")
    return examples


def _decode(adapter: Adapter, size: int, example: _Example) -> NbestList:
    found, options = adapter.decode(example.sentence, example.topics, size)
    chosen = options.records[found.options]
    places = ranges(chosen["first_word"], chosen["length"])
    filled = places[options.origins[places] >= 0]
    options.words[filled] = example.sentence.own_ids[options.origins[filled]]
    return NbestList(found.features, bleu_statistics(found, options, example.reference))


def _tune(
    starting: dict[str, float],
    decoder_for: Callable[[Array], Callable[[Example], NbestList]],
    examples: list[Example],
    reference_length: int,
    settings: TuneSettings,
    is_warm: bool = False,
) -> Tuned:
    weights = np.array(list(starting.values()))
    if settings.seed and not is_warm:
        weights *= np.random.default_rng(settings.seed).lognormal(0, 0.2, len(weights))
    schedule = np.geomspace(_FIRST_TETHER_AND_SHARPNESS, _LAST_TETHER_AND_SHARPNESS, settings.rounds)
    schedule = np.array([_WARM_TETHER_AND_SHARPNESS]) if is_warm else schedule
    merged: list[NbestList] = []
    tried: list[tuple[float, Array]] = []
    for number in range(len(schedule) + 1):
        lists = list(map_in_order(decoder_for(weights), examples, checked_threads(None)))
        totals = np.array([each.statistics[0] for each in lists], np.float64).sum(axis=0)
        bleu, length = 100 * np.exp(log_bleu(totals, reference_length)[0]), totals[ORDERS] / reference_length
        tried.append((bleu, weights))
        log.info(f"tune: round {number}, token BLEU {bleu:.2f}, length {length:.3f}")
        if number == len(schedule):
            break
        merged = [old.merged(new) for old, new in zip(merged, lists, strict=True)] if merged else lists
        weights = fit_weights(merged, reference_length, weights, *schedule[number])
    best = dict(zip(starting, max(tried, key=lambda attempt: attempt[0])[1].tolist(), strict=True))
    return Tuned(best, [round(bleu, 2) for bleu, _ in tried])


def tune_weights(
    model: Model, rows: Sequence[Row], settings: TuneSettings, mode: str, earlier: Model | None = None
) -> Tuned:
    """Tune sentence by sentence, and give the weights that decoded the dev set best.

    From an `earlier` model's weights, one round does.
    """
    starting = model.starting_weights(mode)
    if earlier:
        starting = dict(zip(starting, earlier.weights(mode).tolist(), strict=True))
    examples = _examples(model, Adapter(model, mode, np.array(list(starting.values()))), rows)
    return _tune(
        starting,
        lambda weights: partial(_decode, Adapter(model, mode, weights), settings.nbest),
        examples,
        sum(len(example.reference) for example in examples),
        settings,
        earlier is not None,
    )


def _recase(caser: Caser, example: tuple[Array, Array]) -> NbestList:
    found, options = caser.decode(example[0], _CASING_NBEST)
    return NbestList(found.features, bleu_statistics(found, options, example[1]))


def tune_caser(model: Model, rows: Sequence[Row], settings: TuneSettings) -> Tuned:
    """On restoring the case of the dev set's references."""
    caser, find, examples = model.caser, model.target_vocabulary.id_of, []
    assert caser
    for tokens in filter(None, (_reference(model, row.target)[:_MAX_DEV_TOKENS] for row in rows)):
        lowered = np.array([find(token.lower()) for token in tokens], np.int32)
        examples.append((lowered, np.array(list(map(find, tokens)), np.int32)))
    return _tune(
        starting_casing_weights("translation"),
        lambda weights: partial(_recase, caser.with_weights(weights)),
        examples,
        sum(len(cased) for _, cased in examples),
        settings,
    )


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
    has_caser = opened.caser and opened.manifest["config"]["text"]["casing"] == "translation"
    if has_caser and not weights_file(opened.folder, CASING).exists():
        opened.save_weights(tune_caser(opened, rows, settings).weights, CASING)
    return tuned
