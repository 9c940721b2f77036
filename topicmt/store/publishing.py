"""Putting a finished folder in place of an older one, all at once."""

import ctypes
import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from topicmt.errors import InputError
from topicmt.store.attempts import check_parents, flush
from topicmt.store.locking import exclusive
from topicmt.store.manifest import MANIFEST, RUN_RECORD, WEIGHTS, holds, read_json

_CURRENT_FOLDER, _EXCHANGE = -100, 2  # AT_FDCWD and RENAME_EXCHANGE, from renameat2(2)


def check_replaceable(out: Path, kind: str) -> None:
    """Refuse a destination where publishing would delete something that we did not write."""
    check_parents(out)
    if not out.exists() or (out.is_dir() and not any(out.iterdir())):
        return
    if not holds(out, kind):
        raise InputError(f"{out} holds something that is not a topicmt {kind}. Name another folder.")
    ours = {MANIFEST, RUN_RECORD, *read_json(out / MANIFEST).get("files", ())}
    for path in out.rglob("*"):
        name = path.relative_to(out)
        is_ours = name.as_posix() in ours or name.parts[0] == WEIGHTS or path.name == ".DS_Store"
        if not (is_ours or path.is_dir()):
            raise InputError(f"{path} is not part of the {kind} in {out}. Move it, or name another folder.")


def _swap(draft: Path, out: Path) -> bool:
    """Exchange two folders in one step, where the system and the file system can."""
    system, paths = ctypes.CDLL(None), (os.fsencode(draft), os.fsencode(out))
    if hasattr(system, "renameat2"):
        return system.renameat2(_CURRENT_FOLDER, paths[0], _CURRENT_FOLDER, paths[1], _EXCHANGE) == 0
    return hasattr(system, "renamex_np") and system.renamex_np(*paths, _EXCHANGE) == 0


@contextmanager
def publishing(out: Path, kind: str) -> Iterator[Path]:
    """An empty folder that replaces `out` if the block succeeds. Until then `out` is untouched."""
    out = out.resolve()
    check_replaceable(out, kind)
    staging = out.with_name(f".{out.name}.staging")
    draft, previous = staging / "draft", staging / "previous"
    with exclusive(staging, f"Another run is writing {out}. Wait for it, or name another folder."):
        if previous.exists() and not out.exists():
            previous.rename(out)  # a run died between the two renames below
        shutil.rmtree(draft, ignore_errors=True)
        shutil.rmtree(previous, ignore_errors=True)
        try:
            draft.mkdir()
            yield draft
            flush(*draft.rglob("*"), draft)
            check_replaceable(out, kind)
            if not out.exists():
                draft.rename(out)
            elif not _swap(draft, out):
                out.rename(previous)
                draft.rename(out)
        finally:
            if out.exists() or not previous.exists():
                shutil.rmtree(staging, ignore_errors=True)


@contextmanager
def publishing_files(out: Path, names: Sequence[str]) -> Iterator[Path]:
    """A folder to write these files in. They move to `out` if the block succeeds, and replace nothing."""
    for path in (out / name for name in names):
        if path.exists():
            raise InputError(f"{path} exists already. Delete it, or name another folder.")
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file. Name a folder.")
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", dir=out) as draft:
        yield Path(draft)
        for name in reversed(names):
            (Path(draft) / name).rename(out / name)
