import gzip
import math
import re

import kenlm
import pytest

import topicmt
from tests import toy
from topicmt import InputError

INI = """# a comment
[input-factors]
0
[mapping]
0 T 0
[distortion-limit]
6
[stack]
1
[feature]
UnknownWordPenalty
WordPenalty
PhrasePenalty
Distortion
PhraseDictionaryMemory name=Table num-features=2 path=/moved/table input-factor=0 output-factor=0
LexicalReordering type=wbe-msd-bidirectional-fe-allff num-features=6 path=reordering
KENLM name=LM0 order=3 path=lm.arpa
[weight]
WordPenalty0= -1
PhrasePenalty0= 0.2
Distortion0= 0.1
Table= 0.3 0.4
LexicalReordering0= 0.1 0.2 0.3 0.4 0.5 0.6
LM0= 0.5
"""
TABLE = "lame ||| blade ||| 0.5 0.25 ||| 0-0\nrouge ||| red ||| 1 0.5\nl&apos; ||| the &quot; ||| 1 1\n"
REORDERING = "lame ||| blade ||| 0.1 0.8 0.1 0.2 0.3 0.5\nrouge ||| red ||| 0.1 0.1 0.8 0.2 0.7 0.1\n"
# Pruned as SRILM prunes: the trigram's suffix "red blade" is missing.
ARPA = """
\\data\\
ngram 1=5
ngram 2=2
ngram 3=1

\\1-grams:
-2\t<unk>
-99\t<s>\t-0.5
-1\t</s>
-1.5\tred\t-0.3
-1.2\tblade\t-0.6

\\2-grams:
-0.2\t<s> red\t-0.1
-0.3\tblade </s>

\\3-grams:
-0.1\t<s> red blade

\\end\\
"""


def imported(folder, ini=INI, table=TABLE, arpa=ARPA, **languages):
    for name, text in {"moses.ini": ini, "table": table, "reordering": REORDERING, "lm.arpa": arpa}.items():
        (folder / name).write_text(text)
    return topicmt.Translator.load(
        topicmt.import_model(folder / "moses.ini", out=folder / "model", **languages)
    )


def test_the_score_is_moses_sum(tmp_path):
    (best,) = imported(tmp_path).nbest("lame rouge", 1, tokenized=True)
    table = 0.3 * math.log(0.5) + 0.4 * math.log(0.25 * 0.5)
    reordering = 0.3 * math.log(0.8) + 0.2 * math.log(0.8) + 0.5 * math.log(0.7)
    expected = 2 + 2 * 0.2 - 3 * 0.1 + table + reordering + 0.5 * -0.6 * math.log(10)
    assert (best.translation, best.score) == ("red blade", pytest.approx(expected, abs=1e-4))


def test_the_lm_scores_as_kenlm_does_and_an_unknown_word_costs_100(tmp_path):
    results = imported(tmp_path).nbest("lame x rouge rouge", 30, tokenized=True)
    # KenLM has no room for the missing suffix in so small a model, so it gets it spelt out.
    (tmp_path / "whole.arpa").write_text(
        ARPA.replace("2=2", "2=3").replace("-0.3\tblade </s>", "-0.3\tblade </s>\n-1.5\tred blade")
    )
    theirs = kenlm.Model(str(tmp_path / "whole.arpa"))
    assert len(results) == 12
    for each in results:
        assert each.features["lm"] == pytest.approx(theirs.score(each.translation) * math.log(10), abs=1e-4)
        assert -125 < each.score < -95


def test_raw_text_meets_an_escaped_lower_cased_table(tmp_path):
    assert imported(tmp_path, source="fr", target="en").translate(["Lame rouge", "L'x"]) == [
        "Red blade",
        'The " x',
    ]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"ini": INI.replace("Table= 0.3 0.4", "Table= 0.3")}, "Table needs 2 weight"),
        (
            {"ini": INI.replace("Distortion\n", "Distortion\nOpSequenceModel path=x\n")},
            "OpSequenceModel.*cannot",
        ),
        ({"ini": INI.replace("PhraseDictionaryMemory", "ProbingPT")}, "ProbingPT.*text table"),
        ({"ini": INI.replace("msd", "mslr")}, "mslr.*LexicalReordering0"),
        ({"ini": INI.replace("order=3", "factor=1")}, "factor=1 of the feature LM0"),
        ({"ini": INI + "Other= 1\n"}, "weight for Other"),
        ({"table": TABLE + "a ||| b ||| 1\n"}, "table, line 4: not the 2 scores"),
        ({"table": TABLE + "\na ||| b ||| 1 x\n"}, "table, line 5: a score is not a number"),
        ({"arpa": ARPA[:-40]}, "truncated"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        imported(tmp_path, **changes)
    assert not (tmp_path / "model").exists()


def test_an_exported_system_imports_to_the_same_translations_and_scores(trained, tmp_path):
    switches = ("context.lexical", "context.bigram", "context.distortion", "networks.order", "networks.joint")
    settings = dict.fromkeys((*switches, "features.traits", "features.glosses"), False) | {
        "features.sparse": 0
    }
    plain = trained.variant(tmp_path / "plain", settings, mono=None)
    translator = topicmt.Translator.load(plain, adapt="none")
    ini = topicmt.export_model(plain, format="moses", out=tmp_path / "a folder")[0]
    again = topicmt.Translator.load(topicmt.import_model(ini, out=tmp_path / "model"))
    lines = [" ".join(topicmt.tokenize(row["ru"].lower(), "ru")) for row in toy.pairs(3, seed=7)]
    lines = [re.sub(r"\d+", "⟦number⟧", line) for line in lines]
    for (ours,), (theirs,) in zip(
        *(each.stream(lines, tokenized=True) for each in (translator, again)), strict=True
    ):
        assert (theirs.translation, theirs.score) == (ours.translation, pytest.approx(ours.score, abs=1e-3))


def test_each_cluster_exports_its_own_lexicon_and_lm(trained, tmp_path):
    best = set()
    for cluster in range(2):
        (path,) = topicmt.export_model(
            trained.model, format="lexicon", out=tmp_path / str(cluster), cluster=cluster
        )
        word = next(
            line for line in path.read_text("utf-8").splitlines() if line.startswith("лезво\t")
        ).split("\t")[1]
        (arpa,) = topicmt.export_model(trained.model, format="arpa", out=path.parent, cluster=cluster)
        assert {each for each in ("knife", "blade") if each in kenlm.Model(str(arpa))} == {word}
        best.add(word)
    assert best == {"knife", "blade"}
    with pytest.raises(InputError, match="exists already"):
        topicmt.export_model(trained.model, format="arpa", out=tmp_path / "0")


def test_a_grammar_exports_with_its_gaps_linked(grammars, tmp_path):
    ini, table, *_ = topicmt.export_model(grammars["hierarchical"], format="moses", out=tmp_path)
    with gzip.open(table, "rt", encoding="utf-8") as file:
        rules = [[field.split() for field in line.split(" ||| ")] for line in file]
    assert (
        len(rules) == 1 + topicmt.Translator.load(grammars["hierarchical"]).model.manifest["sizes"]["rules"]
    )
    assert f"num-features={len(rules[0][2])} " in ini.read_text()
    sides = {(" ".join(source), " ".join(target)): links for source, target, _, links in rules}
    assert sides["[X][X] стар [X]", "old [X][X] [X]"] == ["0-1", "1-0"]
