"""Stage 4d: the order network and the joint network. A task trains each, on a bounded sample of the pairs."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from topicmt.config import NetworkSettings
from topicmt.features.events import Linked, events_of, orders_of
from topicmt.features.joint_network import JointLayout, learn_words
from topicmt.features.network import untrained
from topicmt.features.order_network import OrderLayout, learn_orders
from topicmt.pipeline.linked import LinkedCorpus
from topicmt.pipeline.spark import Spark
from topicmt.pipeline.word_classes import sampled_shards
from topicmt.store.arrays import save_arrays

_MOST_SHARDS, _PAIRS_AT_ONCE, _FEWEST_PARTS = 20, 30_000, 4
_RATE = 0.02


def _parts(
    linked: LinkedCorpus, settings: NetworkSettings, random: np.random.Generator
) -> Iterator[tuple[Linked, float]]:
    """Each with the share of training that is still to come."""
    text = linked.read(sampled_shards(linked.corpus, _MOST_SHARDS))
    pairs = len(text.source.offsets) - 1
    budget = max(min(settings.passes * pairs, settings.words * pairs // len(text.source.words)), 1)
    order = np.concatenate([random.permutation(pairs) for _ in range(1 + budget // pairs)])[:budget]
    count = min(max(budget // _PAIRS_AT_ONCE, _FEWEST_PARTS), budget)
    for number, rows in enumerate(np.array_split(order, count)):
        yield text.select(rows), 1 - number / count


def _train(folder: Path, linked: LinkedCorpus, settings: NetworkSettings, name: str) -> list[float]:
    source, target = linked.word_classes()
    random, errors = np.random.default_rng(0), []
    of_order, of_joint = OrderLayout(source), JointLayout(source, target)
    learning = untrained(*(of_order if name == "order" else of_joint).shape)
    for text, to_come in _parts(linked, settings, random):
        learning = learning._replace(rate=_RATE * to_come)
        if name == "order":
            errors.append(learn_orders(learning, of_order.inputs(text.source), orders_of(text)))
        else:
            errors.append(
                learn_words(learning, *of_joint.examples(text.source, events_of(text, "bigram"), random))
            )
    save_arrays(folder / "networks" / name, rows=learning.rows)
    return np.round(errors, 4).tolist()


def networks(spark: Spark, folder: Path, linked: LinkedCorpus, settings: NetworkSettings) -> dict[str, Any]:
    return dict(
        zip(settings.names(), spark.map(_train, settings.names(), folder, linked, settings), strict=True)
    )
