"""Numerals, tags and glossary terms, through a trained model."""

import logging
import re
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

import topicmt
from tests import toy
from topicmt import Translator
from topicmt.text.markup import tags_in

WORDS = [*toy.NOUNS["turbine"], *toy.ADJECTIVES, *toy.VERBS, "ЩЩ", ",", ".", "(", ")", ";"]
FIXED = [
    "12",
    "13",
    "(14a)",
    "7",
    "JP2005-518157",
    "H2SO4",
    "x = y + 2",
    "%s",
    "%d",
    "{0}",
    "https://a.example/1",
]
TAGS = ["<b>", "</b>", '<a href="x y">', "</a>", "<br/>", "<s>"]


def test_each_numeral_stays_with_its_own_noun(translator):
    assert (
        translator.translate("Насос (731) вал стар (8b) двигает.")
        == "The pump (731) moves the old shaft (8b)."
    )


def test_shared_tokens_stand_in_the_rules_for_their_values(translator):
    model = translator.model
    for numeral in ("12", "29"):
        assert model.lexicon.source_totals[model.source_vocabulary.id_of(numeral)] == 0
    assert model.lexicon.source_totals[model.source_vocabulary.id_of("⟦number⟧")] > 100


@given(st.lists(st.sampled_from(WORDS + FIXED + TAGS), max_size=25))
def test_nothing_fixed_is_lost_or_added(translator, items):
    text = " ".join(items)
    for result in translator.nbest(text, 4):
        output = result.translation
        assert Counter(re.findall(r"\d+", output)) == Counter(re.findall(r"\d+", text))
        assert all(output.count(item) >= items.count(item) for item in FIXED if item[0] != "(")
        assert re.findall("%[sd]", output) == re.findall("%[sd]", text)
        assert sorted(tags_in(output)) == sorted(tags_in(text))
        assert "⟦" not in output and "\ufffc" not in output


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Повар <b>хлеб</b> режет.", r"The cook cuts (the <b>|<b>the )bread</b>\."),
        ('<p id="1">Повар хлеб <i>режет</i>.</p>', r'<p id="1">The cook <i>cuts</i>.* bread\.</p>'),
        ("Повар <u>х</u>леб режет.", r"The cook cuts .*bread</u>\."),
        ("Повар H<sub>2</sub>SO<sub>4</sub> режет.", r".* H<sub>2</sub>SO<sub>4</sub>.*"),
        ("<x1/>Повар хлеб режет.<x2/>", r"<x1/>The cook cuts the bread\.<x2/>"),
        ("<b></b>", "<b></b>"),
    ],
)
def test_tags_go_with_their_words(translator, text, expected):
    assert re.fullmatch(expected, translator.translate(text))


def test_a_decimal_comma_becomes_a_point(translator):
    assert "0.5" in translator.translate("Повар 0,5 хлеб режет.")


def test_running_text_is_translated_sentence_by_sentence(translator):
    sentences = ["Повар хлеб режет.", "Насос вал стар двигает."]
    assert translator.translate(" ".join(sentences)) == " ".join(translator.translate(sentences))
    singles = [translator.nbest(sentence, 5) for sentence in sentences]
    sums = sorted((one.score + other.score for one in singles[0] for other in singles[1]), reverse=True)
    assert [each.score for each in translator.nbest(" ".join(sentences), 5)] == pytest.approx(sums[:5])


def test_the_clauses_of_a_long_claim_keep_their_order(translator):
    claim = " ".join(f"вал стар ({number}) пар ({number + 1}) греет;" for number in range(100, 220, 2))
    assert translator.translate(claim).split("; ")[-1] == "the old shaft (218) heats the steam (219);"


@pytest.fixture(scope="module")
def with_terms(trained):
    terms = {
        "вал": "Drive axle",
        "вал стар": "legacy shaft (v2)",
        "хлеб": "cheese",
        "а б в г д е ж з и к": "one two three four five six seven eight nine",
    }
    return Translator.load(trained.model, glossary=terms)


def test_a_term_is_forced_and_reordered_with_its_phrase(with_terms):
    assert re.fullmatch(r"The cook cuts (the )?cheese\.", with_terms.translate("Повар хлеб режет."))
    assert with_terms.nbest("Насос Вал двигает.", 1)[0].terms == [("Вал", "Drive axle")]


def test_the_longest_term_wins_and_only_whole_tokens_match(with_terms):
    assert with_terms.translate("вал стар") == "legacy shaft (v2)"
    assert with_terms.translate("валы") == "валы"
    assert with_terms.translate("а б в г д е ж з и к") == "one two three four five six seven eight nine"


@given(st.lists(st.sampled_from([*WORDS, "хлеб", "<b>", "</b>", "12"]), min_size=1, max_size=20))
def test_every_term_is_in_every_translation(with_terms, items):
    for result in with_terms.nbest(" ".join(items), 3):
        plain = re.sub("</?b>", "", result.translation).lower()
        assert len(result.terms) == items.count("вал") + items.count("хлеб")
        assert all(plain.count(term.lower()) >= count for (_, term), count in Counter(result.terms).items())


def test_a_conflict_in_a_glossary_is_reported_and_the_first_entry_wins(trained, tmp_path, command):
    (tmp_path / "terms.csv").write_text("ru;en\nвал;axle\nсыр;curd\nвал;rod\n", "utf-8")
    run = command("translate", trained.model, "--glossary", tmp_path / "terms.csv", text="вал\n")
    assert run.stdout == "axle\n"
    assert re.search("line 4.*'rod'.*'axle'.*line 2", run.stderr)


def train(tmp_path, rows, source="ru", **settings):
    corpus, dev = (
        toy.write_tsv(tmp_path / name, part) for name, part in (("a.tsv", rows[40:]), ("b.tsv", rows[:40]))
    )
    settings = {f"text.{name}": value for name, value in settings.items()} | {"tune.rounds": 1}
    out = topicmt.train(
        corpus, dev=dev, source=source, target="en", out=tmp_path / "model", settings=settings
    )
    return Translator.load(out)


@pytest.mark.parametrize("casing", ["lm", "translation"])
def test_a_caser_restores_case_from_its_context(spark, tmp_path, casing):
    rows = [row | {"en": row["en"].replace("new table", "New Table")} for row in toy.pairs(60)]
    translator = train(tmp_path, rows, casing=casing, sharing=False)
    assert (
        translator.translate("Стол нов стол стар (12) держит.") == "The New Table holds the old table (12)."
    )
    assert "McЩ" in translator.translate("Повар McЩ режет.")
    assert translator.model.lexicon.target_totals[translator.model.target_vocabulary.id_of("Table")] == 0


def test_a_month_is_named_and_an_optimised_segmenter_travels_with_the_model(spark, tmp_path, caplog):
    things = {"电池": "battery", "电机": "motor", "轴承": "bearing", "叶片": "blade"}
    months = {3: "March", 5: "May", 8: "August"}
    rows = [
        {"zh": f"{thing}（{label}）{month}月{verb}", "en": f"{name} ({label}) {done} in {month_name}"}
        for label in (3, 5, 8, 21, 22, 23, 24, 25)
        for thing, name in things.items()
        for month, month_name in months.items()
        for verb, done in {"安装": "fitted", "损坏": "broke"}.items()
    ]
    logging.getLogger("topicmt").propagate = True
    with caplog.at_level(logging.INFO, "topicmt"):
        translator = train(tmp_path, rows[::2] + rows[1::2], "zh", segmenter="optimised")
    assert translator.translate("轴承（3）5月安装") == "Bearing (3) fitted in May"
    assert caplog.text.count("segmenter:") >= 2
    assert translator.model.split_source("发动机轴承") == ["发", "动", "机", "轴承"]


def test_no_word_crosses_a_line_break_tag(translator):
    before, after = translator.translate("Повар хлеб<br/>режет.").split("<br/>")
    assert "bread" in before
    assert "cuts" in after
