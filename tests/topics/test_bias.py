import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from topicmt.corpus.sentences import START, sentences_from
from topicmt.lm.model import score_words
from topicmt.native.grouping import offsets_of
from topicmt.topics.passages import cut_into_units
from topicmt.translate.adapting import Adapter
from topicmt.translate.line import Line


@given(st.lists(st.tuples(st.integers(1, 60), st.integers(0, 40))))
def test_passages_overlap_cover_everything_and_keep_to_a_document(sentences):
    offsets = offsets_of([length for length, _ in sentences])
    documents = np.cumsum([change == 0 for _, change in sentences])
    passages = cut_into_units(offsets, documents, "passage").tolist()
    assert {row for bounds in passages for row in range(*bounds)} == set(range(len(sentences)))
    for (first, end), after in zip(passages, [*passages[1:], None], strict=False):
        assert documents[first] == documents[end - 1]
        assert offsets[end] - offsets[first] < 360
        if after and documents[after[0]] == documents[first]:
            assert first < after[0] < end
    assert len(cut_into_units(offsets, documents, "document")) >= len(set(documents))


def search(model, text):
    [sentence], adapter = (
        Line(model, text, tokenized=True).sentences,
        Adapter(model, "mix", model.weights("mix")),
    )
    topics = adapter.topics(sentence)
    scorers = adapter.scorers(sentence, topics)
    return topics.related, scorers, *adapter._decoder.decode(scorers, sentence.input), adapter.features


@pytest.mark.parametrize(
    ("text", "term", "other"), [("повар сыр", "cheese", "rotor"), ("ротор", "rotor", "soup")]
)
def test_the_source_retrieves_target_text_on_its_topic(translator, text, term, other):
    model = translator.model
    words = model.extras.collection.text.select(search(model, text)[0].ids[:10]).words.tolist()
    assert model.target_vocabulary.id_of(term) in words
    assert model.target_vocabulary.id_of(other) not in words


def test_the_feature_is_what_equation_1_adds(translator):
    model = translator.model
    related, scorers, found, options, names = search(model, "повар сыр стар режет .")
    counts, share = Counter(), scorers.joints.trigrams.share[0]
    for row, score in zip(*related, strict=True):
        own = [START, *model.extras.collection.text.select(np.array([row])).words.tolist()]
        weight = (score / related.weights[0]) ** 2
        counts[()] += weight * (len(own) - 1)
        for ngram in (own[at : at + order] for order in (1, 2, 3) for at in range(len(own) - order + 1)):
            counts[tuple(ngram)] += weight
    words, expected = [START, *options.words[found.places(options).words].tolist()], 0
    for at in range(1, len(words)):
        trigram = tuple(words[max(at - 2, 0) : at + 1])
        bias = counts[trigram[-1:]] / counts[()]
        for order in range(2, len(trigram) + 1):
            bias = (counts[trigram[-order:]] + bias) / (counts[trigram[-order:-1]] + 1)
        general = math.exp(score_words(scorers.lm, sentences_from([trigram]), whole=False)[-2])
        expected += math.log((1 - share) * general + share * bias) - math.log(general)
    assert 0 < share < 1
    assert share != 0.1  # where the estimate starts
    assert found.features[0, names.index("bias_lm")] == pytest.approx(expected, abs=1e-3)
