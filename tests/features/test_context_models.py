import json
import math
from collections import Counter

import numpy as np
import pytest

from topicmt.align.links import LINK, Links
from topicmt.corpus.sentences import END, START, sentences_from
from topicmt.features.conditions import CANDIDATES, CONDITIONS, JUMP_KINDS, jump_kinds, names_of, surroundings
from topicmt.features.context_models import _score_jumps
from topicmt.features.events import Linked, count_outcomes, counts_for, events_of
from topicmt.features.mixture import FLOOR, ContextModel, table_section
from topicmt.native.grouping import offsets_of
from topicmt.native.hashing import Table, sections_of
from topicmt.tune.components import HeldOut, choose_components, fit_fixed_weights

CLASSES = (np.arange(20) % 3).astype(np.uint8)


def linked(sources, targets, links):
    source, pairs = sentences_from(sources), np.array([link for each in links for link in sorted(each)], LINK)
    return Linked(
        source,
        sentences_from(targets),
        Links(pairs, offsets_of(list(map(len, links)))),
        CLASSES,
        CLASSES,
    )


@pytest.fixture(scope="module")
def text():
    random = np.random.default_rng(0)
    sources, targets = (random.integers(3, 9, (300, 6)).tolist() for _ in range(2))
    return linked(sources, targets, [[*enumerate(random.permutation(6).tolist())] for _ in sources])


def test_surroundings_stop_at_a_sentence():
    around = surroundings(sentences_from([[5, 6], [7]]), CLASSES)
    assert around[:, :5].tolist() == [
        [START, START, START, 5, 6],
        [START, START, 5, 6, END],
        [START, 5, 6, END, END],
        [START, START, START, 7, END],
        [START, START, 7, END, END],
    ]


def test_an_unlinked_word_goes_with_the_next_and_makes_no_jump():
    text = linked([[9], [3, 4, 5, 6]], [[9], [10, 11, 12, 13]], [[], [(2, 1), (3, 1), (0, 2)]])
    bigrams, jumps = events_of(text, "bigram")[1:], events_of(text, "jump_from")[1:]
    own_word = text.around[:, CONDITIONS.index("f0")]
    assert own_word[bigrams["row"]].tolist() == [5, 5, 3, 3]
    assert bigrams["history"][:, [0, 2]].tolist() == [[START, START], [10, 6], [11, 6], [12, 3]]
    assert own_word[jumps["row"]].tolist() == [START, 6]
    assert jumps["outcome"].tolist() == jump_kinds(np.array([3, -3])).tolist()
    translations = events_of(text, "lexical")["outcome"][1:].tolist()
    assert translations[1] == 0 != translations[0] != translations[2] == translations[3]


def context_of(text, event, component):
    return tuple(text.around[event["row"], CONDITIONS.index(name)] for name in names_of(component))


def test_the_table_gives_equation_3(text):
    events, components, sections = events_of(text, "jump_to"), np.array(CANDIDATES["jump_to"][:5]), 4
    deltas, gammas = np.random.default_rng(1).random((2, 5))
    counts = np.concatenate(
        [count_outcomes(events, text.around, int(each), at) for at, each in enumerate(components)]
    )
    parts = [
        table_section(counts[sections_of(counts["context"], sections) == at], deltas, gammas, sections)
        for at in range(sections)
    ]
    model = ContextModel(Table(np.concatenate(parts), offsets_of(list(map(len, parts)))), components, 0.0)
    scores = np.empty((len(text.around), JUMP_KINDS), np.float32)
    _score_jumps(model, text.around, np.zeros(JUMP_KINDS), scores)
    contexts = [Counter(context_of(text, event, each) for event in events) for each in components]
    whole = [
        Counter((context_of(text, event, each), event["outcome"]) for event in events) for each in components
    ]
    for event in events[:40]:
        share = total = 0
        for at, component in enumerate(components):
            context = context_of(text, event, component)
            if (seen := contexts[at][context]) > 1:
                weight = deltas[at] + gammas[at] * math.log(seen)
                share, total = share + weight * whole[at][context, event["outcome"]] / seen, total + weight
        assert scores[event["row"], event["outcome"]] == pytest.approx(
            math.log(share / total + FLOOR), abs=1e-4
        )
    assert np.exp(scores).sum(axis=1) == pytest.approx(1, abs=1e-3)


def test_selection_finds_the_context_that_matters_and_stops(text):
    events, candidates = events_of(text, "lexical"), CANDIDATES["lexical"]
    around = text.around[events["row"]]
    events["outcome"] = around[:, CONDITIONS.index("f0")] * 10 + around[:, CONDITIONS.index("f+1")]
    counts = np.array([counts_for(events[:300], events[300:], text.around, each) for each in candidates])
    held_out = HeldOut(counts[:, 0], counts[:, 1])
    fit = choose_components(held_out)
    assert {"f0", "f+1"} <= set(names_of(candidates[fit.chosen[1]]))
    assert len(fit.chosen) <= 3
    assert fit.entropy < 0.01
    assert not fit_fixed_weights(held_out).gammas.any()


def test_a_run_records_its_components(trained):
    chosen = json.loads((trained.model / "run.json").read_text())["context_models"]
    assert set(chosen) == set(CANDIDATES)
    assert any("f0" in names for names in chosen["lexical"]["components"])
