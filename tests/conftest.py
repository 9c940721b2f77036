import logging
import subprocess
import sys
from types import SimpleNamespace

import pytest
from hypothesis import settings

import topicmt
from tests import toy
from topicmt.pipeline.spark import Spark

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=100, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def spark():
    """One local context for the whole suite. Training finds it, and leaves it running."""
    shared = Spark("local[2]")
    shared.map(abs, [0])
    yield shared
    shared.close()


@pytest.fixture(scope="module")
def without_jobs(trained):
    """Training runs its tasks in this process, as a small corpus does for users. It is far quicker."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Spark, "expect", lambda self, _: setattr(self, "_most_tasks_here", sys.maxsize))
        yield


@pytest.fixture(autouse=True)
def own_log(monkeypatch):
    """The command line gives the logger a stream, which must not outlast a test's capture."""
    monkeypatch.setattr(logging.getLogger("topicmt"), "handlers", [])


@pytest.fixture(scope="session")
def trained(spark, tmp_path_factory):
    """A tuned toy model, from two shards, with its work folder."""
    folder = tmp_path_factory.mktemp("trained")
    rows = toy.pairs(80)
    arguments = {
        "corpus": toy.write_tsv(folder / "train.tsv", rows),
        "dev": toy.write_tsv(folder / "dev.tsv", toy.pairs(6, seed=1)),
        "mono": toy.write_lines(folder / "mono.txt", [row["en"] for row in toy.pairs(10, seed=5)]),
        "source": "ru",
        "target": "en",
        "work": folder / "work",
        "settings": {
            "corpus.shard_pairs": 500,
            "topics.clusters": 2,
            "tune.rounds": 4,
            "context.bigram": True,
            "features.sparse": 50_000,
        },
    }
    model = topicmt.train(**arguments, out=folder / "model")

    def stage(name):
        return topicmt.train(**arguments, out=folder / "unused", until=name)

    def variant(out, settings, **changes):
        """Untuned, from the stages that still hold."""
        given = arguments | {"settings": arguments["settings"] | settings} | changes
        return topicmt.train(**given, tune=False, out=out)

    return SimpleNamespace(model=model, variant=variant, arguments=arguments, rows=rows, stage=stage)


@pytest.fixture(scope="session")
def translator(trained):
    return topicmt.Translator.load(trained.model)


@pytest.fixture(scope="session")
def grammars(trained, tmp_path_factory):
    """A toy model of each grammar that has gaps."""
    folder = tmp_path_factory.mktemp("grammars")
    parses = toy.write_conllu(folder / "train.conllu", [row["en"] for row in trained.rows])
    return {
        grammar: topicmt.train(
            **trained.arguments
            | {
                "settings": trained.arguments["settings"]
                | {"rules.grammar": grammar, "syntax.parses": str(parses), "tune.rounds": 2}
            },
            out=folder / grammar,
        )
        for grammar in ("hierarchical", "dependency")
    }


@pytest.fixture
def command():
    def run(*arguments, text="", **options):
        line = [sys.executable, "-m", "topicmt", *map(str, arguments)]
        return subprocess.run(line, input=text, capture_output=True, encoding="utf-8", timeout=300, **options)

    return run
