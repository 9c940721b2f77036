import gzip
import json
import math

import kenlm
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import topicmt
from tests import toy
from topicmt.corpus.files import reading_of
from topicmt.corpus.formats.rows import Row
from topicmt.corpus.target_files import find_mono, read_mono
from topicmt.pipeline.gate import unseen_by
from topicmt.translate.model import Model

TEXT = ["The cook holds 12 zebras. Zebras eat, and zebras sleep.", 'He said "no"; twice.']
READING = reading_of("ru", "en")


def test_each_kind_of_file_gives_the_same_text(tmp_path):
    (tmp_path / "a.txt").write_text("\ufeff" + "\r\n\r\n".join(TEXT), "utf-8")
    (tmp_path / "b.en.gz").write_bytes(gzip.compress("\n".join(TEXT).encode()))
    (tmp_path / "c.jsonl").write_text("\n".join(json.dumps({"text": each}) for each in TEXT))
    (tmp_path / "d.ru").write_text("не тот язык", "utf-8")
    toy.write_tsv(tmp_path / "e.tsv", [{"doc_id": "1", "ru": "вал", "EN": each} for each in TEXT])
    pq.write_table(pa.table({"en": [None, *TEXT], "doc_id": [1, 2, 3]}), tmp_path / "f.parquet")
    texts = [[row.source for row in read_mono(file, READING)] for file in find_mono(tmp_path, READING)]
    assert texts == [TEXT] * 5


def test_the_wrong_language_and_a_missing_file_are_refused(tmp_path):
    [file] = find_mono(toy.write_lines(tmp_path / "a.txt", [row["ru"] for row in toy.pairs(1)]), READING)
    with pytest.raises(topicmt.InputError, match="seems to be ru"):
        read_mono(file, READING)
    (tmp_path / "a.txt").write_bytes(b"One line.\rAnother.\rA third.\r")
    with pytest.raises(topicmt.InputError, match="CR alone"):
        read_mono(file, READING)
    with pytest.raises(topicmt.InputError, match="No en text at"):
        find_mono(tmp_path / "none", READING)


@pytest.fixture(scope="module")
def rescoring(trained, tmp_path_factory):
    """With new words in its monolingual text, and every way of rescoring."""
    folder = tmp_path_factory.mktemp("rescoring")
    dev, test = toy.pairs(6, seed=1), toy.pairs(1, seed=7)
    rows = [
        ("new", TEXT[0]),
        (dev[0]["doc_id"], "A giraffe."),
        (test[0]["doc_id"], "A lion."),
        ("x", dev[3]["en"]),
        ("y", f"An okapi; {max((row['en'] for row in dev), key=len)}"),
    ]
    mono = toy.write_tsv(folder / "mono.tsv", [{"doc_id": name, "en": text} for name, text in rows])
    arpa = topicmt.build_lm(trained.arguments["mono"], out=folder / "own.arpa", order=3, lang="en")
    settings = {"lm.search_order": 3, "rescoring.kenlm": str(arpa), "tune.rounds": 1}
    settings |= {"rnn.enabled": True, "rnn.hidden": 16, "rnn.passes": 2, "rnn.threads": 1}
    given = trained.arguments | {"mono": mono, "settings": trained.arguments["settings"] | settings}
    path = topicmt.train(**given, test=toy.write_tsv(folder / "test.tsv", test), out=folder / "model")
    return Model(path), kenlm.Model(str(arpa.rename(folder / "moved.arpa")))


def test_new_words_are_known_and_dev_and_test_text_is_not(rescoring):
    model = rescoring[0]
    words = model.lm_vocabulary.words()
    last = model.extras.collection.text.select(np.arange(-3, -1) + len(model.extras.collection.text.offsets))
    assert (
        " ".join(words[word] for word in last.words)
        == "the cook holds ⟦number⟧ zebras . zebras eat , and zebras sleep ."
    )
    assert {"giraffe", "lion", "okapi"}.isdisjoint(words)
    assert model.manifest["sizes"]["mono_words"] == len(last.words)
    plain, known = (topicmt.Translator(model).nbest(f"Повар {word}", 1)[0] for word in ("ЩЩ", "zebras"))
    assert known.features["lm"] > plain.features["lm"]


def test_rescoring_ranks_by_all_its_features(rescoring, tmp_path):
    (model, own), weights = rescoring, rescoring[0].weights("mix")
    found = topicmt.Translator(model).nbest("повар ( 17 ) хлеб стар режет .", 20, tokenized=True)
    assert [each.score for each in found] == sorted((each.score for each in found), reverse=True)
    [arpa] = topicmt.export_model(model.folder, format="arpa", out=tmp_path)
    full = kenlm.Model(str(arpa))
    for each in found:
        features = each.features
        assert each.score == pytest.approx(
            sum(weights[name] * value for name, value in features.items()), abs=1e-2
        )
        assert features["kenlm"] == pytest.approx(own.score(each.translation) * math.log(10), abs=1e-3)
        assert features["lm"] + features["full_lm"] == pytest.approx(
            full.score(each.translation) * math.log(10), abs=1e-3
        )
    assert full.order == 5
    assert len({each.features["rnn"] for each in found}) == len(found)
    assert json.loads((model.folder / "run.json").read_text())["dev_perplexity"]["interpolated"] > 1


def test_a_file_that_kenlm_cannot_read_is_refused_before_any_work(trained, tmp_path):
    settings = {"rescoring.kenlm": str(trained.arguments["dev"])}
    with pytest.raises(topicmt.InputError, match="neither an ARPA"):
        topicmt.train(**trained.arguments | {"settings": settings, "work": None}, out=tmp_path / "model")
    assert not any(tmp_path.iterdir())


def test_the_gate_skips_pairs_that_the_older_monolingual_text_may_have_had(rescoring, translator):
    rows = [Row(1, "лев", "A lion.", doc_id) for doc_id in (toy.pairs(1, seed=7)[0]["doc_id"], "other")]
    assert unseen_by(translator.model, rescoring[0], rows) == rows[1:]
