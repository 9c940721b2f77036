"""The whole run: from corpus files to a published model."""

import logging
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from pyspark.sql import DataFrame, SparkSession

from topicmt.align.lexicon import Lexicon
from topicmt.config import KEPT_VERSIONS, Config, TuneSettings
from topicmt.config_files import load_config
from topicmt.corpus.cleaning import HELD_OUT, IN_DEV, read_evaluation_set
from topicmt.corpus.files import Locations, find_files, reading_of
from topicmt.corpus.formats.rows import Reading
from topicmt.corpus.vocabulary import Vocabulary
from topicmt.errors import InputError, SetupError
from topicmt.pipeline.frames import as_files
from topicmt.pipeline.held_out import hold_out
from topicmt.pipeline.ingest import describe
from topicmt.pipeline.inputs import InputFiles, Inputs, other_files
from topicmt.pipeline.language_model import warn_of_fallback
from topicmt.pipeline.packaging import REJECTS_FILE, Built, package
from topicmt.pipeline.parsing import load_parser
from topicmt.pipeline.plan import Plan
from topicmt.pipeline.reading import splitters
from topicmt.pipeline.segmenter import optimised_lexicon
from topicmt.pipeline.spark import Spark
from topicmt.pipeline.stages import working_in
from topicmt.store.locations import Location, is_remote, resolved
from topicmt.store.manifest import MANIFEST, MODEL, RUN_RECORD, read_json, write_json
from topicmt.store.publishing import check_replaceable, publishing
from topicmt.store.versions import PASSED, Store
from topicmt.text.languages import UNSPACED, checked_language
from topicmt.text.tokenising import PLAIN
from topicmt.translate.casing import CASING
from topicmt.translate.model import Model
from topicmt.translate.rescoring import open_kenlm
from topicmt.tune.rounds import Tuned
from topicmt.tune.tuning import tune_caser, tune_weights

log = logging.getLogger(__name__)
STAGES = ("ingest", "cluster", "align", "extract", "lm")
_TRIAL_TUNING = TuneSettings(rounds=2)  # enough to set the length, which segmenting changes


class Training:
    """One run's steps, in order: `planned`, `build`, `finish`, `summarise`."""

    def __init__(
        self, reading: Reading, config: Config, dev: Locations | None, tune: bool, holds_out: bool = False
    ) -> None:
        """Refuses what it can before any work."""
        self._clock, self.started = time.perf_counter(), datetime.now(UTC).isoformat(timespec="seconds")
        self._reading, self._config, self._tunes = reading, config, tune and config.tune.rounds > 0
        self._dev = None if dev is None else read_evaluation_set(dev, reading)
        self._optimises_segmenter = config.text.segmenter == "optimised"
        if self._optimises_segmenter and checked_language(reading.source) not in UNSPACED:
            raise InputError(f"text.segmenter=optimised is for Chinese or Japanese, not {reading.source}.")
        self._holds_out = holds_out or self._tunes or self._optimises_segmenter
        splitters(reading, PLAIN)  # an extra may be missing
        if config.rnn.enabled and not find_spec("torch"):
            raise SetupError("Training a recurrent LM needs an extra. Run: pip install '.[neural]'")
        if config.rules.grammar == "dependency" and not config.syntax.parses:
            load_parser(config.syntax.parser, checked_language(reading.target))
        self._record: dict[str, Any] = {"started": self.started}
        self._has_own_spark = False

    @contextmanager
    def planned(
        self,
        corpus: Inputs | Locations | DataFrame,
        others: InputFiles,
        out: Path,
        work: Location | None,
        master: str | None,
        spark: SparkSession | Spark | None,
        keeps_work: bool = False,
    ) -> Iterator[Plan]:
        for file in others.kenlm:
            open_kenlm(file.paths[0])  # to fail before any work
        spark = corpus.sparkSession if isinstance(corpus, DataFrame) else spark
        self._has_own_spark = not isinstance(spark, Spark)
        with ExitStack() as held:
            tasks = spark if isinstance(spark, Spark) else held.enter_context(closing(Spark(master, spark)))
            run = held.enter_context(working_in(work, out, tasks, keeps_work))
            if not isinstance(corpus, Inputs):
                files = find_files(held.enter_context(as_files(corpus, run)), self._reading)
                corpus = Inputs(others._replace(corpus=files), self._reading)
            tasks.expect(corpus.size())
            plan = Plan(run, corpus, self._config, self._dev or (), IN_DEV)
            if self._dev is None and self._holds_out:
                plan = replace(
                    plan, dev=hold_out(plan.tokenise(), self._config.tune.held_out_pairs), reason=HELD_OUT
                )
                if not plan.dev and plan.corpus.shards:  # an empty corpus is refused first
                    log.warning(
                        "Too few different pairs to hold some out: the model is not tuned. Give --dev."
                    )
            yield plan

    def with_segmenter(self, plan: Plan) -> Plan:
        if plan.segmenter or not self._optimises_segmenter:
            return plan
        if not plan.dev:
            raise InputError("text.segmenter=optimised needs pairs to judge by. Give --dev.")

        def trial(words: tuple[str, ...]) -> tuple[float, Vocabulary, Lexicon]:
            with tempfile.TemporaryDirectory(prefix="topicmt-") as folder:
                package(
                    replace(plan, segmenter=words).everything(), plan.config, self._reading, {}, Path(folder)
                )
                model = Model(folder)
                tuned = tune_weights(model, plan.dev, _TRIAL_TUNING, "none")
            return max(tuned.bleu_by_round), model.source_vocabulary, model.lexicon

        words, self._record["segmenter_token_bleu"] = optimised_lexicon(
            plan.corpus.vocabulary("source"), trial
        )
        return replace(plan, segmenter=words)

    def build(self, plan: Plan) -> Built:
        built = plan.everything()
        self._record |= {
            "master": plan.work.spark.master,
            "linked_by_iteration": built.aligned.summary["linked"],
        }
        if built.extras.context:
            self._record["context_models"] = built.extras.context.summary["models"]
        if self._has_own_spark:  # the rest needs no JVM
            plan.work.spark.start_closing()
        return built

    def _tune(self, plan: Plan, model: Model, earlier: Model | None) -> None:
        tunings: dict[str, Callable[[], Tuned]] = {
            mode: partial(tune_weights, model, plan.dev, plan.config.tune, mode, earlier)
            for mode in ("none", plan.config.adapt.mode)
        }
        if plan.config.text.casing == "translation":
            tunings[CASING] = partial(tune_caser, model, plan.dev, plan.config.tune)
        for name, tuning in tunings.items():
            with plan.work.timing(f"tune {name}"):
                tuned = tuning()
            model.save_weights(tuned.weights, name)
            self._record.setdefault("dev_token_bleu", {})[name] = tuned.bleu_by_round
            if tuned.perplexities:
                self._record["dev_perplexity"] = tuned.perplexities

    def finish(self, plan: Plan, built: Built, draft: Path, earlier: Model | None = None) -> None:
        """Package the model in `draft`, and tune it, from an `earlier` model's weights if there is one."""
        with plan.work.timing("package"):
            package(built, plan.config, self._reading, plan.inputs.checksums(), draft)
        if self._tunes and plan.dev:
            self._tune(plan, Model(draft), earlier)
        self._record["inputs"] = [str(path) for file in plan.inputs.files.corpus for path in file.paths]
        self._record["seconds"] = plan.work.seconds | {"total": round(time.perf_counter() - self._clock, 1)}
        write_json(draft / RUN_RECORD, self._record)

    def summarise(self, built: Built, model: Path) -> None:
        corpus, clustered = built.corpus.stage.summary, built.clustered.summary
        clusters = len(clustered["clusters"])
        log.info(f"\nRead {corpus['read']:,} pairs and trained on {corpus['pairs']:,}.")
        if corpus["left_out"]:
            log.info(f"Left out: {describe(corpus['left_out'])}. They are listed in {model / REJECTS_FILE}.")
        if mono := built.extras.mono:
            log.info(
                f"Read {mono.summary['words']:,} words of monolingual text, and left out "
                f"{mono.summary['left_out']:,} sentence(s) as part of a dev or test set."
            )
        log.info(
            f"Built {clusters:,} cluster(s) of {clustered['documents']:,} document(s), "
            f"{built.rules.summary['rules']:,} rules and {built.lm.summary['ngrams']:,} n-grams."
        )
        if clusters < clustered["wanted"]:
            log.warning(
                f"Fewer clusters than the {clustered['wanted']} wanted: the documents split no further."
            )
        warn_of_fallback(built.lm)
        size = sum(file["bytes"] for file in read_json(model / MANIFEST)["files"].values())
        state = "a tuned" if "dev_token_bleu" in self._record else "an untuned"
        log.info(f"Stored {state} model of {size / 1e6:,.1f} MB at {model}.")


def train(
    corpus: Locations | DataFrame,
    *,
    source: str,
    target: str,
    out: Location,
    dev: Locations | None = None,
    tune: bool = True,
    test: Locations | None = None,
    mono: Locations | None = None,
    documents: Location | None = None,
    config: Location | None = None,
    settings: dict[str, Any] | None = None,
    work: Location | None = None,
    master: str | None = None,
    spark: SparkSession | Spark | None = None,
    encoding: str | None = None,
    columns: str | Sequence[str] | None = None,
    until: str | None = None,
) -> Path:
    """Train a model, publish it at `out`, and return that path. On S3, `out` becomes a store of versions.

    `settings` override the `config` file, by keys such as "lm.order". With `until`, such as "align", only
    that stage and those it needs are run, and its folder within `work` is returned. The documents of `test`,
    like those of `dev`, are kept out of `mono` and of what the bias LM retrieves from.
    """
    out, chosen = resolved(out), load_config(config, settings)
    reading = reading_of(source, target, encoding, columns)
    if until is not None and until not in STAGES:
        raise InputError(f"{until!r} is not a stage. The stages are {', '.join(STAGES)}.")
    store = Store(out) if is_remote(out) else None
    if store is None:
        check_replaceable(out, MODEL)
    elif any("stamps" in version for version in store.versions):
        raise InputError(f"{out} is filled by topicmt retrain, through its gate. Name another folder.")
    else:
        store.check_usable()
    training = Training(reading, chosen, dev, tune)
    others = other_files(documents, mono, chosen, reading)
    with training.planned(corpus, others, out, work, master, spark, until is not None) as plan:
        plan = training.with_segmenter(
            replace(plan, hidden=read_evaluation_set(test, reading) if test else ())
        )
        if until is not None:
            return getattr(plan, until)().folder
        built = training.build(plan)
        with store.locked() if store else ExitStack():
            model = store.model(store.next) if store else out
            with store.drafting() if store else publishing(out, MODEL) as draft:
                training.finish(plan, built, draft)
            if store:
                store.add({"created": training.started, "gate": PASSED}, KEPT_VERSIONS)
        training.summarise(built, model)
    return out
