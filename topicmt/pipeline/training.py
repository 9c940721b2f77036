"""The whole run: from corpus files to a published model."""

import logging
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from pyspark.sql import DataFrame, SparkSession

from topicmt.align.lexicon import Lexicon
from topicmt.config import TuneSettings, load_config
from topicmt.corpus.cleaning import HELD_OUT, IN_DEV, read_evaluation_set
from topicmt.corpus.files import Locations, find_files, reading_of
from topicmt.corpus.vocabulary import Vocabulary
from topicmt.errors import InputError
from topicmt.pipeline.held_out import hold_out
from topicmt.pipeline.ingest import describe
from topicmt.pipeline.language_model import warn_of_fallback
from topicmt.pipeline.packaging import REJECTS_FILE, Built, package
from topicmt.pipeline.plan import Inputs, Plan
from topicmt.pipeline.reading import splitters
from topicmt.pipeline.segmenter import optimised_lexicon
from topicmt.pipeline.spark import Spark
from topicmt.pipeline.stages import Work, working_in
from topicmt.pipeline.whole_documents import find_documents
from topicmt.store.manifest import MODEL, RUN_RECORD, write_json
from topicmt.store.publishing import check_replaceable, publishing
from topicmt.text.languages import UNSPACED, checked_language
from topicmt.text.tokenising import PLAIN
from topicmt.translate.casing import CASING
from topicmt.translate.model import Model
from topicmt.tune.tuning import Tuned, tune_caser, tune_weights

log = logging.getLogger(__name__)
STAGES = ("ingest", "cluster", "align", "extract", "lm")
_TRIAL_TUNING = TuneSettings(rounds=2)  # enough to set the length, which segmenting changes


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


def _with_optimised_segmenter(plan: Plan) -> tuple[Plan, list[float]]:
    if not plan.dev:
        raise InputError("text.segmenter=optimised needs pairs to judge by. Give --dev.")

    def trial(words: tuple[str, ...]) -> tuple[float, Vocabulary, Lexicon]:
        with tempfile.TemporaryDirectory(dir=plan.work.folder) as folder:
            built = replace(plan, segmenter=words).everything()
            package(built, plan.config, plan.inputs.reading, {}, Path(folder))
            model = Model(folder)
            tuned = tune_weights(model, plan.dev, _TRIAL_TUNING, "none")
        return max(tuned.bleu_by_round), model.source_vocabulary, model.lexicon

    words, scores = optimised_lexicon(plan.corpus.vocabulary("source"), trial)
    return replace(plan, segmenter=words), scores


def _tune(plan: Plan, model: Model) -> dict[str, list[float]]:
    """Returns the dev set's token BLEU by round, for each set of weights."""
    tunings: dict[str, Callable[[], Tuned]] = {
        mode: partial(tune_weights, model, plan.dev, plan.config.tune, mode)
        for mode in ("none", plan.config.adapt.mode)
    }
    if plan.config.text.casing == "translation":
        tunings[CASING] = partial(tune_caser, model, plan.dev, plan.config.tune)
    scores = {}
    for name, tuning in tunings.items():
        with plan.work.timing(f"tune {name}"):
            weights, scores[name] = tuning()
        model.save_weights(weights, name)
    return scores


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
    optimises_segmenter = chosen.text.segmenter == "optimised"
    if optimises_segmenter and checked_language(source) not in UNSPACED:
        raise InputError(f"text.segmenter=optimised is for a Chinese or Japanese source, not {source}.")
    splitters(reading, PLAIN)  # to fail now if an extra is missing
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
        _as_files(corpus, run) as locations,
    ):
        inputs = Inputs(find_files(locations, reading), whole_files, reading)
        plan = Plan(run, inputs, chosen, dev_rows, IN_DEV)
        if dev is None and (tune or optimises_segmenter):
            plan = replace(plan, dev=hold_out(plan.tokenise(), chosen.tune.held_out_pairs), reason=HELD_OUT)
            if not plan.dev:
                log.warning("Too few different pairs to hold some out: the model is not tuned. Give --dev.")
        record: dict[str, Any] = {"started": started.isoformat(timespec="seconds")}
        if optimises_segmenter:
            plan, record["segmenter_token_bleu"] = _with_optimised_segmenter(plan)
        if until is not None:
            return getattr(plan, until)().folder
        built = plan.everything()
        ours.close()  # tuning needs no JVM

        record |= {"master": run.spark.master, "linked_by_iteration": built.aligned.summary["linked"]}
        with publishing(out, MODEL) as draft:
            with run.timing("package"):
                package(built, chosen, reading, inputs.checksums(), draft)
            if tune and plan.dev:
                record["dev_token_bleu"] = _tune(plan, Model(draft))
            record["inputs"] = [str(path) for file in inputs.files for path in file.paths]
            record["seconds"] = run.seconds | {"total": round(time.perf_counter() - clock, 1)}
            write_json(draft / RUN_RECORD, record)
        _summarise(built, out, "dev_token_bleu" in record)
    return out
