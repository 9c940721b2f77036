"""Training a network and its encoder, a few sentences at a step."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from topicmt.config import NetworkSettings
from topicmt.features.encoder import Inputs, Layer, Reader, encode
from topicmt.features.events import Linked
from topicmt.features.network import Classes
from topicmt.native.jit import Array
from topicmt.tune.networks.encoder import EncoderTraining
from topicmt.tune.networks.joint import JointTraining
from topicmt.tune.networks.order import OrderTraining
from topicmt.tune.networks.steps import Batch

_PAIRS_AT_ONCE, _MOST_STEP_WORDS, _FEWEST_STEPS, _WARM_UP_SHARE = 30_000, 1000, 2000, 0.02


def _parts(text: Linked, settings: NetworkSettings, random: np.random.Generator) -> list[Array]:
    """The pairs to read, in order."""
    pairs = len(text.source.offsets) - 1
    budget = max(min(settings.passes * pairs, settings.words * pairs // len(text.source.words)), 1)
    order = np.concatenate([random.permutation(pairs) for _ in range(1 + budget // pairs)])[:budget]
    return np.array_split(order, 1 + budget // _PAIRS_AT_ONCE)


def _batches(inputs: Inputs, words: int) -> Iterator[Batch]:
    cuts = np.flatnonzero(np.diff(inputs.offsets[:-1] // words, prepend=-1, append=-1))
    for first, end in pairwise(cuts.tolist()):
        offsets = inputs.offsets[first : end + 1]
        own = slice(offsets[0], offsets[-1])
        yield Batch(slice(first, end), own, Inputs(inputs.rows[own], offsets - offsets[0]))


def _step(body: EncoderTraining, head: OrderTraining | JointTraining, batch: Batch, pace: float) -> float:
    layers: list[Layer] = []
    encoded, last = encode(body.encoder, batch.inputs, layers)
    slopes = np.zeros_like(encoded)
    error = head.step(batch, encoded, slopes, pace)
    body.step(batch.inputs, layers, last, slopes, pace)
    return error


def train_network(
    name: str, text: Linked, classes: list[Classes], settings: NetworkSettings
) -> tuple[dict[str, Array], list[float]]:
    """Its arrays, and the squared error for each position of each part, as it was before each step."""
    random, reader = np.random.default_rng(0), Reader(classes[0])
    head = OrderTraining(random) if name == "order" else JointTraining(classes[0], classes[1], random)
    body = EncoderTraining(reader, settings.width, settings.depth, head.inputs, random)
    parts, lengths = _parts(text, settings, random), text.source.lengths() + 1
    total, read, errors = sum(int(lengths[rows].sum()) for rows in parts), 0, []
    step_words = min(1 + total // _FEWEST_STEPS, _MOST_STEP_WORDS)
    for rows in parts:
        part, error = text.select(rows), 0.0
        head.read(part)
        for batch in _batches(reader.inputs(part.source), step_words):
            words = len(batch.inputs.rows)
            done, read = (read + words / 2) / total, read + words
            error += _step(body, head, batch, min(done / _WARM_UP_SHARE, 1 - done))
        errors.append(round(error / lengths[rows].sum(), 4))
    return body.encoder._asdict() | {"rows": head.rows}, errors
