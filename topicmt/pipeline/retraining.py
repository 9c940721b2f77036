"""Scheduled retraining: a new version of a store's model whenever its inputs have changed."""

import logging
import time
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from pyspark.sql import SparkSession

from topicmt.config import Config, RetrainSettings, load_retraining
from topicmt.corpus.cleaning import read_evaluation_set
from topicmt.corpus.files import CorpusFile, find_files, reading_of
from topicmt.errors import InputError
from topicmt.fingerprint import fingerprint
from topicmt.pipeline.gate import drift, scored, unseen_by
from topicmt.pipeline.packaging import Built
from topicmt.pipeline.plan import Inputs, Plan, other_files
from topicmt.pipeline.reading import checksums_of, pieces_of
from topicmt.pipeline.training import Training
from topicmt.store.fetching import downloads_of
from topicmt.store.locations import Location, files_in, remove
from topicmt.store.manifest import MODEL, read_json, verify, write_json
from topicmt.store.versions import PASSED, REJECTED, Store, Version
from topicmt.translate.model import POOLED, SEGMENTER, Model

log = logging.getLogger(__name__)
PUBLISHED, UNCHANGED, FAILED = "published", "unchanged", "failed"
_MOST_GROWTH = (
    1.5  # since the last start from nothing: past it, the aligner's stems and the weights are stale
)
_KEPT_RECORDS = 1000
_TINY = 1000  # pairs: too few to be sure of holding any out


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
        job, live = self._job, self._live_model()
        training = Training(self._reading, self._config, job.dev, tune=True, holds_out=not job.test)
        test = read_evaluation_set(job.test, self._reading) if job.test else []
        work, master = work or job.work, master or job.master
        with training.planned(
            inputs, self._others, self._store.folder, work, master, spark, keeps_work=True
        ) as plan:
            plan, is_warm = self._warmed(replace(plan, test=test), live)
            plan = training.with_segmenter(plan)
            built = training.build(plan)
            version = {"created": training.started, "stamps": stamps, "inputs": content}
            version |= self._lineage(plan, built, is_warm)
            with self._store.drafting() as draft:
                training.finish(plan, built, draft, live if is_warm else None)
                report = self._judge(plan, Model(draft), live)
            training.summarise(built, self._store.model(self._store.next))
            version |= {
                name: report[name] for name in ("gate", "bleu", "live_bleu", "scored_on") if name in report
            }
            reused = {
                "pieces": plan.tokenise().summary["reused"],
                "aligner": plan.earlier_aligner is not None,
            }
            outcome = self._publish(plan, version, is_warm)
        reused |= {"clusters": plan.earlier_topics is not None, "weights": is_warm}
        return (
            outcome
            | report
            | {"pairs": version["pairs"], "reused": reused, "stage_seconds": plan.work.seconds}
        )

    def _unchanged(self, newest: Version) -> dict[str, Any]:
        store, number = self._store, newest["version"]
        failed = newest["gate"] == REJECTED and number != store.live
        if failed and self._passes(newest):
            verify(store.model(number), MODEL)
            store.commit(number, [*store.versions[:-1], newest | {"gate": PASSED}])
            log.info(f"Version {number} passes the gate as it is now set, and is live.")
            return {"outcome": PUBLISHED, "version": number}
        log.info(
            f"Nothing has changed since version {newest['version']}{', which failed its gate' * failed}."
        )
        return {"outcome": REJECTED if failed else UNCHANGED, "version": newest["version"]}

    def _passes(self, scores: dict[str, Any]) -> bool:
        return "live_bleu" in scores and scores["live_bleu"] - scores["bleu"] <= self._job.max_bleu_drop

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

    def _lineage(self, plan: Plan, built: Built, is_warm: bool) -> Version:
        summary, live = built.corpus.stage.summary, self._store.version(self._store.live) or {}
        return {
            "settings": self._settings,
            "pairs": summary["pairs"],
            "rows_when_cold": live["rows_when_cold"] if is_warm else summary["read"],
            "aligner": built.aligned.folder.name,
        }

    def _judge(self, plan: Plan, new: Model, live: Model | None) -> dict[str, Any]:
        rows = plan.test or plan.dev
        rows = unseen_by(live, new, rows) if live else rows
        report: dict[str, Any] = {"gate": PASSED, "gate_pairs": len(rows)}
        with plan.work.timing("gate"):
            report |= scored(new, rows) if rows else {}
            if not live:
                return report
            report["drift"] = moved = drift(live, new)
            log.info(
                f"Drift: {moved['new_documents']:,} documents new, {moved['removed_documents']:,} removed; "
                f"{moved['moved_share']:.1%} of the others changed cluster."
            )
            if not rows:
                log.warning(
                    "No pair is unseen by both versions. Give retrain.test, or use: models rollback --to"
                )
                return report | {"gate": PASSED if live.manifest["sizes"]["pairs"] < _TINY else REJECTED}
            report["live_bleu"] = scored(live, rows, self._store.version(self._store.live))["bleu"]
        log.info(f"BLEU is {report['bleu']:.2f}, against the live version's {report['live_bleu']:.2f}.")
        return report | {"gate": PASSED if self._passes(report) else REJECTED}

    def _sources_of(self, number: int | None) -> set[str]:
        path = self._store.sources_file(number or 0)
        return set(read_json(path)) if path.is_file() else {"unknown"}

    def _publish(self, plan: Plan, version: Version, is_warm: bool) -> dict[str, Any]:
        store, number, pieces = self._store, self._store.next, pieces_of(plan.tokenise())
        sources = {piece.name for piece in pieces} | {
            each[0] for kind, files in plan.inputs.of.items() if kind != "corpus" for each in files.values()
        }
        store.check_lock()
        write_json(
            store.sources_file(number), sorted(sources.union(self._sources_of(store.live) if is_warm else ()))
        )

        def is_clean(other: Version) -> bool:
            return self._sources_of(other["version"]) <= sources

        passed, before = version["gate"] == PASSED, {each["version"] for each in store.versions}
        tainted = {each["version"] for each in store.versions if self._purge and not is_clean(each)}
        others = [
            each
            for each in store.versions
            if each["version"] not in tainted or (each["version"] == store.live and not passed)
        ]
        store.add(version, self._job.keep, others)
        aligner = (store.version(store.live) or {}).get("aligner")
        keeps_aligner = aligner and (passed or not self._purge)
        plan.work.keep_only({*pieces, *([plan.work.folder / aligner] if aligner and keeps_aligner else [])})
        if self._purge:
            remove(downloads_of(store.model(number)))
        if not passed:
            holds = ", and still holds the deleted documents" * (store.live in tainted)
            log.warning(f"Version {number} failed its gate. Version {store.live} stays live{holds}.")
        else:
            log.info(f"Version {number} is live.")
        removed = sorted(before - {each["version"] for each in store.versions})
        return {"outcome": PUBLISHED if passed else REJECTED, "version": number, "removed_versions": removed}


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
        record: dict[str, Any] = {
            "started": started.isoformat(timespec="seconds"),
            "outcome": FAILED,
            "purge": purge,
        }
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
