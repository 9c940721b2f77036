"""A model folder's manifest: what the model is, and the files that make it whole."""

import json
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from topicmt.errors import InputError
from topicmt.fingerprint import file_checksum
from topicmt.store.attempts import attempt, flush

FORMAT_VERSION = 1
_TAIL_BYTES = 4096
MANIFEST = "manifest.json"
RUN_RECORD = "run.json"
WEIGHTS = "weights"
WORK_MARK = ".topicmt-work"  # a file in each work folder
MODEL, ALIGNER = "model", "aligner"


def weights_file(folder: Path, mode: str) -> Path:
    return folder / WEIGHTS / f"{mode}.json"


def write_json(path: Path, value: Any, durable: bool = False) -> None:
    with attempt(path) as private:
        private.write_text(json.dumps(value, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")
        if durable:
            flush(private)


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError) as error:
        raise InputError(f"{path} is missing or damaged. Copy or train it again.") from error


def _tail_checksum(path: Path) -> int:
    """Cheap enough for every load, and catches a copy that set a file's size and then stopped."""
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - _TAIL_BYTES))
        return zlib.crc32(file.read())


def write_manifest(folder: Path, kind: str, description: dict[str, Any]) -> None:
    """List every file but the weights and the run record, which may change after packaging."""
    names = sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
    names = [name for name in names if name.split("/")[0] not in (WEIGHTS, RUN_RECORD, MANIFEST)]
    with ThreadPoolExecutor() as threads:
        checksums = threads.map(file_checksum, (folder / name for name in names))
    files = {
        name: {
            "bytes": (folder / name).stat().st_size,
            "sha256": checksum,
            "tail_crc32": _tail_checksum(folder / name),
        }
        for name, checksum in zip(names, checksums, strict=True)
    }
    identity = {"format": f"topicmt-{kind}", "format_version": FORMAT_VERSION}
    write_json(folder / MANIFEST, identity | description | {"files": files})


def holds(folder: Path, kind: str, named_in: str = MANIFEST) -> bool:
    try:
        manifest = read_json(folder / named_in) if (folder / named_in).is_file() else None
    except InputError:
        return False
    return isinstance(manifest, dict) and manifest.get("format") == f"topicmt-{kind}"


def read_manifest(folder: Path, kind: str, checks_files: bool = True) -> dict[str, Any]:
    """The manifest, once its version and the size of every file have been checked."""
    if not holds(folder, kind):
        cause = f"it has no readable {MANIFEST} of one" if folder.exists() else "there is no such folder"
        raise InputError(f"{folder} is not a topicmt {kind}: {cause}.")
    manifest = read_json(folder / MANIFEST)
    if manifest["format_version"] > FORMAT_VERSION:
        raise InputError(
            f"{folder} has format version {manifest['format_version']}, newer than the "
            f"{FORMAT_VERSION} that this release reads. Upgrade topicmt."
        )
    if "files" not in manifest:
        raise InputError(f"{folder} is damaged: its {MANIFEST} lists no files. Copy or train it again.")
    for name, expected in manifest["files"].items() if checks_files else ():
        path = folder / name
        if not path.is_file():
            raise InputError(f"{folder} is incomplete: {name} is missing. Copy or train it again.")
        if path.stat().st_size != expected["bytes"]:
            raise InputError(
                f"{folder} is damaged: {name} has {path.stat().st_size:,} bytes, "
                f"not {expected['bytes']:,}. Copy or train it again."
            )
        if _tail_checksum(path) != expected["tail_crc32"]:
            raise InputError(
                f"{folder} is damaged: {name} does not end as it should. Copy or train it again."
            )
    return manifest


def verify(folder: Path, kind: str, shown_as: Path | None = None) -> None:
    """Read every file, and refuse one whose checksum is not the manifest's."""
    files = read_manifest(folder, kind, checks_files=False)["files"]

    def is_whole(name: str) -> bool:
        return (folder / name).is_file() and file_checksum(folder / name) == files[name]["sha256"]

    with ThreadPoolExecutor() as threads:
        damaged = [name for name, whole in zip(files, threads.map(is_whole, files), strict=True) if not whole]
    if damaged:
        raise InputError(
            f"{shown_as or folder} is damaged: {damaged[0]} is missing or has another checksum. "
            "Copy or train it again."
        )
