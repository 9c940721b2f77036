"""Run the recipe `fast` beside Moses, KenLM, fast_align and eflomal, and print each ratio beside its target.

Peers are found through MOSES, FAST_ALIGN and EFLOMAL, or the PATH. Their results are kept in the work
folder and reused; delete its `peers` folder to measure them again. Run it on a quiet machine.
"""

import argparse
import gzip
import json
import re
import sys
import tempfile
from functools import cached_property
from itertools import islice
from pathlib import Path

import pyarrow.parquet as pq
from measuring import Cost, measure
from peers import CORES, SYMMETRISATIONS, AbsentError, Peers, located

from topicmt.text.escaping import unescape

JOBS = ("align", "errors", "extract", "lm", "pipeline", "tune", "size", "start", "adapt", "decode", "curve")
GOLD_CORPUS_PAIRS = 100_000
BEAMS, POP_LIMITS = (5, 10, 20, 40, 80, 160), (25, 100, 400)


def topicmt(*arguments: object, stdin: Path | None = None) -> Cost:
    return measure(sys.executable, "-m", "topicmt", *arguments, stdin=stdin)


def show(job: str, ours: object, theirs: object, figure: str, target: str) -> None:
    print(f"| {job} | {ours} | {theirs} | {figure} | {target} |", flush=True)


def described(cost: Cost) -> str:
    return f"{cost.wall:.1f} s, {cost.cpu:.0f} CPU-s, {cost.peak_gb:.1f} GB"


def show_ratio(job: str, ours: Cost, theirs: Cost, target: float) -> None:
    show(job, described(ours), described(theirs), f"{theirs.wall / ours.wall:.2f}x", f"{target}x")


def error_rate(links: list[str], gold: list[str]) -> float:
    """Och and Ney's alignment error rate, in percent, over the lines that have gold links."""
    hits = size = 0
    for found, annotated in zip(map(str.split, links), map(str.split, gold), strict=False):
        sure, possible = (
            {link for link in annotated if "-" in link},
            {link.replace("?", "-") for link in annotated},
        )
        hits += len(sure.intersection(found)) + len(possible.intersection(found))
        size += len(found) + len(sure)
    return 100 * (1 - hits / size)


def bytes_in(*paths: Path) -> int:
    return sum(file.stat().st_size for path in paths for file in (path, *path.rglob("*")) if file.is_file())


class Comparison:
    def __init__(self, given: argparse.Namespace) -> None:
        self.corpus, self.gold, self.work = given.corpus.resolve(), given.gold, given.work.resolve()
        self.peers = Peers(self.corpus, given.source, self.work / "peers", given.distortion, given.rounds)
        self.model = self.work / "model"

    def _train(self, *options: object) -> Cost:
        corpus = self.corpus / "train.parquet", "--dev", self.corpus / "dev.parquet"
        languages = "--source", self.peers.source, "--target", "en"
        return topicmt("train", *corpus, *languages, "--config", "fast", "--no-tune", *options)

    @cached_property
    def trained(self) -> Cost:
        return self._train("--out", self.model)

    @property
    def test_lines(self) -> list[str]:
        return pq.read_table(self.corpus / "test.parquet")[self.peers.source].to_pylist()

    @cached_property
    def imported(self) -> Path:
        ini = self.peers.write_ini("text.ini", json.loads(self.peers.tune().output), as_text=True)
        topicmt("import", ini, "--out", self.work / "imported")
        return self.work / "imported"

    def decoded(self, threads: int, *options: object) -> tuple[Cost, float]:
        arguments = self.imported, self.peers.folder / "test.f", "--tokenized", "--json", "--threads", threads
        cost = topicmt("translate", *arguments, *options)
        scores = [json.loads(line)["score"] for line in cost.output.splitlines()]
        return cost, sum(scores) / len(scores)

    def align(self) -> None:
        self.peers.prepare()
        fastest = min((self.peers.align(name), name) for name in ("eflomal", "fast_align"))
        texts = self.peers.folder / "clean.f", self.peers.folder / "clean.e"
        ours = topicmt("align", *texts, "--tokenized", "-o", self.work / "links")
        show_ratio(f"Alignment, against {fastest[1]}", ours, fastest[0], 2)

    def _gold_text(self, folder: Path, language: str) -> Path:
        """The gold text, then the set's own training text, or else the start of the corpus's."""
        if (own := folder / f"train.{language}.gz").exists():
            training = gzip.decompress(own.read_bytes()).decode()
        else:
            self.peers.prepare()
            with (self.peers.folder / ("clean.e" if language == "en" else "clean.f")).open() as file:
                training = "".join(unescape(line).lower() for line in islice(file, GOLD_CORPUS_PAIRS))
        path = self.work / f"{folder.name}.{language}"
        path.write_text((folder / f"gold.{language}").read_text() + training)
        return path

    def errors(self) -> None:
        if not self.gold:
            raise AbsentError("there are no gold links: name their folder with --gold")
        for folder in sorted(self.gold.glob("*-en")):
            texts = [self._gold_text(folder, language) for language in folder.name.split("-")]
            gold = (folder / "gold.links").read_text().splitlines()
            topicmt("align", *texts, "--tokenized", "-o", self.work / "links")
            ours = error_rate((self.work / "links").read_text().splitlines(), gold)
            self.peers.align("eflomal", *texts, name=folder.name)
            outputs = (
                self.peers.shell(self.peers.symmetrise(folder.name, way)).output for way in SYMMETRISATIONS
            )
            theirs = min(error_rate(output.splitlines(), gold) for output in outputs)
            show(
                f"Alignment error rate, {folder.name}",
                f"{ours:.1f}",
                f"{theirs:.1f}",
                f"{ours - theirs:+.1f}",
                "lower",
            )

    def extract(self) -> None:
        theirs = self.peers.phrases()
        # Run alone, so that it pays for Spark's start.
        with tempfile.TemporaryDirectory(dir=self.work) as stages:
            options = "--out", self.work / "unused", "--work", stages, "--until"
            self._train(*options, "cluster"), self._train(*options, "align")
            show_ratio("Phrase extraction and scoring", self._train(*options, "extract"), theirs, 10)

    def _perplexity(self, model: Path) -> float:
        output = self.peers.shell(f"{located('MOSES')}/bin/query -v summary {model} <dev.e").output
        return float(re.findall(r"including OOVs:\s*(\S+)", output)[0])

    def lm(self) -> None:
        theirs, folder = self.peers.lm(), self.peers.folder
        ours = topicmt("lm", folder / "train.e", "--tokenized", "-o", self.work / "lm.arpa")
        writing = float(re.findall(r"arpa: done in (\S+)", ours.log)[0])
        loadable = f"{ours.wall - writing:.1f} s"
        show(
            "5-gram model, text to loadable",
            loadable,
            described(theirs),
            f"{theirs.wall / (ours.wall - writing):.2f}x",
            "2x",
        )
        show(
            "The same, with an ARPA file written too",
            described(ours),
            "",
            f"{theirs.wall / ours.wall:.2f}x",
            "",
        )
        with tempfile.TemporaryDirectory(dir=self.work) as stages:
            options = "--out", self.work / "unused", "--work", stages, "--set", "lm.prune=[0]", "--until"
            self._train(*options, "ingest")
            show_ratio("The same, as the pipeline's stage", self._train(*options, "lm"), theirs, 2)
        mine, other = self._perplexity(self.work / "lm.arpa"), self._perplexity(folder / "lm.bin")
        show(
            "Its perplexity on the dev set",
            f"{mine:.3f}",
            f"{other:.3f}",
            f"{mine / other - 1:+.4%}",
            "within 0.1%",
        )

    def pipeline(self) -> None:
        show_ratio("Raw parquet to untuned model", theirs=self.peers.untuned(), ours=self.trained, target=8)

    def tune(self) -> None:
        theirs, _ = self.peers.tune(), self.trained
        show_ratio("Tuning", topicmt("tune", self.model, self.corpus / "dev.parquet"), theirs, 5)
        ours = json.loads(topicmt("evaluate", self.model, self.corpus / "test.parquet", "--json").output)[
            "bleu"
        ]
        other = self.peers.bleu()
        show("Test BLEU after it", f"{ours:.2f}", f"{other:.2f}", f"{ours - other:+.2f}", "no lower")

    def size(self) -> None:
        self.peers.untuned(), self.trained
        ours, theirs = (
            bytes_in(self.model),
            bytes_in(self.peers.folder / "table", self.peers.folder / "lm.bin"),
        )
        show(
            "Model on disk",
            f"{ours / 1e6:.0f} MB",
            f"{theirs / 1e6:.0f} MB",
            f"{ours / theirs:.2f}",
            "0.5 at most",
        )

    def start(self) -> None:
        line, _ = self.work / "line", self.trained
        line.write_text(self.test_lines[0] + "\n")
        costs = sorted(topicmt("translate", self.model, stdin=line) for _ in range(5))
        show("Start to first translation", described(costs[2]), "", f"{costs[2].wall:.2f} s", "1.5 s")

    def adapt(self) -> None:
        text, _ = self.work / "test.txt", self.trained
        text.write_text("".join(line + "\n" for line in self.test_lines))
        costs = {
            mode: topicmt("translate", self.model, text, "--threads", 1, "--adapt", mode)
            for mode in ("none", "mix")
        }
        ratio = f"{costs['mix'].wall / costs['none'].wall:.2f}x"
        show(
            "Decoding with mix, against none",
            described(costs["mix"]),
            described(costs["none"]),
            ratio,
            "1.3x at most",
        )
        one = self._train("--set", "topics.clusters=1", "--out", self.work / "one-cluster")
        ratio = f"{self.trained.wall / one.wall:.2f}x"
        show("Training, against one cluster", described(self.trained), described(one), ratio, "1.25x at most")

    def decode(self) -> None:
        (theirs, their_score), (ours, score) = self.peers.decode(400, 1), self.decoded(1)
        show_ratio("Decoding Moses's model, one thread", ours, theirs, 2)
        show(
            "Its mean model score",
            f"{score:.3f}",
            f"{their_score:.3f}",
            f"{score - their_score:+.3f}",
            "no lower",
        )
        show_ratio("Decoding on 2 threads, against ours on 1", self.decoded(2)[0], ours, 1.8)

    def curve(self) -> None:
        from matplotlib import pyplot

        curves = {
            "Moses2, by pop limit": {pops: self.peers.decode(pops, 1) for pops in POP_LIMITS},
            "topicmt, by beam": {beam: self.decoded(1, "--beam", beam) for beam in BEAMS},
        }
        words = len((self.peers.folder / "test.f").read_text().split())
        pyplot.rcParams["svg.fonttype"] = "none"
        figure, axes = pyplot.subplots(figsize=(7, 4), layout="constrained")
        for label, runs in curves.items():
            points = [(words / cost.wall, score) for cost, score in runs.values()]
            axes.plot(*zip(*points, strict=True), marker="o", label=label)
            for setting, point in zip(runs, points, strict=True):
                axes.annotate(setting, point, (5, 5), textcoords="offset points")
                show(f"{label}: {setting}", "", "", f"{point[0]:.0f} words/s, score {point[1]:.3f}", "")
        axes.set(
            xscale="log",
            xlabel="Source words a second, one thread, loading included",
            ylabel="Mean model score",
        )
        axes.legend()
        figure.savefig(self.work / "decoding.svg", metadata={"Date": None, "Creator": None})


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("corpus", type=Path, help="a folder with train, dev and test.parquet, into English")
    parser.add_argument("--source", required=True, help="the source language")
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument(
        "--gold", type=Path, help="a folder of XX-en folders with gold.XX, gold.en and gold.links"
    )
    parser.add_argument("--distortion", type=int, default=12, help="Moses's limit")
    parser.add_argument("--rounds", type=int, default=8, help="of MERT")
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=JOBS)
    given = parser.parse_args()
    comparison = Comparison(given)
    print(f"| Job, on {CORES} cores | topicmt | Peer | Figure | Target |\n|---|---|---|---|---|")
    for job in given.jobs:
        try:
            getattr(comparison, job)()
        except AbsentError as absent:
            show(job, "", "", f"skipped: {absent}", "")


if __name__ == "__main__":
    main()
