"""Store toy models, an aligner and a corpus in today's format, with what they give.

Run `python -m tests.stored.add` when FORMAT_VERSION rises. The archive of a released format never changes.
"""

import contextlib
import json
import shutil
import tarfile
import tempfile
from pathlib import Path

import topicmt
from tests import toy
from topicmt.store.manifest import FORMAT_VERSION, RUN_RECORD

LINES = ["Повар стар хлеб режет.", "Ротор (12) лезво нов держит.", "Суп Zorblax греет."]
SMALL = {"topics.clusters": 2, "networks.width": 16, "networks.depth": 1, "tune.rounds": 1, "tune.nbest": 5}
MODELS = {
    "phrase": {
        "context.bigram": True,
        "features.sparse": 20,
        "text.casing": "translation",
        "adapt.alignment": "own",
        "lm.search_order": 3,
        "rnn.enabled": True,
        "rnn.hidden": 16,
    },
    "dependency": {"rules.grammar": "dependency", "networks.order": False, "networks.joint": False},
}


def results(folder):
    """What is stored in a folder gives: by model and mode, each line's translation and score."""
    found = {}
    for name in MODELS:
        for mode in ("none", "cluster", "mix"):
            translator = topicmt.Translator.load(folder / name, adapt=mode)
            found[f"{name} {mode}"] = [[best.translation, best.score] for [best] in translator.stream(LINES)]
    return found


def links(folder, out):
    topicmt.align_files(folder / "text.ru", folder / "text.en", out=out, model=folder / "aligner")
    return out.read_text()


def fill(folder):
    rows = toy.pairs(8)
    texts = [toy.write_lines(folder / f"text.{side}", [row[side] for row in rows]) for side in ("ru", "en")]
    given = {
        "corpus": toy.write_tsv(Path("train.tsv"), rows),
        "dev": toy.write_tsv(Path("dev.tsv"), toy.pairs(1, seed=1)),
        "source": "ru",
        "target": "en",
    }
    mono = toy.write_lines(Path("mono.txt"), [row["en"] for row in toy.pairs(2, seed=5)])
    parses = {"syntax.parses": str(toy.write_conllu(Path("train.conllu"), [row["en"] for row in rows]))}
    for name, settings in MODELS.items():
        topicmt.train(**given, mono=mono, settings=SMALL | settings | parses, out=folder / name)
        (folder / name / RUN_RECORD).write_text("{}\n")  # it names this machine's paths
    shutil.copytree(topicmt.train(**given, work="work", out="unused", until="ingest"), folder / "corpus")
    topicmt.align_files(*texts, out=folder / "links", save=folder / "aligner")
    links(folder, folder / "links")
    (folder / "results.json").write_text(json.dumps(results(folder), ensure_ascii=False))


def anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        Path("stored").mkdir()
        fill(Path("stored"))
        with tarfile.open(Path(__file__).with_name(f"format-{FORMAT_VERSION}.tar.xz"), "w:xz") as archive:
            archive.add("stored", ".", filter=anonymous)
