"""A new version beside the live one: its quality, and how its clusters have drifted."""

import logging
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow.compute as pc

from topicmt.corpus.cleaning import HELD_OUT, IN_DEV
from topicmt.corpus.formats.rows import Row
from topicmt.corpus.tables import read_table
from topicmt.evaluate.evaluation import translate_rows
from topicmt.evaluate.metrics import bleu_for
from topicmt.fingerprint import fingerprint
from topicmt.pipeline.clustering import clusters_in
from topicmt.pipeline.packaging import MONO_LEFT_OUT, REJECTS_FILE
from topicmt.pipeline.unseen import unseen_in
from topicmt.store.arrays import load_arrays
from topicmt.store.manifest import read_json
from topicmt.store.versions import PASSED, REJECTED, Version
from topicmt.translate.model import POOLED, Model, cluster_folder
from topicmt.translate.translator import Translator

log = logging.getLogger(__name__)
_TINY = 1000  # pairs: too few to be sure of holding any out


def _left_out(model: Model) -> set[str]:
    rejects = read_table(model.folder / REJECTS_FILE, ["reason", "source"])
    return set(rejects.filter(pc.field("reason").isin([HELD_OUT, IN_DEV]))["source"].to_pylist())


def unseen_by(old: Model, new: Model, rows: Sequence[Row]) -> list[Row]:
    """Without pairs that only the new model left out of its text: the old would score far too well."""
    maybe_seen = _left_out(new) - _left_out(old)
    rows = [row for row in rows if row.source not in maybe_seen]
    paths = [each.folder / POOLED / MONO_LEFT_OUT for each in (new, old)]
    if not all(path.exists() for path in paths):
        return rows
    in_mono = set(read_json(paths[0])) - set(read_json(paths[1]))
    return [row for row in rows if all(map(in_mono.isdisjoint, unseen_in([row], new.split_target)))]


def _scored(model: Model, rows: Sequence[Row], known: Version | None = None) -> dict[str, Any]:
    """BLEU, and a key for what it was measured on. `known` may have it already."""
    weights = model.weights(model.checked_mode(None))
    key = fingerprint([(row.source, row.target, row.doc_id) for row in rows], weights)
    if known and known.get("scored_on") == key:
        return {"bleu": known["bleu"], "scored_on": key}
    translations = [each.translation for each in translate_rows(Translator(model), rows)]
    bleu = bleu_for(model.target).corpus_score(translations, [[row.target for row in rows]]).score
    return {"bleu": round(bleu, 2), "scored_on": key}


def _described(model: Model, cluster: int) -> dict[str, Any]:
    return read_json(cluster_folder(model.folder, cluster) / "cluster.json")


def _drift(old: Model, new: Model) -> dict[str, Any]:
    """It names no word of the corpus, so that a record need not be purged."""
    keys, after = load_arrays(new.folder / POOLED / "topics", ("keys", "clusters"))
    before, clusters = clusters_in(old.folder / POOLED / "topics", keys), []
    for number in range(len(new.clusters)):
        now = _described(new, number)
        then = _described(old, number) if number < len(old.clusters) else {}
        shared_terms = len(set(now["top_terms"]) & set(then.get("top_terms", ())))
        clusters.append(
            {
                "cluster": number,
                "documents_before": then.get("documents", 0),
                "documents": now["documents"],
                "new_documents": int(np.sum((after == number) & (before < 0))),
                "moved_in": int(np.sum((after == number) & (before >= 0) & (before != number))),
                "top_terms_kept": round(shared_terms / max(len(now["top_terms"]), 1), 2),
            }
        )
    known, moved = int(np.sum(before >= 0)), sum(each["moved_in"] for each in clusters)
    return {
        "new_documents": len(keys) - known,
        "removed_documents": old.manifest["sizes"]["documents"] - known,
        "moved_share": round(moved / max(known, 1), 4),
        "clusters": clusters,
    }


def passes(scores: dict[str, Any], max_drop: float) -> bool:
    return "live_bleu" in scores and scores["live_bleu"] - scores["bleu"] <= max_drop


def judge(
    new: Model, live: Model | None, known: Version | None, rows: Sequence[Row], max_drop: float
) -> dict[str, Any]:
    """The verdict, under "gate", and what it rests on. `known` is the store's entry for the live model."""
    rows = unseen_by(live, new, rows) if live else rows
    report: dict[str, Any] = {"gate": PASSED, "gate_pairs": len(rows)} | (_scored(new, rows) if rows else {})
    if not live:
        return report
    report["drift"] = moved = _drift(live, new)
    log.info(
        f"Drift: {moved['new_documents']:,} documents new, {moved['removed_documents']:,} removed; "
        f"{moved['moved_share']:.1%} of the others changed cluster."
    )
    if not rows:
        log.warning("No pair is unseen by both versions. Give retrain.test, or use: models rollback --to")
        return report | {"gate": PASSED if live.manifest["sizes"]["pairs"] < _TINY else REJECTED}
    report["live_bleu"] = _scored(live, rows, known)["bleu"]
    log.info(f"BLEU is {report['bleu']:.2f}, against the live version's {report['live_bleu']:.2f}.")
    return report | {"gate": PASSED if passes(report, max_drop) else REJECTED}
