"""Training the recurrent language model, with torch. Its weights leave as plain arrays."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count

import numpy as np
import torch
from torch import nn

from topicmt.config import RnnSettings
from topicmt.corpus.sentences import END, START, Sentences
from topicmt.lm.recurrent import BOUNDARY_RANK, RARE_RANK
from topicmt.native.grouping import ranges
from topicmt.native.jit import Array

_MOST_WORDS, _FEWEST_USES = 40_000, 2
_BANDS = (500, 2500, 10_000)
_BATCH_WORDS, _LONGEST_SENTENCE = 1200, 100
_LEARNING_RATE, _WARM_UP_SHARE, _LARGEST_GRADIENT = 6e-3, 0.01, 1.0
_DROPOUT_PER_PASS, _MOST_DROPOUT = 0.06, 0.3  # text that is read once cannot be learnt by heart
_PADDING = -1


class _Network(nn.Module):
    def __init__(self, words: int, hidden: int, dropout: float) -> None:
        super().__init__()
        self.bands = [first for first in _BANDS if first < words] or [words - 1]
        self.embeddings = nn.Embedding(words, hidden // 2)
        nn.init.normal_(self.embeddings.weight, std=0.2)
        self.lstm, self.dropout = nn.LSTM(hidden // 2, hidden), nn.Dropout(dropout)
        self.softmax = nn.AdaptiveLogSoftmaxWithLoss(hidden, words, self.bands, 2.0, head_bias=True)

    def forward(self, batch: torch.Tensor) -> torch.Tensor:
        """The loss on sentences that stand in columns, between boundaries."""
        hidden = self.lstm(self.dropout(self.embeddings(batch[:-1].clamp(min=0))))[0]
        is_word = batch[1:] != _PADDING
        return self.softmax(self.dropout(hidden[is_word]), batch[1:][is_word]).loss

    def arrays(self) -> dict[str, Array]:
        own = {name: values.cpu().numpy() for name, values in self.state_dict().items()}
        arrays = {
            "bands": np.array(self.bands),
            "embeddings": own["embeddings.weight"],
            "gates": np.hstack([own["lstm.weight_ih_l0"], own["lstm.weight_hh_l0"]]),
            "gate_bias": own["lstm.bias_ih_l0"] + own["lstm.bias_hh_l0"],
            "head": own["softmax.head.weight"],
            "head_bias": own["softmax.head.bias"],
        }
        for band in range(len(self.bands)):
            arrays[f"projection_{band}"] = own[f"softmax.tail.{band}.0.weight"]
            arrays[f"tail_{band}"] = own[f"softmax.tail.{band}.1.weight"]
        return arrays


def _ranked(uses: Array) -> tuple[Array, Array]:
    """Each word's rank, and the log of its share of that rank: rare words have one between them."""
    common = np.argsort(-uses, kind="stable")[: min(_MOST_WORDS, np.count_nonzero(uses >= _FEWEST_USES))]
    ranks = np.full(len(uses), RARE_RANK, np.int32)
    ranks[common], ranks[[START, END]] = RARE_RANK + 1 + np.arange(len(common)), BOUNDARY_RANK
    is_rare = ranks == RARE_RANK
    with np.errstate(divide="ignore"):
        return ranks, np.where(is_rare, np.log(uses / max(uses[is_rare].sum(), 1)), 0).astype(np.float32)


def _batches(text: Sentences, random: np.random.Generator) -> Iterator[Array]:
    """In random order, each of sentences of like length. A long sentence is cut short."""
    lengths = np.minimum(text.lengths(), _LONGEST_SENTENCE)
    is_whole = lengths == text.lengths()
    order = np.argsort(lengths + 4 * random.random(len(lengths)))
    cuts = np.flatnonzero(np.diff(np.cumsum(lengths[order] + 1) // _BATCH_WORDS)) + 1
    groups = np.split(order, cuts)
    for rows in (groups[at] for at in random.permutation(len(groups))):
        own = lengths[rows]
        batch = np.full((len(rows), own.max() + 2), _PADDING)
        batch[:, 1:-1][np.arange(own.max()) < own[:, None]] = text.words[ranges(text.offsets[rows], own)]
        batch[:, 0] = BOUNDARY_RANK
        batch[np.arange(len(rows)), own + 1] = np.where(is_whole[rows], BOUNDARY_RANK, _PADDING)
        yield np.ascontiguousarray(batch.T)


@contextmanager
def _seeded(threads: int) -> Iterator[None]:
    """A small corpus is trained on in the caller's process, whose settings must come back."""
    callers_threads = torch.get_num_threads()
    with torch.random.fork_rng():
        torch.manual_seed(0)
        torch.set_num_threads(threads)
        torch.set_flush_denormal(True)
        try:
            yield
        finally:
            torch.set_flush_denormal(False)
            torch.set_num_threads(callers_threads)


def train_recurrent(part: Callable[[int], Sentences], uses: Array, settings: RnnSettings) -> dict[str, Array]:
    """`part` gives the text to read in each round, from 0 on. `uses` counts each word in all the text."""
    with _seeded(settings.threads):
        return _trained(part, uses, settings)


def _trained(part: Callable[[int], Sentences], uses: Array, settings: RnnSettings) -> dict[str, Array]:
    budget = min(settings.words, settings.passes * int(uses.sum()))
    ranks, rare_shares = _ranked(uses)
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    dropout = min(_DROPOUT_PER_PASS * max(budget / uses.sum() - 1.5, 0), _MOST_DROPOUT)
    network = _Network(max(int(ranks.max()), RARE_RANK) + 1, settings.hidden, dropout).to(device)
    optimiser = torch.optim.AdamW(network.parameters(), betas=(0.9, 0.99), weight_decay=0.02, fused=True)
    random, read = np.random.default_rng(0), 0
    for batch in (batch for number in count() for batch in _batches(part(number).mapped(ranks), random)):
        read += int(np.count_nonzero(batch > BOUNDARY_RANK))
        if read >= budget:
            break
        done = read / budget
        optimiser.param_groups[0]["lr"] = _LEARNING_RATE * min(done / _WARM_UP_SHARE, 1 - done)
        optimiser.zero_grad()
        network(torch.from_numpy(batch).to(device)).backward()
        nn.utils.clip_grad_norm_(network.lstm.parameters(), _LARGEST_GRADIENT)
        optimiser.step()
    return network.arrays() | {"ranks": ranks, "rare_shares": rare_shares}
