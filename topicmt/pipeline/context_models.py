"""Stage 4c: the context-dependent models. Each is fitted on a sample of the shards, then counted on all."""

from pathlib import Path
from typing import Any

import numpy as np

from topicmt.corpus.tables import read_column
from topicmt.features.conditions import CANDIDATES, FIXED_ORDER, JUMP_KINDS, names_of
from topicmt.features.events import count_outcomes, counts_for, events_of
from topicmt.features.mixture import table_section
from topicmt.native.hashing import sections_of
from topicmt.pipeline.exchange import Exchange
from topicmt.pipeline.ingest import Corpus
from topicmt.pipeline.linked import LinkedCorpus
from topicmt.pipeline.spark import Spark
from topicmt.pipeline.stages import Stage, join_parts, part_of
from topicmt.pipeline.word_classes import sampled_shards
from topicmt.store.arrays import add_array, load_array, load_arrays, save_arrays
from topicmt.store.locations import copy_folder
from topicmt.tune.components import HeldOut, choose_components, fit_fixed_weights

_HELD_OUT_ONE_IN, _MOST_HELD_OUT_EVENTS, _FEWEST_DOCUMENTS = 10, 15_000, 30


def _is_held_out(corpus: Corpus) -> np.ndarray:
    """For each sampled pair. Whole documents where there are enough, since a document repeats itself."""
    for column in ("document", "id"):
        keys = np.concatenate([read_column(corpus.path(each), column) for each in sampled_shards(corpus)])
        distinct, ranks = np.unique(keys, return_inverse=True)
        if len(distinct) >= _FEWEST_DOCUMENTS:
            break
    return ranks % _HELD_OUT_ONE_IN == 0


def _fit(folder: Path, linked: LinkedCorpus, equation: int, model: str) -> dict[str, Any]:
    text = linked.read(sampled_shards(linked.corpus))
    events = events_of(text, model)
    is_held_out = _is_held_out(linked.corpus)[events["pair"]]
    held_out = events[is_held_out][:: 1 + is_held_out.sum() // _MOST_HELD_OUT_EVENTS].copy()
    others, candidates = events[~is_held_out], (CANDIDATES if equation == 3 else FIXED_ORDER)[model]
    counts = np.array([counts_for(held_out, others, text.around, each) for each in candidates])
    fit = (choose_components if equation == 3 else fit_fixed_weights)(HeldOut(counts[:, 0], counts[:, 1]))
    components = [candidates[each] for each in fit.chosen]
    arrays = {"components": np.array(components), "entropy": np.array([fit.entropy])}
    if model.startswith("jump"):
        kinds = np.bincount(events["outcome"], minlength=JUMP_KINDS) + 1
        arrays["kinds"] = np.log(kinds / kinds.sum())
    save_arrays(folder / "fits" / model, **arrays, deltas=fit.deltas, gammas=fit.gammas)
    return {"components": list(map(names_of, components)), "perplexity": round(float(np.exp(fit.entropy)), 3)}


def _count(folder: Path, linked: LinkedCorpus, exchanges: dict[str, Exchange], shard: int) -> None:
    text = linked.read([shard])
    for model, exchange in exchanges.items():
        events, components = (
            events_of(text, model),
            load_array(folder / "fits" / model, "components").tolist(),
        )
        counts = np.concatenate(
            [count_outcomes(events, text.around, each, number) for number, each in enumerate(components)]
        )
        exchange.send(shard, counts, sections_of(counts["context"], exchange.receivers))


def _build(folder: Path, exchanges: dict[str, Exchange], section: int) -> None:
    slots = {}
    for model, exchange in exchanges.items():
        deltas, gammas = load_arrays(folder / "fits" / model, ("deltas", "gammas"))
        slots[model] = table_section(exchange.receive(section), deltas, gammas, exchange.receivers)
    for model, each in slots.items():
        save_arrays(part_of(folder / "sections", model, section), slots=each)


def context_models(
    spark: Spark,
    folder: Path,
    linked: LinkedCorpus,
    models: list[str],
    equation: int,
) -> dict[str, Any]:
    shards = linked.corpus.shards
    fits = spark.map(_fit, models, folder, linked, equation)
    sections = 1 << (len(shards) - 1).bit_length()
    exchanges = {model: Exchange(folder / model, len(shards), sections) for model in models}
    spark.map(_count, shards, folder, linked, exchanges)
    spark.map(_build, range(sections), folder, exchanges)
    for exchange in exchanges.values():
        exchange.discard()
    return {"sections": sections, "models": dict(zip(models, fits, strict=True))}


def join_context_models(built: Stage, out: Path) -> None:
    for model in built.summary["models"]:
        copy_folder(built.folder / "fits" / model, out / model)
        bounds = join_parts(built.folder / "sections", model, built.summary["sections"], "slots", out / model)
        add_array(out / model, "bounds", bounds)
