"""The whole run: from corpus files to a published model."""

import logging
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from datetime import UTC, datetime
from os import PathLike
from pathlib import Path
from typing import Any

from pyspark.sql import DataFrame, SparkSession

from topicmt.config import Config, load_config
from topicmt.corpus.cleaning import HELD_OUT, IN_DEV, pair_key, read_evaluation_set
from topicmt.corpus.files import Locations, find_files, reading_of
from topicmt.corpus.formats.rows import Reading, Row
from topicmt.errors import InputError
from topicmt.pipeline.alignment import align
from topicmt.pipeline.cluster_models import cluster_models
from topicmt.pipeline.clustering import cluster
from topicmt.pipeline.extraction import extract
from topicmt.pipeline.held_out import hold_out
from topicmt.pipeline.indexing import index
from topicmt.pipeline.ingest import Corpus, describe, ingest
from topicmt.pipeline.language_model import lm, warn_of_fallback
from topicmt.pipeline.lexicon import lexicon
from topicmt.pipeline.packaging import REJECTS_FILE, Built, package
from topicmt.pipeline.reading import checksums_of, tokenise
from topicmt.pipeline.selection import select
from topicmt.pipeline.spark import Spark
from topicmt.pipeline.stages import Stage, Work, working_in
from topicmt.pipeline.whole_documents import find_documents, whole_documents
from topicmt.store.manifest import MODEL, RUN_RECORD, write_json
from topicmt.store.publishing import check_replaceable, publishing
from topicmt.text.tokenising import splitter
from topicmt.translate.model import Model
from topicmt.tune.tuning import tune_weights

log = logging.getLogger(__name__)
STAGES = ("ingest", "cluster", "align", "extract", "lm")


class _Plan:
    """Each stage of one run, with the stages that it needs."""

    def __init__(self, work: Work, corpus: Corpus, whole: Stage | None, config: Config) -> None:
        self._run, self._corpus, self._whole, self._config = work.run, corpus, whole, config

    def ingest(self) -> Stage:
        return self._corpus.stage

    def cluster(self) -> Stage:
        return self._run(cluster, self._corpus, self._whole, self._config.topics)

    def align(self) -> Stage:
        return self._run(align, self._corpus, self._config.align)

    def lexicon(self) -> Stage:
        return self._run(lexicon, self._corpus, self.cluster(), self.align())

    def extract(self) -> Stage:
        return self._run(
            extract, self._corpus, self.cluster(), self.align(), self.lexicon(), self._config.rules
        )

    def lm(self) -> Stage:
        return self._run(lm, self._corpus, self._config.lm)

    def _aligned_alone(self, number: int) -> tuple[Corpus, Stage]:
        own = Corpus(self._run(select, self._corpus, self.cluster(), number))
        aligned = self._run(align, own, self._config.align)
        counted = self._run(lexicon, own, self.cluster(), aligned)
        return own, self._run(extract, own, self.cluster(), aligned, counted, self._config.rules)

    def everything(self) -> Built:
        clustered = self.cluster()
        indexed, counted, rules, pooled_lm = (
            self._run(index, self._corpus, clustered),
            self.lexicon(),
            self.extract(),
            self.lm(),
        )
        by_cluster = self._run(cluster_models, self._corpus, clustered, counted, rules)
        alone = clustered.summary["clusters"] if self._config.adapt.alignment == "own" else []
        own_rules = {
            number: self._aligned_alone(number) for number, each in enumerate(alone) if each["pairs"]
        }
        return Built(
            self._corpus, clustered, self.align(), counted, rules, pooled_lm, by_cluster, indexed, own_rules
        )


def _pair_keys(rows: Sequence[Row], reading: Reading) -> list[int]:
    source, target = (splitter(tag, reading.tokenized) for tag in reading[:2])
    return sorted({pair_key(source(row.source), target(row.target)) for row in rows})


@contextmanager
def _as_files(corpus: Locations | DataFrame, work: Work) -> Iterator[Locations]:
    if not isinstance(corpus, DataFrame):
        yield corpus
        return
    folder = work.folder / ".topicmt-dataframe"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(mode=0o700)
    corpus.write.parquet(f"file://{folder}/written")
    # Spark puts a random id in each name, which would give every run a new address.
    for number, part in enumerate(sorted(folder.glob("written/part-*"))):
        part.rename(folder / f"part-{number:05}.parquet")
    yield folder
    shutil.rmtree(folder)


def _summarise(built: Built, out: Path, tuned: bool) -> None:
    corpus, clustered = built.corpus.stage.summary, built.clustered.summary
    clusters = len(clustered["clusters"])
    log.info(f"\nRead {corpus['read']:,} pairs and trained on {corpus['pairs']:,}.")
    if corpus["left_out"]:
        log.info(f"Left out: {describe(corpus['left_out'])}. They are listed in {out / REJECTS_FILE}.")
    log.info(
        f"Built {clusters:,} cluster(s) of {clustered['documents']:,} document(s), "
        f"{built.rules.summary['rules']:,} rules and {built.lm.summary['ngrams']:,} n-grams."
    )
    if clusters < clustered["wanted"]:
        log.warning(f"Fewer clusters than the {clustered['wanted']} wanted: the documents split no further.")
    warn_of_fallback(built.lm)
    size = sum(path.stat().st_size for path in out.rglob("*") if path.is_file())
    log.info(f"Published {'a tuned' if tuned else 'an untuned'} model of {size / 1e6:,.1f} MB at {out}.")


def train(
    corpus: Locations | DataFrame,
    *,
    source: str,
    target: str,
    out: str | PathLike[str],
    dev: Locations | None = None,
    tune: bool = True,
    documents: str | PathLike[str] | None = None,
    config: str | PathLike[str] | None = None,
    settings: dict[str, Any] | None = None,
    work: str | PathLike[str] | None = None,
    master: str | None = None,
    spark: SparkSession | Spark | None = None,
    encoding: str | None = None,
    columns: str | Sequence[str] | None = None,
    until: str | None = None,
) -> Path:
    """Train a model, publish it at `out`, and return that path.

    `settings` override the `config` file, by keys such as "lm.order". With `until`, one of STAGES, only that
    stage and those it needs are run, and its folder within `work` is returned.
    """
    started, clock = datetime.now(UTC), time.perf_counter()
    out, chosen = Path(out).expanduser().resolve(), load_config(config, settings)
    reading = reading_of(source, target, encoding, columns)
    if until is not None and until not in STAGES:
        raise InputError(f"{until!r} is not a stage. The stages are {', '.join(STAGES)}.")
    check_replaceable(out, MODEL)
    dev_rows = [] if dev is None else read_evaluation_set(dev, reading)
    excluded = _pair_keys(dev_rows, reading)
    tune = tune and chosen.tune.rounds > 0
    whole_files = find_documents(documents, reading) if documents else []
    if isinstance(corpus, DataFrame):
        spark = corpus.sparkSession

    with (
        ExitStack() as ours,
        working_in(
            work,
            out,
            spark if isinstance(spark, Spark) else ours.enter_context(closing(Spark(master, spark))),
            keep=until is not None,
        ) as run,
    ):
        with _as_files(corpus, run) as locations:
            files = find_files(locations, reading)
            inputs = checksums_of(files)
            tokenised = run.run(tokenise, files, inputs, reading, chosen.corpus)
        if tune and dev is None:
            dev_rows = hold_out(tokenised, chosen.tune.held_out_pairs)
            excluded = _pair_keys(dev_rows, reading)
            if not dev_rows:
                log.warning("Too few different pairs to hold some out: the model is not tuned. Give --dev.")
        reason = HELD_OUT if dev is None else IN_DEV
        ingested = Corpus(run.run(ingest, tokenised, excluded, reason, chosen.corpus.shard_pairs))
        whole = None
        if whole_files:
            checksums = checksums_of(whole_files)
            whole = run.run(whole_documents, whole_files, checksums, reading)
            inputs |= {f"documents/{name}": each for name, each in checksums.items()}
        plan = _Plan(run, ingested.checked(), whole, chosen)
        if until is not None:
            return getattr(plan, until)().folder
        built = plan.everything()
        ours.close()  # tuning needs no JVM

        record: dict[str, Any] = {
            "started": started.isoformat(timespec="seconds"),
            "master": run.spark.master,
            "linked_by_iteration": built.aligned.summary["linked"],
        }
        with publishing(out, MODEL) as draft:
            with run.timing("package"):
                package(built, chosen, reading, inputs, draft)
            if tune and dev_rows:
                model = Model(draft)
                for mode in dict.fromkeys(("none", chosen.adapt.mode)):
                    with run.timing(f"tune {mode}"):
                        tuned = tune_weights(model, dev_rows, chosen.tune, mode)
                    model.save_weights(tuned.weights, mode)
                    record.setdefault("dev_token_bleu", {})[mode] = tuned.bleu_by_round
            record["inputs"] = [str(path) for file in files for path in file.paths]
            record["seconds"] = run.seconds | {"total": round(time.perf_counter() - clock, 1)}
            write_json(draft / RUN_RECORD, record)
        _summarise(built, out, "dev_token_bleu" in record)
    return out
