"""Adding a version to its store, and deleting the versions and stages that must not outlast it."""

import logging
from typing import Any

from topicmt.pipeline.plan import Plan
from topicmt.pipeline.reading import pieces_of
from topicmt.store.fetching import downloads_of
from topicmt.store.locations import remove
from topicmt.store.manifest import read_json, write_json
from topicmt.store.versions import PASSED, Store, Version

log = logging.getLogger(__name__)


def _sources_of(store: Store, number: int | None) -> set[str]:
    path = store.sources_file(number or 0)
    return set(read_json(path)) if path.is_file() else {"unknown"}


def add_version(
    store: Store, plan: Plan, version: Version, is_warm: bool, keep: int, purge: bool
) -> dict[str, Any]:
    """A `purge` removes each version that was made from text which is no longer among the inputs."""
    number, pieces, passed = store.next, pieces_of(plan.tokenise()), version["gate"] == PASSED
    sources = {piece.name for piece in pieces} | {
        each[0] for kind, files in plan.inputs.of.items() if kind != "corpus" for each in files.values()
    }
    store.check_lock()
    write_json(
        store.sources_file(number), sorted(sources.union(_sources_of(store, store.live) if is_warm else ()))
    )
    before = {each["version"] for each in store.versions}
    tainted = {each for each in before if purge and not _sources_of(store, each) <= sources}
    dropped = tainted if passed else tainted - {store.live}
    store.add(version, keep, [each for each in store.versions if each["version"] not in dropped])

    aligner = (store.version(store.live) or {}).get("aligner")
    plan.work.keep_only(
        {*pieces, *([plan.work.folder / aligner] if aligner and (passed or not purge) else [])}
    )
    if purge:
        remove(downloads_of(store.model(number)))
    if passed:
        log.info(f"Version {number} is live.")
    else:
        holds = ", and still holds the deleted documents" * (store.live in tainted)
        log.warning(f"Version {number} failed its gate. Version {store.live} stays live{holds}.")
    return {
        "version": number,
        "removed_versions": sorted(before - {each["version"] for each in store.versions}),
    }
