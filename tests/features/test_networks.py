from types import SimpleNamespace

import numpy as np
import pytest

import topicmt
from topicmt.features.encoder import Encoder, Inputs, encode
from topicmt.features.order import REACH
from topicmt.translate.adapting import Adapter
from topicmt.translate.line import Line
from topicmt.tune.networks.encoder import EncoderTraining, Gradients, propagate


def small_encoder():
    random = np.random.default_rng(0)
    encoder = EncoderTraining(SimpleNamespace(rows=9), 16, 2, 16, random).encoder
    return encoder, Inputs(random.integers(1, 9, (12, 2), np.int32), np.array([0, 5, 12]))


def scorers_for(model, text):
    [sentence] = Line(model, text, tokenized=True).sentences
    adapter = Adapter(model, "none", model.weights("none"))
    return adapter.scorers(sentence, adapter.topics(sentence))


def test_the_order_network_learns_that_adjectives_and_verbs_move(translator):
    regrets = np.diff(scorers_for(translator.model, "повар стар хлеб режет .").joints.order.regrets)
    before_next, before_last = regrets[:, REACH + 1], regrets[:, REACH - 1]
    assert (before_next > 0).tolist() == [True, False, True, False, False]
    assert (before_last > 0).tolist() == [False, False, True, False, True]


def test_the_joint_network_picks_the_sense_that_the_neighbours_call_for(trained, tmp_path):
    translator = topicmt.Translator.load(trained.variant(tmp_path / "model", {"networks.passes": 30}))

    def preference(text):
        scores = {
            each.translation: each.features["joint_network"]
            for each in translator.nbest(text, 200, tokenized=True)
        }
        knife = next(each for each in scores if "knife" in each and each.replace("knife", "blade") in scores)
        return scores[knife] - scores[knife.replace("knife", "blade")]

    assert preference("повар лезво держит .") > 0 > preference("ротор лезво держит .")


def test_the_encoder_reads_each_sentence_alone_and_sees_all_of_it():
    encoder, inputs = small_encoder()
    whole = encode(encoder, inputs)[0]
    alone = encode(encoder, Inputs(inputs.rows[5:], np.array([0, 7])))[0]
    np.testing.assert_allclose(whole[5:], alone, atol=1e-5)
    inputs.rows[8] = 0
    assert np.abs(encode(encoder, inputs)[0] - whole).any(axis=1).tolist() == [False] * 5 + [True] * 7


def test_the_gradients_are_the_slopes_found_by_moving_each_weight():
    (encoder, inputs), random, layers = small_encoder(), np.random.default_rng(1), []
    out, last = encode(encoder, inputs, layers)
    slopes = random.standard_normal(out.shape, np.float32)
    gradients = Gradients(*map(np.zeros_like, encoder[1:]))
    of_embeddings = np.zeros_like(encoder.embeddings)
    np.add.at(
        of_embeddings,
        inputs.rows,
        propagate(encoder, inputs.offsets, layers, last, slopes, gradients)[:, None],
    )
    for name, gradient in zip(Encoder._fields, (of_embeddings, *gradients), strict=True):
        move = 2e-4 * random.standard_normal(gradient.shape, np.float32)
        up, down = (
            (encode(encoder._replace(**{name: getattr(encoder, name) + each}), inputs)[0] * slopes).sum(
                dtype=float
            )
            for each in (move, -move)
        )
        assert (up - down) / 2 == pytest.approx((gradient * move).sum(), rel=0.02), name
