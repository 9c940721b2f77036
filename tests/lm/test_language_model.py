import math
from collections import Counter
from functools import cache, partial

import kenlm
import numpy as np
import pytest

from topicmt.corpus.sentences import END, FIRST_WORD, START, UNKNOWN, sentences_from
from topicmt.lm.arpa import escape_markers, write_arpa
from topicmt.lm.kneser_ney import estimate_whole
from topicmt.lm.model import load_language_model, score_sentences
from topicmt.pipeline.language_model import estimate, join_language_model
from topicmt.store.arrays import save_arrays

WORDS = ["", "", "", "<s>", "</s>", "<unk>", "&lt;s&gt;", *(f"w{number}" for number in range(7, 600))]


def random_text(count, seed):
    random = np.random.default_rng(seed)
    return [
        (FIRST_WORD + (random.zipf(1.5, random.integers(0, 12)) - 1) % (len(WORDS) - FIRST_WORD)).tolist()
        for _ in range(count)
    ]


TRAIN, TEST = random_text(1500, 0), [*random_text(60, 1), [UNKNOWN, 3, UNKNOWN]]


def textbook_scorer(text, order):
    padded = [(START, *sentence, END) for sentence in text]
    seen = Counter(
        s[max(0, end - n) : end]
        for s in padded
        for end in range(2, len(s) + 1)
        for n in range(1, min(order, end) + 1)
    )
    counts = Counter(
        {ngram: count for ngram, count in seen.items() if len(ngram) == order or ngram[0] == START}
    )
    counts.update(ngram[1:] for ngram in seen if len(ngram) > 1)

    @cache
    def discounts(length):
        n = Counter(count for ngram, count in counts.items() if len(ngram) == length)
        return [0, *(k - (k + 1) * n[1] / (n[1] + 2 * n[2]) * n[k + 1] / n[k] for k in (1, 2, 3))]

    following = {}
    for ngram, count in counts.items():
        following.setdefault(ngram[:-1], []).append(count)

    def probability(ngram):
        if not ngram:
            return 1 / (len(following[()]) + 1)
        if ngram[:-1] not in following:
            return probability(ngram[1:])
        discount, siblings = discounts(len(ngram)), following[ngram[:-1]]
        spare = sum(discount[min(count, 3)] for count in siblings)
        return (counts[ngram] - discount[min(counts[ngram], 3)] + spare * probability(ngram[1:])) / sum(
            siblings
        )

    def score(sentence):
        words = (START, *sentence, END)
        return sum(
            math.log(probability(words[max(0, end - order) : end])) for end in range(2, len(words) + 1)
        )

    return score


def whole(folder, text, order, prune=(0,)):
    save_arrays(folder, **estimate_whole(sentences_from(text), len(WORDS), order, list(prune)))
    return folder


def scores(folder, text=TEST):
    return score_sentences(load_language_model(folder), sentences_from(text))


@pytest.mark.parametrize("order", [2, 3, 5])
def test_scores_are_the_textbooks(tmp_path, order):
    assert scores(whole(tmp_path / "lm", TRAIN, order)) == pytest.approx(
        list(map(textbook_scorer(TRAIN, order), TEST)), abs=1e-3
    )


def test_spark_gives_the_same_model_as_one_bucket(spark, tmp_path):
    shards = [sentences_from(TRAIN[at::3]) for at in range(3)]
    summary = estimate(spark, tmp_path, partial(list.__getitem__, shards), 3, np.ones(len(WORDS)), 5, [0])
    join_language_model(tmp_path, summary["sections"], tmp_path / "joined")
    assert scores(tmp_path / "joined") == pytest.approx(scores(whole(tmp_path / "lm", TRAIN, 5)), abs=1e-4)


@pytest.mark.parametrize(
    ("text", "order", "prune"),
    [(TRAIN, 5, [0]), (TRAIN, 6, [0]), (TRAIN, 4, [0, 1, 2]), ([[7, 8], [7, 8]], 5, [0])],
)
def test_kenlm_reads_our_arpa_and_agrees(tmp_path, text, order, prune):
    folder = whole(tmp_path / "lm", text, order, prune)
    write_arpa(folder, list(map(escape_markers, WORDS)), tmp_path / "lm.arpa")
    theirs = kenlm.Model(str(tmp_path / "lm.arpa"))
    spelt = ["unseen", "", "</s>", "&lt;s&gt;", "&lt;/s&gt;", "&lt;unk&gt;", "&amp;lt;s&amp;gt;", *WORDS[7:]]
    expected = [theirs.score(" ".join(spelt[word] for word in sentence)) * math.log(10) for sentence in TEST]
    assert scores(folder) == pytest.approx(expected, abs=1e-3)

    following = {spelt[word] for sentence in text for word in sentence} | {"unseen", "</s>"}
    for context in ("", "w7", "&lt;s&gt; &lt;s&gt; &lt;/s&gt;"):
        last_scores = (list(theirs.full_scores(f"{context} {word}", eos=False))[-1][0] for word in following)
        assert sum(10**score for score in last_scores) == pytest.approx(1, abs=1e-3)
