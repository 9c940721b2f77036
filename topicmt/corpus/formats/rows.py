"""What every reader yields, and which of a file's columns go where."""

import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from topicmt.errors import InputError
from topicmt.text.languages import language_of


class Row(NamedTuple):
    line: int  # from 1; the row's number in formats without lines
    source: str
    target: str
    doc_id: str | None = None
    domain: str | None = None
    rejected: str | None = None  # why the file itself says not to use it


class Reading(NamedTuple):
    """How to read a corpus."""

    source: str  # language tags as the user gave them
    target: str
    encoding: str | None = None
    columns: tuple[str, ...] | None = None
    tokenized: bool = False
    to_translate: bool = False  # a table then needs no target column, and its cells keep their spaces

    def needed(self) -> tuple[str, ...]:
        """The languages that a file must hold."""
        return (self.source,) if self.to_translate else (self.source, self.target)


UNTRANSLATED, UNREVIEWED, MACHINE_MADE = "untranslated", "needs review", "machine translation"
_ROLE_NAMES = (
    ("source", "src", "source_text", "text"),
    ("target", "tgt", "trg", "target_text"),
    ("doc_id", "docid", "document_id"),
    ("domain", "ipc", "ipc_class"),
)
_VARIANT_NAMES = {"hans": "cn", "hant": "tw"}
Positions = tuple[int | None, ...]  # of the source, the target, the document id and the domain


def column_names(columns: str | Sequence[str] | None) -> tuple[str, ...] | None:
    names = columns.split(",") if isinstance(columns, str) else columns
    return tuple(names) if names else None


def _plain(name: str) -> str:
    return re.sub(r"[-_\s]+", "_", name.strip().strip('"').lower())


def names_language(name: str, tag: str) -> bool:
    """Whether a column or a suffix is named for the language. `en_score` is not a regional English."""
    name = _plain(name)
    regional = re.fullmatch(r"[^_]+(_(hans|hant|latn|cyrl|arab|jpan))?(_(?!id)[a-z]{2}|_\d{3})?", name)
    return name == _plain(tag) or bool(regional and language_of(name) == language_of(tag))


def find_columns(names: Sequence[str], reading: Reading, path: object) -> Positions:
    positions = []
    for aliases, tag in zip(_ROLE_NAMES, (reading.source, reading.target, None, None), strict=True):
        found = []
        if tag:
            found = [at for at, name in enumerate(names) if _plain(name) == _plain(tag)]
            found = found or [at for at, name in enumerate(names) if names_language(name, tag)]
        found = found or [at for at, name in enumerate(names) if _plain(name) in aliases]
        if len(found) > 1 and tag:
            listed = " and ".join(repr(names[at]) for at in found)
            raise InputError(f"{path}: {listed} could each be the {aliases[0]}. Give --{aliases[0]} in full.")
        positions.append(found[0] if found else None)
    if positions[0] == positions[1]:
        positions[1] = None
    return tuple(positions)


def is_other_variant(one: str, other: str) -> bool:
    """Whether two tags of a language name different scripts or regions, as zh-CN and zh_TW do."""
    variants = [
        _VARIANT_NAMES.get(name, name) for tag in (one, other) for name in _plain(tag).split("_")[1:2]
    ]
    return len(set(variants)) == 2


def same_language(tag: str, wanted: str) -> bool:
    return language_of(tag) == language_of(wanted) and not is_other_variant(tag, wanted)


def find_sides(tags: Sequence[str], reading: Reading, place: object) -> Positions:
    """Which of a unit's language tags is the source's, and which the target's. An exact match wins."""
    plain = [_plain(tag) for tag in tags]
    sides = []
    for role, wanted, other in (("source", *reading[:2]), ("target", *reading[1::-1])):
        near = {tag for tag in plain if same_language(tag, wanted) and tag != _plain(other)}
        found = sorted(near & {_plain(wanted)} or near)
        if len(found) > 1:
            listed = " and ".join(tags[plain.index(tag)] for tag in found)
            raise InputError(f"{place}: {listed} could each be the {role}. Give --{role} in full.")
        sides.append(plain.index(found[0]) if found else None)
    return sides[0], None if sides[0] == sides[1] else sides[1]


def no_such_languages(place: object, tags: Iterable[str], reading: Reading) -> InputError:
    return InputError(
        f"{place} is in {', '.join(sorted(tags)[:12]) or 'no named language'}, and has nothing from "
        f"{reading.source} to {reading.target}. Check the languages, or leave the file out."
    )


def check_found(positions: Positions, names: Sequence[str], reading: Reading, place: object) -> Positions:
    for position, tag, role in zip(positions, reading.needed(), ("source", "target"), strict=False):
        if position is None:
            raise InputError(
                f"{place}: no column is named {tag!r} or {role!r}; there are {list(names)[:12]}. "
                f"Rename one, or correct --{role}. Name the fields of a file without a header with --columns."
            )
    return positions


def _text(value: Any) -> str | None:
    return None if value is None else str(value).strip() or None


def row_of(line: int, fields: Sequence[Any], positions: Positions) -> Row:
    values = (None if at is None or at >= len(fields) else fields[at] for at in positions)
    source, target, doc_id, domain = map(_text, values)
    return Row(line, source or "", target or "", doc_id, domain)
