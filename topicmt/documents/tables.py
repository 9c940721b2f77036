"""Filling in a table's target column, and a column that marks the machine's rows."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

from topicmt.corpus.formats.layout import Layout, Record
from topicmt.corpus.formats.rows import MACHINE_MADE, Reading, row_of
from topicmt.documents.entries import Entry, text_entry
from topicmt.errors import InputError

MARK_COLUMN, MARK = "machine_translated", "yes"


def target_name(source_name: str, reading: Reading) -> str:
    return "target" if source_name.strip().lower() == "source" else reading.target


def table_entries(
    layout: Layout,
    records: Iterable[Record],
    reading: Reading,
    place: object,
    put: Callable[[int, int, str], None],
) -> Iterator[Entry]:
    """`put` sets the cell at a line and a column. Columns that the table lacks are added on its right."""
    source, target = layout.positions[0] or 0, layout.positions[1]
    names: Sequence[str] = layout.header[1] if layout.header else reading.columns or ["source"]
    added = [target_name(names[source], reading)] if target is None else []
    names = [*names, *added, *([] if MARK_COLUMN in names else [MARK_COLUMN])]
    target, mark = layout.width if target is None else target, names.index(MARK_COLUMN)
    if layout.header:
        for at in range(layout.width, len(names)):
            put(layout.header[0], at, names[at])

    def fill(line: int, text: str) -> None:
        put(line, target, text)
        put(line, mark, MARK)

    for line, fields in filter(layout.is_data, records):
        if layout.overflows(fields):
            raise InputError(
                f"{place}, line {line}: more fields than the {layout.width} column(s). Name every column "
                "in a header, and quote cells that hold the delimiter."
            )
        cells = fields + [""] * (len(names) - len(fields))
        document = row_of(line, cells, layout.positions).doc_id
        doubt = MACHINE_MADE if cells[mark] == MARK else None
        yield text_entry(line, cells[source], partial(fill, line), document, cells[target], doubt)
