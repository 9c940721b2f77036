"""Moses, KenLM, fast_align and eflomal, run as their users run them. Each step's cost is kept on disk."""

import gzip
import json
import os
import re
import shutil
import sys
import unicodedata
from collections.abc import Callable
from heapq import nlargest
from itertools import groupby
from pathlib import Path

import pyarrow.parquet as pq
from measuring import Cost, measure

import topicmt
from topicmt.text.escaping import escape

CORES = len(os.sched_getaffinity(0))
SYMMETRISATIONS = ("grow-diag-final-and", "grow-diag", "intersect")
_PROGRAMS = {"MOSES": "bin/moses2", "FAST_ALIGN": "fast_align", "EFLOMAL": "eflomal-align"}
_MOSES_WEIGHTS = {
    "LexicalReordering0": [0.3] * 6,
    "Distortion0": [0.3],
    "LM0": [0.5],
    "WordPenalty0": [-1.0],
    "PhrasePenalty0": [0.2],
    "TranslationModel0": [0.2] * 4,
}


class AbsentError(Exception):
    """A peer that is not installed."""


def located(variable: str) -> Path:
    """The folder that an environment variable names, or else the one that the PATH leads to."""
    program = Path(_PROGRAMS[variable])
    if (folder := os.environ.get(variable)) and (Path(folder) / program).exists():
        return Path(folder)
    if found := shutil.which(program.name):
        return Path(found).parents[len(program.parts) - 1]
    raise AbsentError(f"{program.name} is absent: set {variable} to the folder that holds {program}")


def segment(language: str) -> None:
    """Standard input as Moses's users segment it: NFKC, then the segmenter alone."""
    if language == "ja":
        import fugashi

        parse = fugashi.Tagger("-Owakati").parse
    else:
        import rjieba

        def parse(text: str) -> str:
            return " ".join(rjieba.cut(text) if language == "zh" else topicmt.tokenize(text, language))

    for line in sys.stdin:
        print(escape(" ".join(parse(unicodedata.normalize("NFKC", line.strip())).split())))


class Peers:
    """Into English, on a folder of train, dev and test parquet files."""

    def __init__(self, corpus: Path, source: str, folder: Path, distortion: int, rounds: int) -> None:
        self.corpus, self.source, self.folder, self.distortion, self.rounds = (
            corpus,
            source,
            folder,
            distortion,
            rounds,
        )
        folder.mkdir(parents=True, exist_ok=True)

    def shell(self, script: str) -> Cost:
        return measure("bash", "-e", "-o", "pipefail", "-c", script, cwd=self.folder)

    def once(self, name: str, run: Callable[[], Cost]) -> Cost:
        record = self.folder / f"{name}.cost.json"
        if not record.exists():
            print(f"running the peer's step: {name}", file=sys.stderr)
            record.write_text(json.dumps(run()))
        return Cost(*json.loads(record.read_text()))

    def prepare(self) -> Cost:
        scripts = located("MOSES") / "scripts"
        english = f"{scripts}/tokenizer/tokenizer.perl -q -l en -threads {CORES}"
        true_case = f"{scripts}/recaser/truecase.perl --model truecase"

        def run() -> Cost:
            for split in ("train", "dev", "test"):
                table = pq.read_table(self.corpus / f"{split}.parquet")
                for language, suffix in ((self.source, "raw"), ("en", "ref")):
                    lines = (" ".join(text.split()) + "\n" for text in table[language].to_pylist())
                    (self.folder / f"{split}.{suffix}").write_text("".join(lines))
            return self.shell(f"""
                for s in train dev test; do {sys.executable} {__file__} {self.source} <$s.raw >$s.f; done
                {english} <train.ref >train.tok
                {scripts}/recaser/train-truecaser.perl --corpus train.tok --model truecase
                {true_case} <train.tok >train.e
                {english} <dev.ref | {true_case} >dev.e
                {scripts}/training/clean-corpus-n.perl train f e clean 1 80""")

        return self.once("prepare", run)

    def align(
        self, aligner: str, source: object = "clean.f", target: object = "clean.e", name: str = ""
    ) -> Cost:
        """Both directions, into NAME.forward and NAME.reverse, and symmetrised, into NAME.links."""
        tools, name = located("FAST_ALIGN"), name or aligner
        if aligner == "eflomal":
            outputs = f"-f {name}.forward -r {name}.reverse"
            script = f"{located('EFLOMAL')}/eflomal-align --overwrite -s {source} -t {target} {outputs}"
        else:
            script = f"""paste {source} {target} | sed 's/\\t/ ||| /' >{name}.pairs
                {tools}/fast_align -dov -i {name}.pairs >{name}.forward
                {tools}/fast_align -dovr -i {name}.pairs >{name}.reverse"""
        return self.once(
            name, lambda: self.shell(f"{script}\n{self.symmetrise(name, SYMMETRISATIONS[0])} >{name}.links")
        )

    def symmetrise(self, name: str, method: str) -> str:
        return f"{located('FAST_ALIGN')}/atools -c {method} -i {name}.forward -j {name}.reverse"

    def phrases(self) -> Cost:
        self.prepare(), self.align("fast_align")
        script = f"""mkdir -p model; cp fast_align.links model/aligned.grow-diag-final-and
            {located("MOSES")}/scripts/training/train-model.perl -first-step 4 -last-step 7 -root-dir . \\
            -corpus clean -f f -e e -alignment grow-diag-final-and -reordering msd-bidirectional-fe \\
            -max-phrase-length 7 -score-options --GoodTuring -parallel -cores {CORES} \\
            -sort-parallel {CORES} -sort-buffer-size 4G"""
        return self.once("phrases", lambda: self.shell(script))

    def lm(self) -> Cost:
        self.prepare()
        tools = located("MOSES") / "bin"
        script = f"{tools}/lmplz -o 5 -S 4G -T . <train.e >lm.arpa; {tools}/build_binary lm.arpa lm.bin"
        return self.once("lm", lambda: self.shell(script))

    def _write_table_for_moses2(self) -> None:
        """Untimed: the 100 likeliest rules of each source phrase, with their reordering scores inside."""
        names = "phrase-table.gz", "reordering-table.wbe-msd-bidirectional-fe.gz"
        with (
            gzip.open(self.folder / "model" / names[0]) as rules,
            gzip.open(self.folder / "model" / names[1]) as orders,
            (self.folder / "table.txt").open("wb") as out,
        ):
            joined = (
                [
                    *rule.strip().split(b" ||| ")[:5],
                    b"",
                    b"{{LexRO %s}}\n" % order.rpartition(b"|")[2].strip(),
                ]
                for rule, order in zip(rules, orders, strict=True)
            )
            for _, of_source in groupby(joined, lambda fields: fields[0]):
                best = nlargest(100, of_source, lambda fields: float(fields[2].split()[2]))
                out.writelines(map(b" ||| ".join, best))

    def binarise(self) -> Cost:
        self.phrases()

        def run() -> Cost:
            self._write_table_for_moses2()
            return self.shell(f"""rm -rf table; {located("MOSES")}/bin/CreateProbingPT --input-pt table.txt \\
                --output-dir table --num-scores 4 --num-lex-scores 6 --log-prob""")

        return self.once("binarise", run)

    def untuned(self) -> Cost:
        return (
            self.prepare()
            .then(self.align("fast_align"))
            .then(self.phrases())
            .then(self.lm())
            .then(self.binarise())
        )

    def write_ini(self, name: str, weights: dict[str, list[float]], as_text: bool = False) -> Path:
        table = "PhraseDictionaryMemory path=table.txt" if as_text else "ProbingPT path=table"
        factors = "input-factor=0 output-factor=0"
        lines = [
            *("[input-factors]", "0", "[mapping]", "0 T 0", "[distortion-limit]", str(self.distortion)),
            *("[search-algorithm]", "1", "[cube-pruning-pop-limit]", "400"),
            *("[feature]", "UnknownWordPenalty", "WordPenalty", "PhrasePenalty", "Distortion"),
            f"{table} name=TranslationModel0 num-features=4 table-limit=20 {factors}",
            f"LexicalReordering name=LexicalReordering0 num-features=6 property-index=0 {factors} "
            "type=wbe-msd-bidirectional-fe-allff",
            f"KENLM name=LM0 order=5 factor=0 path=lm.{'arpa' if as_text else 'bin'}",
            *("[weight]", "UnknownWordPenalty0= 1"),
            *(f"{feature}= {' '.join(map(str, values))}" for feature, values in weights.items()),
        ]
        (self.folder / name).write_text("\n".join(lines) + "\n")
        return self.folder / name

    def _mert(self, weights: dict[str, list[float]], number: int) -> tuple[Cost, dict[str, list[float]]]:
        with (self.folder / "nbest").open() as nbest:
            names = re.findall(r"(\w+)=", nbest.readline().split("|||")[2])
        point = [value for name in names for value in weights[name]]
        (self.folder / "start").write_text(
            f"{' '.join(map(str, point))}\n{'0 ' * len(point)}\n{'1 ' * len(point)}\n"
        )
        tools, bleu = located("MOSES") / "bin", "--sctype BLEU --scconfig case:true"
        features, scores = (
            ",".join(f"{kind}.{at}" for at in range(number + 1)) for kind in ("features", "scores")
        )
        cost = self.shell(f"""
            {tools}/extractor {bleu} -n nbest -r dev.e --ffile features.{number} --scfile scores.{number}
            {tools}/mert {bleu} -d {len(point)} -n 20 -r 1 --threads {CORES} --ifile start \\
                --ffile {features} --scfile {scores}""")
        fitted = map(float, (self.folder / "weights.txt").read_text().split())
        return cost, {name: [next(fitted) for _ in weights[name]] for name in names}

    def tune(self) -> Cost:
        """MERT over merged 100-best lists. Its output is the weights that decoded the dev set best."""
        self.untuned()
        moses = located("MOSES")

        def run() -> Cost:
            weights, cost, tried = _MOSES_WEIGHTS, Cost(0, 0, 0), []
            for number in range(self.rounds + 1):
                self.write_ini("round.ini", weights)
                cost = cost.then(
                    self.shell(f"""{moses}/bin/moses2 -f round.ini -threads {CORES} \\
                    -n-best-list nbest 100 distinct <dev.f | {moses}/scripts/generic/multi-bleu.perl dev.e""")
                )
                tried.append((float(cost.output.split()[2].rstrip(",")), weights))
                if number < self.rounds:
                    fitting, weights = self._mert(weights, number)
                    cost = cost.then(fitting)
            return cost._replace(output=json.dumps(max(tried, key=lambda attempt: attempt[0])[1]))

        return self.once("tune", run)

    def decode(self, pops: int, threads: int) -> tuple[Cost, float]:
        """The test set with the tuned weights, into test.out, and the mean model score."""
        self.write_ini("tuned.ini", json.loads(self.tune().output))
        script = f"""{located("MOSES")}/bin/moses2 -f tuned.ini -threads {threads} \\
            -cube-pruning-pop-limit {pops} -output-hypo-score <test.f"""
        cost = self.once(f"decode-{pops}-{threads}", lambda: self.shell(script))
        scores, _, texts = zip(*(line.partition(" ") for line in cost.output.splitlines()), strict=True)
        (self.folder / "test.out").write_text("\n".join(texts) + "\n")
        return cost, sum(map(float, scores)) / len(scores)

    def bleu(self) -> float:
        self.decode(400, 1)
        scripts = located("MOSES") / "scripts"
        return float(
            self.shell(f"""{scripts}/recaser/detruecase.perl <test.out \\
            | {scripts}/tokenizer/detokenizer.perl -q -l en \\
            | {sys.executable} -m sacrebleu test.ref -b -w 2""").output
        )


if __name__ == "__main__":
    segment(sys.argv[1])
