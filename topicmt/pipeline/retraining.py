"""Scheduled retraining: a new version of a store's model whenever its inputs have changed."""

import logging
import time
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from pyspark.sql import SparkSession

from topicmt.config import Config, RetrainSettings
from topicmt.config_files import load_retraining
from topicmt.corpus.cleaning import read_evaluation_set
from topicmt.corpus.files import CorpusFile, find_files, reading_of
from topicmt.errors import InputError
from topicmt.fingerprint import fingerprint
from topicmt.pipeline.gate import judge, passes
from topicmt.pipeline.inputs import Inputs, other_files
from topicmt.pipeline.packaging import Built
from topicmt.pipeline.plan import Plan
from topicmt.pipeline.reading import checksums_of
from topicmt.pipeline.retention import add_version
from topicmt.pipeline.training import Training
from topicmt.store.locations import Location, files_in, remove
from topicmt.store.manifest import MODEL, read_json, verify, write_json
from topicmt.store.versions import PASSED, REJECTED, Store, Version
from topicmt.translate.model import POOLED, SEGMENTER, Model

log = logging.getLogger(__name__)
PUBLISHED, UNCHANGED, FAILED = "published", "unchanged", "failed"
# Since the last start from nothing. Past it, the aligner's stems and the weights are stale.
_MOST_GROWTH = 1.5
_KEPT_RECORDS = 1000


class _Retraining:
    def __init__(self, job: RetrainSettings, config: Config, store: Store, purge: bool) -> None:
        self._job, self._config, self._store, self._purge = job, config, store, purge
        self._reading = reading_of(job.source, job.target, job.encoding, job.columns)
        self._settings = fingerprint(self._reading, self._config.model_dump())
        self._others = other_files(job.documents, job.mono, config, self._reading)
        self._files: dict[str, list[CorpusFile]] = {
            **self._others._asdict(),
            "corpus": find_files(job.corpus, self._reading, counts_lines=False),
            **{
                name: find_files(each, self._reading)
                for name, each in (("dev", job.dev), ("test", job.test))
                if each
            },
        }

    def _stamps(self) -> str:
        """Changes if any input may have, and is found without reading them."""
        paths = {name: [path for file in files for path in file.paths] for name, files in self._files.items()}
        stamps = {
            name: [
                (str(path), (stat := path.stat()).st_size, stat.st_mtime_ns, getattr(stat, "st_ctime_ns", 0))
                for path in each
            ]
            for name, each in paths.items()
        }
        return fingerprint(self._settings, stamps)

    def run(self, master: str | None, work: Location | None, spark: SparkSession | None) -> dict[str, Any]:
        stamps, newest = self._stamps(), (self._store.versions or [{}])[-1]
        if stamps == newest.get("stamps") and not self._purge:
            return self._unchanged(newest)
        inputs = Inputs(
            self._others._replace(corpus=find_files(self._job.corpus, self._reading)), self._reading
        )
        others = {name: checksums_of(self._files[name]) for name in ("dev", "test") if name in self._files}
        content = fingerprint(self._settings, inputs.checksums(), others)
        if content == newest.get("inputs") and not self._purge:
            self._store.commit(self._store.live, [*self._store.versions[:-1], newest | {"stamps": stamps}])
            return self._unchanged(newest)
        version = {"stamps": stamps, "inputs": content}
        return self._new_version(inputs, version, master or self._job.master, work or self._job.work, spark)

    def _new_version(
        self,
        inputs: Inputs,
        version: Version,
        master: str | None,
        work: Location | None,
        spark: SparkSession | None,
    ) -> dict[str, Any]:
        job, store, live = self._job, self._store, self._live_model()
        training = Training(self._reading, self._config, job.dev, tune=True, holds_out=not job.test)
        test = read_evaluation_set(job.test, self._reading) if job.test else []
        with training.planned(
            inputs, self._others, store.folder, work, master, spark, keeps_work=True
        ) as plan:
            plan, is_warm = self._warmed(replace(plan, test=test), live)
            plan = training.with_segmenter(plan)
            built = training.build(plan)
            version = {"created": training.started} | version | self._lineage(built, is_warm)
            with store.drafting() as draft:
                training.finish(plan, built, draft, live if is_warm else None)
                with plan.work.timing("gate"):
                    rows, known = plan.test or plan.dev, store.version(store.live)
                    report = judge(Model(draft), live, known, rows, job.max_bleu_drop)
            training.summarise(built, store.model(store.next))
            version |= {
                key: report[key] for key in ("gate", "bleu", "live_bleu", "scored_on") if key in report
            }
            report["pairs"] = version["pairs"]
            report["reused"] = {
                "pieces": plan.tokenise().summary["reused"],
                "aligner": plan.earlier_aligner is not None,
                "clusters": plan.earlier_topics is not None,
                "weights": is_warm,
            }
            added = add_version(store, plan, version, is_warm, job.keep, self._purge)
        outcome = PUBLISHED if report["gate"] == PASSED else REJECTED
        return {"outcome": outcome} | added | report | {"stage_seconds": plan.work.seconds}

    def _unchanged(self, newest: Version) -> dict[str, Any]:
        store, number = self._store, newest["version"]
        failed = newest["gate"] == REJECTED and number != store.live
        if failed and passes(newest, self._job.max_bleu_drop):
            verify(store.model(number), MODEL)
            store.commit(number, [*store.versions[:-1], newest | {"gate": PASSED}])
            log.info(f"Version {number} passes the gate as it is now set, and is live.")
            return {"outcome": PUBLISHED, "version": number}
        log.info(f"Nothing has changed since version {number}{', which failed its gate' * failed}.")
        return {"outcome": REJECTED if failed else UNCHANGED, "version": number}

    def _live_model(self) -> Model | None:
        try:
            live = None if self._store.live is None else Model(self._store.folder)
        except InputError as error:
            log.warning(f"{error} The new version is built from nothing, and has none to be compared with.")
            return None
        if live and (live.source, live.target) != self._reading[:2]:
            raise InputError(
                f"{self._store.folder} holds {live.source}-{live.target} models. Name another store."
            )
        return live

    def _warmed(self, plan: Plan, live: Model | None) -> tuple[Plan, bool]:
        """Clusters always keep their numbers. The rest starts warm only where it still fits."""
        version = self._store.version(self._store.live)
        if not (live and version):
            return plan, False
        plan = replace(plan, earlier_topics=live.folder / POOLED / "topics")
        growth = sum(plan.tokenise().summary["rows"]) / version.get("rows_when_cold", 1)
        is_alike = version.get("settings") == self._settings and 1 / _MOST_GROWTH < growth < _MOST_GROWTH
        if self._purge or not is_alike:
            return plan, False
        segmenter = live.folder / POOLED / SEGMENTER
        words = tuple(read_json(segmenter)) if segmenter.exists() else ()
        return replace(plan, earlier_aligner=plan.work.finished(version["aligner"]), segmenter=words), True

    def _lineage(self, built: Built, is_warm: bool) -> Version:
        summary, live = built.corpus.stage.summary, self._store.version(self._store.live) or {}
        return {
            "settings": self._settings,
            "pairs": summary["pairs"],
            "rows_when_cold": live["rows_when_cold"] if is_warm else summary["read"],
            "aligner": built.aligned.folder.name,
        }


def retrain(
    config: Location,
    *,
    purge: bool = False,
    master: str | None = None,
    work: Location | None = None,
    spark: SparkSession | None = None,
) -> dict[str, Any]:
    """Bring the store that `config` names up to date. Returns the run's record, which the store keeps too.

    Its `outcome` is "published", "unchanged" or "rejected".
    """
    job, settings = load_retraining(config)
    store, started, clock = Store(job.store), datetime.now(UTC), time.perf_counter()
    with store.locked():
        record: dict[str, Any] = {"started": started.isoformat(timespec="seconds")}
        record |= {"outcome": FAILED, "purge": purge}
        try:
            record |= _Retraining(job, settings, store, purge).run(master, work, spark)
        except BaseException as error:
            record["error"] = type(error).__name__  # its message may quote the corpus
            with suppress(OSError):  # the disk may be full
                _keep_record(store, started, record)
            raise
        record |= {"live": store.live, "seconds": round(time.perf_counter() - clock, 1)}
        _keep_record(store, started, record)
    return record


def _keep_record(store: Store, started: datetime, record: dict[str, Any]) -> None:
    write_json(store.folder / "runs" / f"{started:%Y%m%dT%H%M%S.%f}Z.json", record)
    for old in files_in(store.folder / "runs")[:-_KEPT_RECORDS]:
        remove(old)
