"""Which formats an input and an output are in, and whether they go together."""

from pathlib import Path

from topicmt.corpus.formats.suffixes import FORMATS
from topicmt.corpus.lines import format_suffix, unpacked
from topicmt.errors import InputError

LINES = "plain text"
_BINARY = ("parquet", "xlsx")
_NOT_TRANSLATED = (".tmx", ".tbx", ".mo", ".xls", ".ods", ".docx", ".pdf")


def format_of(path: Path | None) -> str:
    return FORMATS.get(format_suffix(path), LINES) if path else LINES


def is_plain(input: Path | None, output: Path | None) -> bool:
    """Whether this is lines in and lines out."""
    is_refused = input is not None and format_suffix(input) in _NOT_TRANSLATED
    return format_of(input) == format_of(output) == LINES and not is_refused


def checked_format(input: Path, output: Path | None, has_columns: bool) -> str:
    """The input's. A text format may be written under any suffix that is not another format's."""
    if format_suffix(input) in _NOT_TRANSLATED:
        raise InputError(f"{input}: {format_suffix(input)} files are not translated. Convert it to XLIFF.")
    read, written = format_of(input), format_of(output)
    if has_columns and read == LINES:
        raise InputError(f"--columns names the fields of a table, but {input} is not named .tsv or .csv.")
    if written not in (read, "TMX") and (written != LINES or read in _BINARY):
        raise InputError(
            f"{input} is {read}, so its translation is {read} too, or TMX. Name the output with -o and "
            f"the suffix {'.txt' if read == LINES else format_suffix(input)} or .tmx."
        )
    for path in filter(None, (input, output)):
        if format_of(path) in _BINARY and unpacked(path) != path:
            raise InputError(f"{path}: {read} is compressed already. Use it without .gz.")
    return read
