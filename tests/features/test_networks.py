import numpy as np

import topicmt
from topicmt.features.order_network import REACH
from topicmt.translate.adapting import Adapter
from topicmt.translate.line import Line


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
