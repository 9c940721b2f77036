"""From what the user named (a file, a folder, a glob or a prefix) to rows."""

import glob
import re
from collections.abc import Callable, Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from topicmt.corpus.formats.delimited import read_csv, read_separated
from topicmt.corpus.formats.gettext import read_mo, read_po
from topicmt.corpus.formats.plain import check_equal_length, read_plain_pair
from topicmt.corpus.formats.rows import Reading, Row, column_names, names_language
from topicmt.corpus.formats.structured import read_json_lines, read_parquet
from topicmt.corpus.formats.suffixes import PARQUET_SUFFIXES, XLIFF_SUFFIXES
from topicmt.corpus.formats.tmx import read_tmx
from topicmt.corpus.formats.workbook import read_xlsx
from topicmt.corpus.formats.xliff import read_xliff
from topicmt.corpus.lines import checked_encoding, format_suffix, unpacked
from topicmt.errors import InputError
from topicmt.store.locations import Location, is_remote, located
from topicmt.store.manifest import MODEL, WORK_MARK, holds
from topicmt.store.versions import is_store
from topicmt.text.languages import checked_language

Locations = Location | Sequence[Location]

READERS: dict[str, Callable[[Path, Reading], Iterator[Row]]] = {
    **dict.fromkeys(PARQUET_SUFFIXES, read_parquet),
    **dict.fromkeys((".tsv", ".tab", ".txt"), read_separated),
    ".csv": read_csv,
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), read_json_lines),
    ".po": read_po,
    ".mo": read_mo,
    ".xlsx": read_xlsx,
    ".tmx": read_tmx,
    **dict.fromkeys(XLIFF_SUFFIXES, read_xliff),
}
NOT_READ = (".xls", ".xml", ".zip", ".bz2", ".xz")
_NOT_A_CORPUS = re.compile(
    r"(readme|licen[cs]e|notice)(\.\w\w)?\.(txt|md)|dataset_infos?\.json|([._]|~\$).*", re.IGNORECASE
)


def each_location(locations: Locations | None) -> Sequence[Location]:
    return [locations] if isinstance(locations, str | PathLike) else locations or ()


def reading_of(
    source: str, target: str, encoding: str | None = None, columns: str | Sequence[str] | None = None
) -> Reading:
    checked_language(source), checked_language(target)
    if source.lower() == target.lower():
        raise InputError(f"The source and the target are both {source}. They must differ.")
    return Reading(source, target, checked_encoding(encoding), column_names(columns))


class CorpusFile(NamedTuple):
    paths: tuple[Path, ...]  # one, or the source's and the target's

    def size(self) -> int:
        return sum(path.stat().st_size for path in self.paths)

    def rows(self, reading: Reading) -> Iterator[Row]:
        if len(self.paths) == 2:
            return read_plain_pair(self.paths[0], self.paths[1], reading.encoding)
        return READERS.get(format_suffix(self.paths[0]), read_separated)(self.paths[0], reading)


def _refuse_table_format(folder: Path) -> None:
    if (folder / "_delta_log").is_dir() or any(folder.glob("metadata/*.metadata.json")):
        raise InputError(
            f"{folder} is a Delta or Iceberg table: read as plain parquet, its deleted rows would come "
            "back. Load it with Spark and pass the DataFrame to topicmt.train."
        )


def _is_our_output(folder: Path) -> bool:
    return holds(folder, MODEL) or is_store(folder) or (folder / WORK_MARK).is_file()


def _files_under(folder: Path) -> list[Path]:
    if _is_our_output(folder):
        return []
    children = sorted(path for path in folder.iterdir() if not _NOT_A_CORPUS.fullmatch(path.name))
    return [file for path in children for file in (_files_under(path) if path.is_dir() else [path])]


def _is_side(path: Path, tag: str) -> bool:
    return names_language(format_suffix(path)[1:], tag)


def _pair_up(paths: list[Path], reading: Reading) -> tuple[list[CorpusFile], list[Path]]:
    """The plain files that differ only in their language suffix, and all the other files."""
    sources, targets = (
        {unpacked(path).with_suffix(""): path for path in paths if _is_side(path, tag)} for tag in reading[:2]
    )
    pairs = [
        CorpusFile((path, targets[stem])) for stem, path in sources.items() if targets.get(stem, path) != path
    ]
    paired = {path for pair in pairs for path in pair.paths}
    return pairs, [path for path in paths if path not in paired]


def _is_either_side(path: Path, reading: Reading) -> bool:
    return _is_side(path, reading.source) or _is_side(path, reading.target)


def _matches(pattern: Path) -> list[Path]:
    if is_remote(pattern):
        found = list(pattern.parents[-2].glob("/".join(pattern.parts[2:]))) if len(pattern.parts) > 2 else []
    else:
        found = list(map(Path, glob.glob(str(pattern), recursive=True)))  # noqa: PTH207
    passed = {folder for path in found for folder in path.parents} - set(pattern.parents)
    ours = set(filter(_is_our_output, passed))
    return [path for path in found if ours.isdisjoint(path.parents)]


def files_at(location: Path, reading: Reading) -> list[Path]:
    if location.is_file():
        return [location]
    if location.exists() and not location.is_dir():
        raise InputError(f"{location} is not a regular file. A corpus is read more than once: save it first.")
    beside = location.parent.glob(glob.escape(location.name) + ".*")
    sides = [
        path for path in beside if unpacked(path).stem == location.name and _is_either_side(path, reading)
    ]
    if sides and not location.is_dir():
        return sides
    matches = [location] if location.is_dir() else _matches(location)
    files = [file for path in matches for file in (_files_under(path) if path.is_dir() else [path])]
    return [
        path
        for path in files
        if format_suffix(path) in (*READERS, *NOT_READ) or _is_either_side(path, reading)
    ]


def find_files(locations: Locations, reading: Reading, counts_lines: bool = True) -> list[CorpusFile]:
    """Each corpus file once, checked as far as can be done quickly."""
    found: set[Path] = set()
    for location in each_location(locations):
        paths = files_at(located(location), reading)
        if not paths:
            raise InputError(
                f"No corpus at {location}. Name a file, a folder or a glob of {', '.join(READERS)} files, "
                f"or the prefix of two plain files that end in .{reading.source} and .{reading.target}."
            )
        found.update(paths)
    for folder in {folder for path in found if format_suffix(path) == ".parquet" for folder in path.parents}:
        _refuse_table_format(folder)
    pairs, singles = _pair_up(sorted(found), reading)
    for path in singles:
        if format_suffix(path) in NOT_READ:
            raise InputError(
                f"{path}: {format_suffix(path)} files are not read. Convert it to TSV or parquet."
            )
        if _is_either_side(path, reading) and "-" not in format_suffix(path):  # corpus.de-en holds both
            raise InputError(
                f"{path} is one side of a corpus. Put both sides beside each other and name their prefix, "
                f"{unpacked(path).with_suffix('')}."
            )
    # A compiled catalogue repeats the one beside it.
    singles = [path for path in singles if path.suffix != ".mo" or path.with_suffix(".po") not in found]
    for pair in pairs if counts_lines else ():
        check_equal_length(pair.paths[0], pair.paths[1], reading.encoding)
    return sorted([*pairs, *(CorpusFile((path,)) for path in singles)])
