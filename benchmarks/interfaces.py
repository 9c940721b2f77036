"""Time small and large inputs through the command line, Python and spark-submit. Run it on a quiet machine.

The lines to translate are the corpus's test set, and from there on its training text with the words shuffled.
"""

import argparse
import os
import random
import sys
import tempfile
from pathlib import Path
from xml.sax.saxutils import escape

import pyarrow as pa
import pyarrow.parquet as pq
from compare import topicmt as command
from measuring import Cost, measure

import topicmt

JOBS = ("tiny", "line", "claim", "glossary", "xliff", "bulk", "first")
TINY_PAIRS, CLAIM_WORDS, TERMS, XLIFF_UNITS, BULK_LINES = 20, 600, 200_000, 20_000, 100_000
_UNIT = '<trans-unit id="{}"><source><g id="1">{}</g>{}</source></trans-unit>'
_SCRIPTS = Path(__file__).parent.parent / "jobs"


def python(code: str) -> Cost:
    return measure(sys.executable, "-c", f"import topicmt; {code}")


def submit(job: str, *arguments: object) -> Cost:
    script = Path(sys.executable).with_name("spark-submit")
    local = (
        "env",
        f"PYSPARK_PYTHON={sys.executable}",
        "SPARK_LOCAL_IP=127.0.0.1",
        "SPARK_LOCAL_HOSTNAME=localhost",
    )
    return measure(*local, script, "--master", "local[*]", _SCRIPTS / f"{job}.py", *arguments)


def show(job: str, *costs: Cost) -> None:
    cells = [f"{cost.wall:.1f} s, {cost.peak_gb:.1f} GB" for cost in costs]
    print(f"| {job} | {' | '.join([*cells, '', ''][:3])} |", flush=True)


class Interfaces:
    def __init__(self, corpus: Path, model: Path, work: Path) -> None:
        opened = topicmt.Translator.load(model).model
        self.model, self.work, self.source, self.target = str(model), work, opened.source, opened.target
        self.training, self.test = (pq.read_table(corpus / f"{name}.parquet") for name in ("train", "test"))

    def _lines(self, count: int) -> list[str]:
        lines, chance = self.test[self.source].to_pylist()[:count], random.Random(0)
        for text in self.training[self.source].slice(0, count - len(lines)).to_pylist():
            words = topicmt.tokenize(text, self.source)
            lines.append(" ".join(chance.sample(words, len(words))))
        return [" ".join(line.split()) for line in lines]

    def _file(self, name: str, lines: list[str]) -> str:
        (self.work / name).write_text("".join(line + "\n" for line in lines))
        return str(self.work / name)

    def _translated(self, path: str, glossary: str | None = None) -> list[Cost]:
        options = ("--glossary", glossary) if glossary else ()
        out = str(self.work / f"out{Path(path).suffix}")
        translator = f"topicmt.Translator.load({self.model!r}, glossary={glossary!r})"
        return [
            command("translate", self.model, path, "-o", out, *options),
            python(f"topicmt.translate_file({translator}, {path!r}, {out!r})"),
        ]

    def _tiny_training(self) -> tuple[str, ...]:
        pq.write_table(self.test.slice(0, TINY_PAIRS), path := str(self.work / "tiny.parquet"))
        return path, "--source", self.source, "--target", self.target, "--out", str(self.work / "tiny")

    def tiny(self) -> None:
        given = self._tiny_training()
        call = "topicmt.train({!r}, source={!r}, target={!r}, out={!r})".format(*given[::2])
        show(f"Train on {TINY_PAIRS} pairs", command("train", *given), python(call), submit("train", *given))

    def line(self) -> None:
        show("Translate one line", *self._translated(self._file("line.txt", self._lines(1))))

    def claim(self) -> None:
        words = [word for line in self._lines(300) for word in topicmt.tokenize(line, self.source)]
        for length in (CLAIM_WORDS, 10 * CLAIM_WORDS):
            claim = " ".join([word for word in words * 10 if word.isalnum()][:length])
            show(f"One sentence of {length:,} words", *self._translated(self._file("claim.txt", [claim])))

    def glossary(self) -> None:
        terms = [f"{line[:8]}{at}\tterm {at}" for at, line in enumerate(self._lines(1000) * (TERMS // 1000))]
        files = self._file("line.txt", self._lines(1)), self._file("terms.tsv", ["source\ttarget", *terms])
        show(f"One line, with a glossary of {TERMS:,} terms", *self._translated(*files))

    def xliff(self) -> None:
        units = [
            _UNIT.format(at, escape(line[:4]), escape(line[4:]))
            for at, line in enumerate(self._lines(XLIFF_UNITS))
        ]
        opening = f'<file original="a" source-language="{self.source}" datatype="plaintext"><body>'
        lines = ['<xliff version="1.2">', opening, *units, "</body></file></xliff>"]
        show(
            f"An XLIFF file of {XLIFF_UNITS:,} tagged units",
            *self._translated(self._file("large.xlf", lines)),
        )

    def bulk(self) -> None:
        lines = self._lines(BULK_LINES)
        pq.write_table(pa.table({"source": lines}), table := self.work / "bulk.parquet")
        submitted = submit("translate", self.model, table, "-o", self.work / "translated")
        show(f"{len(lines):,} lines", *self._translated(self._file("bulk.txt", lines)), submitted)

    def first(self) -> None:
        os.environ["TOPICMT_CACHE"] = str(self.work / "kernels")
        show(
            f"First run after installing: train on {TINY_PAIRS} pairs",
            command("train", *self._tiny_training()),
        )
        show(
            "Then translate one line",
            command("translate", self.model, self._file("line.txt", self._lines(1))),
        )
        del os.environ["TOPICMT_CACHE"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="a folder with train and test.parquet")
    parser.add_argument("model", type=Path, help="trained on that corpus")
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=JOBS)
    given = parser.parse_args()
    print("| Job | Command line | Python | spark-submit |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as work:
        interfaces = Interfaces(given.corpus, given.model, Path(work))
        for job in given.jobs:
            getattr(interfaces, job)()


if __name__ == "__main__":
    main()
