"""From what a user named to a model's files on this machine."""

import fcntl
import weakref
from contextlib import suppress
from pathlib import Path

from topicmt.errors import InputError
from topicmt.fingerprint import fingerprint
from topicmt.native.jit import cache_folder
from topicmt.store.attempts import attempt
from topicmt.store.locations import copy_file, copy_folder, files_in, is_remote, remove
from topicmt.store.locking import LOCK, exclusive
from topicmt.store.manifest import MANIFEST, MODEL, WEIGHTS, holds, read_manifest, verify
from topicmt.store.versions import Store, is_store


def live_model(location: Path) -> Path:
    """A model's own folder, or that of a store's live version."""
    if not is_store(location):
        return location
    store = Store(location)
    if store.live is None:
        raise InputError(f"{location} has no live version yet. Run topicmt retrain.")
    return store.model(store.live)


def downloads_of(model: Path) -> Path:
    """A store's versions share one, so that a download clears away those no longer in use."""
    owner = model.parent.parent if model.parent.name == "versions" else model
    return cache_folder() / "models" / fingerprint(str(owner))


def _evict(copy: Path) -> None:
    with suppress(BlockingIOError, FileNotFoundError), (copy / MANIFEST).open("rb") as in_use:
        fcntl.flock(in_use, fcntl.LOCK_EX | fcntl.LOCK_NB)
        remove(copy / MANIFEST)
    if not (copy / MANIFEST).exists():
        remove(copy)


def local_copy(model: Path, user: object) -> Path:
    """The processes of a machine download a model once between them. It stays at least as long as `user`."""
    if not is_remote(model):
        return model
    copy = downloads_of(model) / fingerprint(read_manifest(model, MODEL, checks_files=False))
    with exclusive(copy.parent, None):
        for other in set(copy.parent.iterdir()) - {copy.parent / LOCK}:
            if other != copy or not holds(copy, MODEL):
                _evict(other)
        if not copy.exists():
            with attempt(copy) as private:
                copy_folder(model, private)
                verify(private, MODEL, shown_as=model)
        for weights in files_in(model / WEIGHTS):
            with attempt(copy / WEIGHTS / weights.name) as private:
                copy_file(weights, private)
        in_use = (copy / MANIFEST).open("rb")
        fcntl.flock(in_use, fcntl.LOCK_SH)
        weakref.finalize(user, in_use.close)
    return copy
