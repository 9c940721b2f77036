"""From what a user named to a model's files on this machine."""

from pathlib import Path

from topicmt.errors import InputError
from topicmt.fingerprint import fingerprint
from topicmt.native.jit import cache_folder
from topicmt.store.attempts import attempt
from topicmt.store.locations import copy_file, copy_folder, files_in, is_remote, remove
from topicmt.store.locking import LOCK, exclusive
from topicmt.store.manifest import MODEL, WEIGHTS, holds, read_manifest, verify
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
    """A store's versions share one, so that each download replaces the last."""
    owner = model.parent.parent if model.parent.name == "versions" else model
    return cache_folder() / "models" / fingerprint(str(owner))


def local_copy(model: Path) -> Path:
    """The processes of a machine download a model once between them."""
    if not is_remote(model):
        return model
    copy = downloads_of(model) / fingerprint(read_manifest(model, MODEL, checks_files=False))
    with exclusive(copy.parent, None):
        if not holds(copy, MODEL):
            for older in copy.parent.iterdir():
                if older.name != LOCK:
                    remove(older)  # a process that has it mapped goes on using it
            with attempt(copy) as private:
                copy_folder(model, private)
                verify(private, MODEL, shown_as=model)
        for weights in files_in(model / WEIGHTS):
            with attempt(copy / WEIGHTS / weights.name) as private:
                copy_file(weights, private)
    return copy
