"""A store of a model's versions. One small file lists them and names the live one, so a switch is atomic."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from topicmt.errors import InputError
from topicmt.store.attempts import check_parents
from topicmt.store.locations import Location, copy_folder, files_in, is_remote, remove, resolved
from topicmt.store.locking import exclusive
from topicmt.store.manifest import FORMAT_VERSION, MODEL, holds, read_json, verify, write_json
from topicmt.store.publishing import publishing

CATALOGUE = "store.json"
PASSED, REJECTED = "passed", "rejected"
Version = dict[str, Any]  # at least "version", "created" and "gate"


def is_store(folder: Path) -> bool:
    return holds(folder, "store", CATALOGUE)


class Store:
    def __init__(self, location: Location) -> None:
        self.folder = resolved(location)
        self._check_lock: Callable[[], None] | None = None
        self._read()

    def _read(self) -> None:
        catalogue = read_json(self.folder / CATALOGUE) if is_store(self.folder) else {}
        if catalogue.get("format_version", 0) > FORMAT_VERSION:
            raise InputError(f"{self.folder} has a newer format than this release reads. Upgrade topicmt.")
        self.live: int | None = catalogue.get("live")
        self.versions: list[Version] = catalogue.get("versions", [])
        self.next: int = catalogue.get("next", 1)

    @classmethod
    def existing(cls, location: Location) -> "Store":
        if not is_store(resolved(location)):
            raise InputError(f"{location} is not a store of models: it has no {CATALOGUE}.")
        return cls(location)

    def model(self, number: int) -> Path:
        return self.folder / "versions" / f"{number:06}"

    def sources_file(self, number: int) -> Path:
        """Hashes of the pieces of text that a version was made from, or warm-started from."""
        return self.model(number).with_suffix(".sources.json")

    def version(self, number: int | None) -> Version | None:
        return next((each for each in self.versions if each["version"] == number), None)

    def check_usable(self) -> None:
        check_parents(self.folder)
        if self.folder.is_file() or (not is_store(self.folder) and files_in(self.folder)):
            raise InputError(f"{self.folder} holds something that is not a store of models. Name another.")

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Only the holder may change the store. It first clears away what a dead run left."""
        self.check_usable()
        self.folder.mkdir(parents=True, exist_ok=True)
        with exclusive(
            self.folder, f"Another run is changing {self.folder}. Wait for it."
        ) as self._check_lock:
            self._read()
            self.commit(self.live, self.versions)
            yield

    def check_lock(self) -> None:
        assert self._check_lock
        self._check_lock()

    def commit(self, live: int | None, versions: list[Version]) -> None:
        """Make this the catalogue, and delete the versions that it does not list."""
        self.check_lock()
        if (live, versions) != (self.live, self.versions) or not is_store(self.folder):
            following = max([self.next, *(each["version"] + 1 for each in versions)])
            identity = {"format": "topicmt-store", "format_version": FORMAT_VERSION}
            catalogue = identity | {"live": live, "next": following, "versions": versions}
            write_json(self.folder / CATALOGUE, catalogue, durable=True)
            self._read()
        listed = {path(each["version"]) for each in versions for path in (self.model, self.sources_file)}
        for path in set((self.folder / "versions").glob("*")) - listed:
            remove(path)

    @contextmanager
    def drafting(self) -> Iterator[Path]:
        """A local folder that becomes version `next`'s. It is no version until a commit lists it."""
        if not is_remote(self.folder):
            with publishing(self.model(self.next), MODEL) as draft:
                yield draft
            return
        with tempfile.TemporaryDirectory(prefix="topicmt-") as folder:
            yield Path(folder)
            self.check_lock()  # another run may have used this number since
            copy_folder(Path(folder), self.model(self.next))

    def add(self, version: Version, keep: int, others: list[Version] | None = None) -> None:
        """List the drafted version, live if it passed. Of the others, the live one and the newest stay."""
        version = {"version": self.next} | version
        if version["gate"] == PASSED:
            verify(self.model(self.next), MODEL)
        live = self.next if version["gate"] == PASSED else self.live
        versions = [*(self.versions if others is None else others), version]
        passed = [each["version"] for each in versions if each["gate"] == PASSED][-keep:]
        self.commit(live, [each for each in versions if each["version"] in (live, self.next, *passed)])


def list_models(store: Location) -> list[Version]:
    """A record for each version of a store, which says whether it is the live one."""
    opened = Store.existing(store)
    return [each | {"live": each["version"] == opened.live} for each in opened.versions]


def verify_models(store: Location) -> dict[str, str | None]:
    """What is wrong with each version of a store, or with one model, going by every file's checksum."""
    opened = Store(store)
    folders = [opened.model(each["version"]) for each in opened.versions]
    faults: dict[str, str | None] = {}
    for folder in folders if is_store(opened.folder) else [opened.folder]:
        try:
            verify(folder, MODEL)
            faults[str(folder)] = None
        except InputError as error:
            faults[str(folder)] = str(error)
    return faults


def rollback(store: Location, to: int | None = None) -> int:
    """Make a version live: by default the last before the live one that passed its gate."""
    opened = Store.existing(store)
    with opened.locked():
        earlier = [each for each in opened.versions if each["version"] < (opened.live or 0)]
        passed = [each["version"] for each in earlier if each["gate"] == PASSED]
        if to is None and not passed:
            raise InputError(f"{store} has no version before the live one to go back to.")
        number = passed[-1] if to is None else to
        if not opened.version(number):
            raise InputError(f"{store} has no version {to}. See: topicmt models list {store}")
        verify(opened.model(number), MODEL)
        opened.commit(number, opened.versions)
    return number
