"""Tuning a model on a dev set: the weights of its search, of rescoring, and of its caser."""

import logging
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from os import PathLike
from typing import Any, NamedTuple

import numpy as np

from topicmt.config import FeatureSettings, TuneSettings
from topicmt.config_files import load_config
from topicmt.corpus.cleaning import read_evaluation_set
from topicmt.corpus.files import Locations, reading_of
from topicmt.corpus.formats.rows import Row
from topicmt.corpus.sentences import Sentences, concatenated, sentences_from
from topicmt.errors import InputError
from topicmt.features.names import RESCORING_FEATURES, SPARSE
from topicmt.features.options import Options
from topicmt.features.sparse import filling_keys, keys_of
from topicmt.native.grouping import offsets_of
from topicmt.native.jit import Array
from topicmt.search.derivations import Derivations
from topicmt.store.manifest import weights_file
from topicmt.text.casing import with_true_case
from topicmt.text.markup import without_markup
from topicmt.text.tokenising import token_of
from topicmt.topics.inference import Topics
from topicmt.translate.adapting import ALONE, Adapter, Shared
from topicmt.translate.casing import CASING, Caser, starting_casing_weights
from topicmt.translate.line import Line
from topicmt.translate.model import Model
from topicmt.translate.rescoring import RNN, Rescorer
from topicmt.translate.sentence import Sentence
from topicmt.translate.threads import checked_threads, map_in_order
from topicmt.tune.expected_bleu import NbestList, fit_weights
from topicmt.tune.rounds import LAST_TETHER_AND_SHARPNESS, Rounds, Tuned, Weights, token_bleu
from topicmt.tune.sparse_lists import SparseList
from topicmt.tune.statistics import bleu_statistics

log = logging.getLogger(__name__)
_MAX_DEV_TOKENS = 300  # longer sentences cost much and have n-best lists that hardly differ
_CASING_NBEST = 20


class _Example(NamedTuple):
    sentence: Sentence
    reference: Array
    topics: Topics


def _reference(model: Model, text: str) -> list[str]:
    return with_true_case(list(map(token_of, model.split_target(text))), model.target_vocabulary.count_of)


def _examples(model: Model, adapter: Adapter, rows: Sequence[Row]) -> list[_Example]:
    pairs, documents = [], defaultdict[str, list[Sentence]](list)
    for row in rows:
        if 0 < len(model.split_source(row.source)) <= _MAX_DEV_TOKENS:
            reference = _reference(model, without_markup(row.target).text)
            for sentence in Line(model, row.source, whole=True).sentences if reference else ():
                pairs.append((sentence, sentence.target_ids(reference), row.doc_id or ""))
                documents[row.doc_id or ""].append(sentence)
    if not pairs:
        raise InputError(f"The dev set has no pair of 1 to {_MAX_DEV_TOKENS} tokens to tune on.")
    # Of a document's context, only what a bias LM of whole documents needs.
    contexts = {
        name: Shared(related=adapter.context(each).related) for name, each in documents.items() if name
    }
    return [
        _Example(sentence, reference, adapter.topics(sentence, contexts.get(name, ALONE)))
        for sentence, reference, name in pairs
    ]


def _each(function: Callable[[Any], NbestList], examples: list[Any]) -> list[NbestList]:
    return list(map_in_order(function, examples, checked_threads(None)))


def _statistics(example: _Example, found: Derivations, options: Options) -> Array:
    places = found.places(options)
    return bleu_statistics(
        places._replace(words=example.sentence.written(options, places.words)), example.reference
    )


def _search(adapter: Adapter, size: int, example: _Example) -> NbestList:
    found, options = adapter.search(example.sentence, example.topics, size)
    extras, sparse = example.sentence.model.extras, None
    if extras and SPARSE in adapter.features:
        found.features[:, adapter.features.index(SPARSE)] = 0
        used, rules = np.unique(found.options, return_inverse=True)
        keys = keys_of(extras.sparse(example.sentence.words), options, used)
        sparse = SparseList(Sentences(rules, found.offsets), keys)
        if extras.has_trees:
            uses = np.column_stack(
                [rules, np.where(found.fillings < 0, -1, len(used) + found.fillings.astype(int))]
            )
            offsets = offsets_of((uses >= 0).sum(axis=1))[found.offsets]
            sparse = SparseList(Sentences(uses[uses >= 0], offsets), concatenated([keys, filling_keys()]))
    return NbestList(found.features, _statistics(example, found, options), sparse)


def _rescore(adapter: Adapter, size: int, example: _Example) -> NbestList:
    """The search's score is the first feature."""
    found, options = adapter.search(example.sentence, example.topics, size)
    features = np.column_stack([found.scores, adapter.rescoring_features(example.sentence, found, options)])
    return NbestList(features.astype(np.float32), _statistics(example, found, options))


def _perplexities(rescorer: Rescorer, examples: list[_Example]) -> dict[str, float]:
    scores, words = np.zeros(2), 0
    for sentence, reference, _ in examples:
        as_trained = dict(zip(sentence.own_ids.tolist(), sentence.input.demands.words.tolist(), strict=True))
        text = sentences_from([[as_trained.get(word, word) for word in reference.tolist()]])
        scores, words = scores + np.ravel(rescorer.log_probabilities(text)), words + len(reference) + 1
    return dict(zip(("ngram", "interpolated"), np.exp(-scores / words).round(2).tolist(), strict=True))


def _with_rescoring(rescorer: Rescorer, adapter: Adapter, examples: list[_Example], searched: Tuned) -> Tuned:
    """One more list of each sentence, since rescoring does not change what the search finds."""
    lists = _each(partial(_rescore, adapter, rescorer.nbest), examples)
    length, start = (
        sum(len(each.reference) for each in examples),
        [searched.weights[name] for name in rescorer.names],
    )
    fitted = fit_weights(lists, length, np.array([1, *start]), *LAST_TETHER_AND_SHARPNESS)[0]
    fitted = fitted / fitted[0] if fitted[0] > 0 else np.array([1, *start])
    bleu, ratio = token_bleu([each.statistics[(each.features @ fitted).argmax()] for each in lists], length)
    log.info(f"tune: rescored, token BLEU {bleu:.2f}, length {ratio:.3f}")
    perplexities = _perplexities(rescorer, examples) if RNN in rescorer.names else None
    if perplexities:
        log.info("tune: perplexity {ngram} by n-grams, {interpolated} with the RNN".format_map(perplexities))
    weights = searched.weights | dict(zip(rescorer.names, fitted[1:].tolist(), strict=True))
    return Tuned(weights, [*searched.bleu_by_round, round(bleu, 2)], perplexities)


def tune_weights(
    model: Model, rows: Sequence[Row], settings: TuneSettings, mode: str, earlier: Model | None = None
) -> Tuned:
    """Tune sentence by sentence, from the starting weights or from an `earlier` model's."""
    starting = earlier.weights(mode) if earlier else model.starting_weights(mode)
    rescoring = {name: starting.pop(name) for name in RESCORING_FEATURES if name in starting}
    examples = _examples(model, Adapter(model, mode, starting | rescoring), rows)

    def decode(weights: Weights) -> list[NbestList]:
        return _each(partial(_search, Adapter(model, mode, weights | rescoring), settings.nbest), examples)

    sparse = None
    if model.extras and SPARSE in starting:
        sparse = model.extras.sparse_names, FeatureSettings(**model.manifest["config"]["features"])
    rounds = Rounds(decode, sum(len(example.reference) for example in examples), sparse)
    tuned = rounds.run(starting, settings, earlier is not None)
    tuned = tuned._replace(weights=model.starting_weights(mode) | rescoring | tuned.weights)
    if not model.rescorer:
        return tuned
    return _with_rescoring(model.rescorer, Adapter(model, mode, tuned.weights), examples, tuned)


def _recase(caser: Caser, example: tuple[Array, Array]) -> NbestList:
    found, options = caser.decode(example[0], _CASING_NBEST)
    return NbestList(found.features, bleu_statistics(found.places(options).mapped(options.words), example[1]))


def tune_caser(model: Model, rows: Sequence[Row], settings: TuneSettings) -> Tuned:
    """On restoring the case of the dev set's references."""
    caser, find, examples = model.caser, model.target_vocabulary.id_of, []
    assert caser
    for tokens in filter(None, (_reference(model, row.target)[:_MAX_DEV_TOKENS] for row in rows)):
        lowered = np.array([find(token.lower()) for token in tokens], np.int32)
        examples.append((lowered, np.array(list(map(find, tokens)), np.int32)))
    rounds = Rounds(
        lambda weights: _each(partial(_recase, caser.with_weights(weights)), examples),
        sum(len(cased) for _, cased in examples),
    )
    return rounds.run(starting_casing_weights("translation"), settings)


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
