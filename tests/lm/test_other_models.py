import numpy as np
import pytest
import torch

from topicmt.config import RnnSettings
from topicmt.corpus.sentences import FIRST_WORD, sentences_from
from topicmt.lm.classes import induce_classes
from topicmt.lm.model import by_sentence
from topicmt.lm.recurrent import BOUNDARY_RANK, RecurrentModel
from topicmt.lm.recurrent_training import _Network, train_recurrent
from topicmt.store.arrays import save_arrays


def test_words_with_the_same_neighbours_share_a_class():
    random, kinds = np.random.default_rng(0), [range(3, 8), range(8, 20), range(20, 30)]
    text = sentences_from([[random.choice(kind) for kind in kinds] for _ in range(500)] + [[30]])
    classes = induce_classes(text, 32, 5)
    assert sorted(len(set(classes["of_word"][kind])) for kind in kinds) == [1, 1, 1]
    assert len({*classes["of_word"][3:30]} - {classes["of_word"][30]}) == 3
    assert classes["of_word"][classes["commonest"][2:]].tolist() == [2, 3, 4]


def test_plain_arrays_score_as_torch_does(tmp_path):
    words, random = 3000, np.random.default_rng(0)
    torch.manual_seed(0)
    network, ranks = _Network(words, 32, 0), np.r_[1, BOUNDARY_RANK, BOUNDARY_RANK, FIRST_WORD:words]
    save_arrays(tmp_path / "rnn", **network.arrays(), ranks=ranks, rare_shares=np.zeros(words))
    sentences = [
        [7, 600, *random.integers(FIRST_WORD, words, size).tolist()] for size in (0, 3, 3, 700, 700)
    ] + [[]]
    text = sentences_from(sentences)
    scores = by_sentence(text, RecurrentModel(tmp_path / "rnn").score_words(text))
    losses = [network(torch.tensor([0, *each, 0])[:, None]).item() * (len(each) + 1) for each in sentences]
    assert -scores == pytest.approx(losses, rel=1e-4)


def test_it_learns_what_no_five_gram_sees(tmp_path):
    """A sentence ends with the word that it starts with."""
    text = sentences_from([[first, *[9] * 5, first] for first in (3, 4, 5)] * 300 + [[10], [11]])
    arrays = train_recurrent(
        lambda _: text, np.bincount(text.words), RnnSettings(hidden=32, passes=160, threads=1)
    )
    save_arrays(tmp_path / "rnn", **arrays)
    endings = sentences_from([[4, *[9] * 5, last] for last in (3, 4, 5, 9, 10, 11)])
    last = np.exp(RecurrentModel(tmp_path / "rnn").score_words(endings)[6::8])
    assert last[1] > 0.8
    assert last[4] == last[5] > 0
    assert last.sum() <= 1
