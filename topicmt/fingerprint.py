"""Hashes that say whether cached work still holds."""

import hashlib
import json
import re
from functools import cache
from pathlib import Path
from typing import Any

_INSTALL_FOLDER = Path(__file__).parent.parent
_OWN_IMPORT = re.compile(rb"^from (topicmt[\w.]+) import", re.MULTILINE)
# Settings reach a fingerprint by value, so a changed default invalidates only what uses it.
_SETTINGS_MODULE = "topicmt.config"


def fingerprint(*values: Any) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:20]


def file_checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def text_key(text: str) -> int:
    """A 64-bit hash that is the same in every process."""
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest())


@cache
def _read_module(module: str) -> tuple[str, list[str]]:
    source = (_INSTALL_FOLDER / (module.replace(".", "/") + ".py")).read_bytes()
    return hashlib.sha256(source).hexdigest(), [name.decode() for name in _OWN_IMPORT.findall(source)]


@cache
def code_fingerprint(module: str) -> str:
    """Changes with the module's source, or that of any module of ours that it imports."""
    checksum, imports = _read_module(module)
    return fingerprint(checksum, [code_fingerprint(name) for name in imports if name != _SETTINGS_MODULE])


@cache
def package_fingerprint() -> str:
    sources = sorted(Path(__file__).parent.rglob("*.py"))
    return fingerprint([file_checksum(path) for path in sources])
