"""Hierarchical extraction and chart search beside Moses's, on the same tokens and the same grammar.

MOSES names a folder with scripts/ and bin/: moses2, CreateProbingPT, extract-rules, score and consolidate.
Run it on a quiet machine.
"""

import argparse
import json
import re
from functools import cached_property
from pathlib import Path
from statistics import mean

import pyarrow.parquet as pq
from compare import described, show, show_ratio, topicmt
from measuring import Cost, measure
from peers import CORES, located

from topicmt import tokenize
from topicmt.text.escaping import escape

# Only the features that Moses has.
PLAIN = (
    *("text.sharing=false", "features.traits=false", "features.glosses=false"),
    *(f"context.{name}=false" for name in ("lexical", "distortion")),
    *(f"networks.{name}=false" for name in ("order", "joint")),
)
EXTRACTION_TARGET, SEARCH_TARGET, TIMED_OUT = 10, 2, 124
POP_LIMITS, BEAMS = (20, 100), (20, 60, 200)


class Charts:
    def __init__(self, given: argparse.Namespace) -> None:
        self.corpus, self.source, self.lines = given.corpus.resolve(), given.source, given.lines
        self.work, self.moses = given.work.resolve(), located("MOSES")
        self.work.mkdir(parents=True, exist_ok=True)

    def shell(self, script: str) -> Cost:
        return measure("bash", "-e", "-o", "pipefail", "-c", script, cwd=self.work)

    def train(self, *options: object) -> Cost:
        settings = (part for each in PLAIN for part in ("--set", each))
        corpus = self.corpus / "train.parquet", "--source", self.source, "--target", "en", "--no-tune"
        folders = "--work", self.work / "stages", "--out", self.work / "model"
        return topicmt("train", *corpus, "--config", "hiero", *settings, *folders, *options)

    def write_tokens(self, split: str, language: str, name: str, step: int = 1) -> None:
        texts = pq.read_table(self.corpus / f"{split}.parquet")[language].to_pylist()[::step]
        lines = (" ".join(tokenize(text, language)[:80]) for text in texts)
        (self.work / name).write_text("".join(line + "\n" for line in lines))
        tokens = (self.work / name).read_text().split("\n")[:-1]
        (self.work / f"escaped.{name}").write_text("".join(escape(line) + "\n" for line in tokens))

    def extract(self) -> None:
        self.train("--until", "cluster"), self.train("--until", "align")
        ours = self.train("--until", "extract")
        self.write_tokens("train", self.source, "f"), self.write_tokens("train", "en", "e")
        topicmt("align", self.work / "f", self.work / "e", "--tokenized", "-o", self.work / "aligned.links")
        patience = round(1.1 * EXTRACTION_TARGET * ours.wall)
        theirs = self.shell(f"""mkdir -p moses/model
            timeout {patience} {self.moses}/scripts/training/train-model.perl \\
            -root-dir moses -first-step 4 -last-step 6 -corpus escaped -f f -e e -alignment-file aligned \\
            -alignment links -hierarchical -score-options --GoodTuring -cores {CORES} -parallel \\
            -sort-buffer-size 4G || {{ [ $? = {TIMED_OUT} ] && echo stopped; }}""")
        job = "Hierarchical extraction and scoring" + ", Moses stopped unfinished" * (
            "stopped" in theirs.output
        )
        show_ratio(job, ours, theirs, EXTRACTION_TARGET)

    @cached_property
    def ini(self) -> str:
        """Of our grammar, binarised for Moses."""
        self.train()
        topicmt("export", self.work / "model", "--format", "moses", "--out", self.work / "exported")
        ini = (self.work / "exported" / "moses.ini").read_text()
        scores = re.findall(r"TranslationModel0 num-features=(\d+)", ini)[0]
        self.shell(f"""zcat exported/rule-table.gz | LC_ALL=C sort -S 2G >rules
            {self.moses}/bin/CreateProbingPT --scfg --log-prob --num-scores {scores} \\
                --input-pt rules --output-dir table
            {self.moses}/bin/build_binary exported/lm.arpa lm.bin""")
        ini = ini.replace("PhraseDictionaryMemory", "ProbingPT", 1)
        return re.sub(r"path=\S+lm.arpa", "path=lm.bin", re.sub(r"path=\S+rule-table.gz", "path=table", ini))

    def search(self) -> None:
        (self.work / "moses.ini").write_text(self.ini)
        rows = pq.read_metadata(self.corpus / "test.parquet").num_rows
        self.write_tokens("test", self.source, "test", max(rows // self.lines, 1))
        # To Moses, the sentence's start and end are two more phrases of a word each.
        weights = json.loads((self.work / "model" / "manifest.json").read_text())["features"]
        extra = 2 * (weights["phrases"] + weights["words"])
        for pops in POP_LIMITS:
            options = f"-threads 1 -cube-pruning-pop-limit {pops} -output-hypo-score"
            cost = self.shell(f"{self.moses}/bin/moses2 -f moses.ini {options} <escaped.test")
            score = mean(float(line.split()[0]) for line in cost.output.splitlines()) - extra
            show(f"Moses2, {pops} pops", "", described(cost), f"score {score:.3f}", "")
        for beam in BEAMS:
            options = "--tokenized", "--json", "--adapt", "none", "--threads", 1, "--beam", beam
            cost = topicmt("translate", self.work / "model", self.work / "test", *options)
            score = mean(json.loads(line)["score"] for line in cost.output.splitlines())
            show(
                f"Beam {beam}",
                described(cost),
                "",
                f"score {score:.3f}",
                f"{SEARCH_TARGET}x at no lower score",
            )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("corpus", type=Path, help="a folder with train and test.parquet, into English")
    parser.add_argument("--source", required=True, help="the source language")
    parser.add_argument("--work", type=Path, required=True, help="an empty folder")
    parser.add_argument("--lines", type=int, default=1000, help="about how many test lines to translate")
    parser.add_argument("--jobs", nargs="+", choices=("extract", "search"), default=("extract", "search"))
    given = parser.parse_args()
    charts = Charts(given)
    print(f"| Job, on {CORES} cores | topicmt | Peer | Figure | Target |\n|---|---|---|---|---|")
    for job in given.jobs:
        getattr(charts, job)()


if __name__ == "__main__":
    main()
