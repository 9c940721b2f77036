import json
import math
from collections import Counter
from html.parser import HTMLParser

import numpy as np
import pytest

import topicmt
from tests import toy
from topicmt.evaluate.significance import paired_bootstrap
from topicmt.topics.cluster_counts import CLUSTER_COUNT, COUNT_OF_CODE, cluster_counts_of
from topicmt.topics.inference import Ranked
from topicmt.translate.line import Line

KITCHEN, TURBINE, EITHER = "Повар суп стар греет.", "Ротор пар мал двигает.", "Лезво нов режет."


@pytest.mark.parametrize("mode", ["cluster", "mix"])
def test_the_topic_picks_the_term(trained, mode):
    translator = topicmt.Translator.load(trained.model, adapt=mode)
    assert translator.translate(["Повар лезво держит.", "Ротор лезво держит."]) == [
        "The cook holds the knife.",
        "The rotor holds the blade.",
    ]
    for context, term in ((KITCHEN, "knife"), (TURBINE, "blade")):
        assert term in translator.translate([context, "", EITHER], document=True)[2]


def test_lines_are_independent_without_a_document(translator):
    assert translator.translate([KITCHEN, EITHER])[1] == translator.translate([TURBINE, EITHER])[1]


def test_evaluate_uses_the_documents_unless_told_not_to(trained, tmp_path):
    rows = [
        {"ru": source, "en": target, "doc_id": term}
        for term, first in (("knife", KITCHEN), ("blade", TURBINE))
        for source, target in ((first, "-"), ("Лезво нов лезво режет.", f"The new {term} cuts the {term}."))
    ]
    test = toy.write_tsv(tmp_path / "test.tsv", rows)
    with_context, without = (
        topicmt.evaluate_model(trained.model, test, context=each).translations for each in (True, False)
    )
    assert with_context[1::2] == [row["en"] for row in rows[1::2]]
    assert without[1] == without[3]


@pytest.mark.parametrize("mode", ["cluster", "mix"])
def test_a_query_with_no_known_word_gets_the_pooled_model(trained, mode):
    (best,) = topicmt.Translator.load(trained.model, adapt=mode).nbest("ЩЩ 12.", 1)
    assert (best.topics, sorted(best.translation)) == ({}, sorted("ЩЩ 12."))


def test_documents_are_ranked_by_pivoted_tf_idf(trained, translator):
    rejected = {(row["ru"], row["en"]) for row in toy.pairs(6, seed=1)}
    bags = {}
    for row in trained.rows:
        if (row["ru"], row["en"]) not in rejected:
            bags.setdefault(row["doc_id"], Counter()).update(
                word for word in topicmt.tokenize(row["ru"].lower(), "ru") if word.isalpha()
            )
    frequencies = Counter(word for bag in bags.values() for word in bag)
    bags = {
        name: {word: n for word, n in bag.items() if frequencies[word] <= len(bags) / 2}
        for name, bag in bags.items()
    }
    pivot = np.mean([len(bag) for bag in bags.values()])

    def score(bag):
        shared = sum(
            (1 + math.log(bag[word])) * math.log(81 / frequencies[word])
            for word in ("повар", "суп")
            if word in bag
        )
        return shared / (1 + math.log(np.mean(list(bag.values())))) / (0.8 * pivot + 0.2 * len(bag))

    found = next(translator.stream([KITCHEN], explain=True))[0].documents
    assert [each["score"] for each in found] == pytest.approx(
        sorted(map(score, bags.values()), reverse=True)[:10], rel=1e-4
    )
    assert [each["score"] for each in found] == pytest.approx(
        [score(bags[each["doc_id"]]) for each in found], rel=1e-4
    )


def test_the_majority_wins_and_a_tie_goes_to_the_best_document(translator):
    model = translator.model
    clusters = np.load(model.folder / "pooled/topics/clusters.npy")
    zeros, ones = np.flatnonzero(clusters == 0), np.flatnonzero(clusters == 1)
    for documents, winner in (
        ([ones[0], *zeros[:2]], 0),
        ([ones[0], *zeros[:2], ones[1]], 1),
        ([zeros[0], ones[0]], 0),
    ):
        context = Ranked(np.array(documents), np.ones(len(documents)))
        assert model.finder.vote(Line(model, "x").sentences[0].words, context).clusters.ids.tolist() == [
            winner
        ]


@pytest.fixture(scope="module")
def aligned_alone(trained, tmp_path_factory):
    arguments = trained.arguments | {"settings": {"corpus.shard_pairs": 500, "topics.clusters": 2}}
    return topicmt.train(**arguments, config="ito-2008", out=tmp_path_factory.mktemp("ito") / "model")


def test_the_papers_recipe_is_untuned_and_each_cluster_has_its_own_rules(aligned_alone, tmp_path):
    translator = topicmt.Translator.load(aligned_alone)
    assert (translator.mode, list(aligned_alone.glob("weights/*"))) == ("cluster", [])
    assert {
        next(translator.stream(["лезво"], cluster=number))[0].translation.split()[-1] for number in range(2)
    } == {"knife", "blade"}
    assert all(cluster.own for cluster in translator.model.clusters)


def test_a_clusters_counts_score_as_a_model_trained_on_it_alone(trained, aligned_alone):
    """The toy corpus aligns alike either way, so the two ways of making a cluster's model must agree."""
    shared, alone = (
        topicmt.Translator.load(model, adapt="cluster") for model in (trained.model, aligned_alone)
    )
    one, other = (next(each.stream(["лезво"], cluster=0, nbest=9)) for each in (shared, alone))
    one, other = ({each.translation: each.features for each in results} for results in (one, other))
    (term,) = {"knife", "blade"} & set(one)
    for name in ("source_given_target", "target_given_source", "source_lexical", "target_lexical"):
        assert one[term][name] == pytest.approx(other[term][name], abs=0.15)


def test_whole_documents_are_clustered_and_retrieved_in_place_of_their_sentences(trained, tmp_path):
    texts = [
        {"doc_id": f"0-{number}", "text": "хлеб сыр" if number < 40 else "вал насос"} for number in range(80)
    ]
    documents = toy.write_tsv(tmp_path / "documents.tsv", [*texts, {"doc_id": "extra", "text": "ротор"}])
    model = topicmt.train(**trained.arguments, documents=documents, tune=False, out=tmp_path / "model")
    clusters = topicmt.describe_topics(model)
    assert sorted(sorted(each["top_terms"]) for each in clusters) == [["вал", "насос"], ["сыр", "хлеб"]]
    assert [
        each["doc_id"]
        for each in next(topicmt.Translator.load(model).stream(["ротор"], explain=True))[0].documents
    ] == ["extra"]


def test_large_counts_are_stored_nearly_and_small_ones_exactly():
    counted = np.zeros(4, CLUSTER_COUNT)
    counted["count"] = [1, 32767, 32768, 3_000_000_000]
    stored = COUNT_OF_CODE[cluster_counts_of(np.arange(4), counted).codes[:, 0]]
    assert stored.tolist() == [1, 32767, 32768, pytest.approx(3e9, rel=3e-4)]


def test_json_shows_the_topics_the_documents_and_the_phrases(command, trained):
    result = json.loads(command("translate", trained.model, "--json", text=KITCHEN).stdout)
    assert sum(result["topics"].values()) == pytest.approx(1)
    assert all(int(each["doc_id"][2:]) % 2 == 0 for each in result["documents"]) and result["documents"]
    assert " ".join(each["target"] for each in result["phrases"]) == "the cook heats the old soup ."
    links = {
        (each["source"].split()[i], each["target"].split()[j])
        for each in result["phrases"]
        for i, j in each["links"]
    }
    assert links >= {("суп", "soup"), ("стар", "old")}


def test_topics_lists_the_clusters_and_a_words_translations(command, trained):
    assert (
        "100% of the pairs have their cluster's commonest domain" in command("topics", trained.model).stdout
    )
    clusters = json.loads(command("topics", trained.model, "--word", "лезво", "--json").stdout)
    assert {(*each["domains"], each["translations"][0]["word"]) for each in clusters} == {
        ("kitchen", "knife"),
        ("turbine", "blade"),
    }


def test_the_report_keeps_the_corpus_text_as_text(spark, tmp_path):
    rows = [row | {"domain": f"<script>{row['domain']}</script>"} for row in toy.pairs(40)]
    corpus = toy.write_tsv(tmp_path / "train.tsv", rows)
    model = topicmt.train(
        corpus, source="ru", target="en", tune=False, settings={"topics.clusters": 2}, out=tmp_path / "model"
    )
    parser, tags, text = HTMLParser(), set(), []
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.add(tag), text.append
    parser.feed(topicmt.write_report(model, out=tmp_path / "report.html").read_text("utf-8"))
    assert "svg" in tags and not tags & {"script", "link", "img"}
    assert "<script>kitchen</script> 100%" in "".join(text)
    assert "лезво" in text and "knife (" in "".join(text)


def test_the_experiment_makes_every_row_and_resumes(trained, without_jobs, tmp_path, monkeypatch):
    arguments = trained.arguments | {
        "test": toy.write_tsv(tmp_path / "test.tsv", toy.pairs(4, seed=2)),
        "out": tmp_path / "out",
    }
    arguments["settings"] = {"adapt.alignment": "shared", "tune.rounds": 1}
    tables = topicmt.experiment_topics(**arguments, word="лезво")
    paper, perplexity, word, tuned, controls = tables.values()
    bleu = {row["system"]: row["BLEU"] for row in paper}
    assert (len(paper), len(tuned), len(controls), perplexity[0]["words"]) == (12, 3, 5, 1)
    assert bleu["Cluster-5-oracle"] >= bleu["Cluster-5"] > 20
    assert {row["translation"] for row in word} == {"knife", "blade"}
    monkeypatch.setattr("topicmt.experiments.systems.train", None)
    monkeypatch.setattr("topicmt.experiments.systems.Translator", None)
    assert topicmt.experiment_topics(**arguments, word="лезво") == tables
    assert "| Baseline2 |" in (tmp_path / "out/tables.md").read_text("utf-8")


def test_a_word_in_capitals_still_retrieves(translator):
    assert translator.nbest("ЩЩ ПОВАР", 1)[0].topics == translator.nbest("повар", 1)[0].topics != {}


def test_like_systems_do_not_differ_significantly():
    references = [row["en"] for row in toy.pairs(5)]
    worse = [text.replace("the", "a") for text in references]
    assert (
        paired_bootstrap(worse, references, references, "en")
        < 0.05
        < paired_bootstrap(worse, worse, references, "en")
    )
