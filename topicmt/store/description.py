"""The shape of a model's manifest. Writers go through it; loading does not, to start quickly."""

from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from topicmt.store.manifest import MODEL, write_manifest


class _Part(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)


class Search(_Part):
    beam: int
    distortion_limit: int
    options: int
    """The most translations tried for a source phrase."""
    max_source_length: int
    max_target_length: int
    hierarchical_orientation: bool
    """Whether a phrase's orientation is to the neighbouring block, or only to the neighbouring phrase."""
    max_span: int = 0
    """The most source words under a rule with gaps, or 0 if there are no such rules."""


class Description(_Part):
    source: str
    target: str
    inputs: dict[str, list[str]]
    """The SHA-256 of each input file, or of both files of a plain pair."""
    config: dict[str, Any]
    """The settings that it was trained with."""
    default_mode: str
    features: dict[str, float]
    """Each feature, in order, with the weight that tuning starts from."""
    imported: bool = False
    """Whether the rules come from Moses, with their scores, in place of counts."""
    search: Search
    sizes: dict[str, int]
    left_out: dict[str, int]
    """Pairs that were read but not trained on, by reason."""

    def write(self, folder: Path) -> None:
        write_manifest(folder, MODEL, self.model_dump())


class File(_Part):
    bytes: int
    sha256: str
    tail_crc32: int
    """Of the last 4,096 bytes."""


class Manifest(Description):
    """A model's manifest.json."""

    format: Literal["topicmt-model"]
    format_version: int
    files: dict[str, File]
    """Every file of the model but the manifest, run.json and the weights."""
