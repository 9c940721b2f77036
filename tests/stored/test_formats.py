"""What any release stored must open, whole, in this one."""

import json
import shutil
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from tests.stored.add import MODELS, links, results
from topicmt.corpus.tables import CORPUS
from topicmt.pipeline.ingest import Corpus
from topicmt.pipeline.stages import DONE, Stage
from topicmt.store.manifest import FORMAT_VERSION, MODEL, read_json, verify


@pytest.fixture(scope="module", params=range(1, FORMAT_VERSION + 1))
def stored(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored")
    shutil.unpack_archive(Path(__file__).with_name(f"format-{request.param}.tar.xz"), folder)
    return folder


def test_models_translate_as_they_did(stored):
    for name in MODELS:
        verify(stored / name, MODEL)
    expected = json.loads((stored / "results.json").read_text("utf-8"))
    assert results(stored) == {
        name: [[text, pytest.approx(score, abs=1e-2)] for text, score in lines]
        for name, lines in expected.items()
    }


def test_an_aligner_links_as_it_did(stored, tmp_path):
    assert links(stored, tmp_path / "links") == (stored / "links").read_text()


def test_a_corpus_has_its_columns_and_words(stored):
    corpus = Corpus(Stage(stored / "corpus", read_json(stored / "corpus" / DONE)))
    assert pq.read_schema(corpus.path(0)).equals(CORPUS)
    spell, lines = corpus.vocabulary("target").word, (stored / "text.en").read_text().splitlines()
    rows = pq.read_table(corpus.path(0), columns=["line", "target_written"]).to_pydict()
    assert len(rows["line"]) == corpus.stage.summary["pairs"] > 0
    for line, words in zip(*rows.values(), strict=True):  # the corpus's file had a header
        assert "".join(map(spell, words)).lower() == lines[line - 2].replace(" ", "").lower()
