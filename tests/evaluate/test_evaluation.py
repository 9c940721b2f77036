import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sacrebleu.metrics import TER

from tests import toy
from topicmt.evaluate.edit_rate import edit_counts
from topicmt.evaluate.fidelity import fidelity
from topicmt.translate.translator import Translation

WORDS = st.lists(st.sampled_from("abcdeF"), max_size=14).map(" ".join)


@given(WORDS, WORDS)
def test_edits_are_sacrebleus(translation, reference):
    expected = TER().sentence_score(translation, [reference])
    assert edit_counts([translation], [reference], "en").tolist() == [
        [expected.num_edits, expected.ref_length]
    ]


@pytest.mark.parametrize("lengths", [(9, 9), (3, 12), (12, 2)])
def test_edits_are_sacrebleus_where_its_limits_bind(lengths):
    one, other = (
        " ".join(row["en"] for row in toy.pairs(1, size, seed)) for seed, size in enumerate(lengths)
    )
    assert edit_counts([one], [other], "en")[0, 0] == TER().sentence_score(one, [other]).num_edits


def test_what_is_lost_is_counted(translator):
    result = Translation("a <b>0.5 of 13 axle", 0, {}, {}, unknown=["щ"], terms=[("x", "axle"), ("y", "rod")])
    tallies = fidelity(translator.model, ["щ <b>0,5</b> 12 %s"], [result])
    assert [tallies[name] for name in ("numerals_kept", "tags_kept", "glossary_hits")] == [
        (2, 3),
        (1, 3),
        (1, 2),
    ]


def test_two_systems_are_compared_and_domains_scored(trained, tmp_path, command):
    rows = toy.pairs(6, seed=3)
    (tmp_path / "other.txt").write_text("".join(row["en"].replace("the", "a") + "\n" for row in rows))
    test = toy.write_tsv(tmp_path / "test.tsv", rows)
    report = json.loads(
        command("evaluate", trained.model, test, "--compare", tmp_path / "other.txt", "--json").stdout
    )
    assert report["bleu"] > report["compared"]["bleu"] and report["ter"] < report["compared"]["ter"]
    assert report["compared"]["p_value"] < 0.05
    assert {name: each["sentences"] for name, each in report["domains"].items()} == {
        "kitchen": 30,
        "turbine": 30,
    }
    numerals = sum(row["ru"].count("(") for row in rows)
    assert report["numerals_kept"] == {"found": numerals, "of": numerals}
