"""Train, decode and score with each recipe, and print each figure beside its target.

With the peers that compare.py finds, Moses runs too, or its kept results are reused.
Run it on a quiet machine.
"""

import argparse
import json
from pathlib import Path
from typing import NamedTuple

import pyarrow.parquet as pq
from compare import described, show, topicmt
from measuring import Cost
from peers import CORES, AbsentError, Peers

from topicmt import tokenize


class Targets(NamedTuple):
    bleu_gain: float
    training: str
    decoding: str


TARGETS = {
    "fast": Targets(1, "8x Moses, both untuned", "3x Moses2"),
    "default": Targets(4, "3x Moses, both tuned", "1x Moses2"),
    "best": Targets(6, "2 hours", "100 words a second"),
}


class Figures(NamedTuple):
    untuned: float  # seconds
    tuned: Cost
    decoding: Cost
    bleu: float


def of_moses(peers: Peers) -> Figures | None:
    try:
        untuned = peers.untuned()
        return Figures(untuned.wall, untuned.then(peers.tune()), peers.decode(400, 1)[0], peers.bleu())
    except AbsentError:
        return None


def of_recipe(recipe: str, corpus: Path, source: str, lines: Path, model: Path) -> Figures:
    given = corpus / "train.parquet", "--dev", corpus / "dev.parquet", "--source", source, "--target", "en"
    tuned = topicmt("train", *given, "--config", recipe, "--out", model)
    steps = json.loads((model / "run.json").read_text())["seconds"]
    tuning = sum(seconds for step, seconds in steps.items() if step.startswith("tune"))
    decoding = topicmt("translate", model, lines, "--threads", 1)
    bleu = json.loads(topicmt("evaluate", model, corpus / "test.parquet", "--json").output)["bleu"]
    return Figures(tuned.wall - tuning, tuned, decoding, bleu)


def report(recipe: str, ours: Figures, moses: Figures | None, words: int) -> None:
    targets = TARGETS[recipe]
    for job, cell, against, target in (
        (
            "test BLEU",
            lambda of: f"{of.bleu:.2f}",
            lambda of: f"{ours.bleu - of.bleu:+.2f}",
            f"+{targets.bleu_gain}",
        ),
        ("untuned", lambda of: f"{of.untuned:.0f} s", lambda of: f"{of.untuned / ours.untuned:.1f}x", ""),
        (
            "tuned",
            lambda of: described(of.tuned),
            lambda of: f"{of.tuned.wall / ours.tuned.wall:.1f}x",
            targets.training,
        ),
        (
            "decoding on one thread",
            lambda of: f"{words / of.decoding.wall:,.0f} words a second, {of.decoding.peak_gb:.1f} GB",
            lambda of: f"{of.decoding.wall / ours.decoding.wall:.1f}x",
            targets.decoding,
        ),
    ):
        show(
            f"{recipe}: {job}",
            cell(ours),
            cell(moses) if moses else "",
            against(moses) if moses else "",
            target,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="a folder with train, dev and test.parquet, into English")
    parser.add_argument("--source", required=True, help="the source language")
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--recipes", nargs="+", choices=TARGETS, default=list(TARGETS))
    parser.add_argument("--distortion", type=int, default=12, help="Moses's limit")
    parser.add_argument("--rounds", type=int, default=8, help="of MERT")
    given = parser.parse_args()
    corpus, work = given.corpus.resolve(), given.work.resolve()
    moses = of_moses(Peers(corpus, given.source, work / "peers", given.distortion, given.rounds))
    texts = pq.read_table(corpus / "test.parquet")[given.source].to_pylist()
    (lines := work / "test.txt").write_text("".join(" ".join(text.split()) + "\n" for text in texts))
    words = sum(len(tokenize(text, given.source)) for text in texts)
    print(f"| Job, on {CORES} cores | topicmt | Moses | Figure | Target |\n|---|---|---|---|---|")
    for recipe in given.recipes:
        report(recipe, of_recipe(recipe, corpus, given.source, lines, work / recipe), moses, words)


if __name__ == "__main__":
    main()
