"""An experiment's tables: rows of scores, and the files that they are written to."""

import re
from collections.abc import Iterable
from pathlib import Path
from statistics import mean
from typing import Any

from topicmt.corpus.formats.rows import Row
from topicmt.evaluate.metrics import bleu_for
from topicmt.evaluate.significance import paired_bootstrap
from topicmt.store.attempts import output_file
from topicmt.store.manifest import write_json

_MARKDOWN = re.compile(r"[\\`*_|<>&\[\]]")
Table = list[dict[str, Any]]


class Scorer:
    def __init__(self, test: list[Row], language: str) -> None:
        self.references, self.language = [row.target for row in test], language
        self._metric = bleu_for(language)

    def bleu(self, runs: list[list[str]]) -> float:
        return mean(self._metric.corpus_score(run, [self.references]).score for run in runs)

    def row(
        self, name: str, runs: list[list[str]], baselines: list[list[str]] | None = None
    ) -> dict[str, Any]:
        """Each run is compared with the baseline of its own seed. The p-value is the largest."""
        row: dict[str, Any] = {"system": name, "BLEU": round(self.bleu(runs), 2)}
        if baselines:
            pairs = list(zip(baselines, runs, strict=False))
            row["gain"] = round(self.bleu(runs) - self.bleu(baselines[: len(runs)]), 2)
            row["p"] = round(
                max(paired_bootstrap(*pair, self.references, self.language) for pair in pairs), 3
            )
            row["changed %"] = round(
                100 * mean(old != new for pair in pairs for old, new in zip(*pair, strict=True))
            )
        return row


def as_markdown(tables: dict[str, Table]) -> str:
    def line(cells: Iterable[Any]) -> str:
        return "| " + " | ".join(_MARKDOWN.sub(r"\\\g<0>", str(cell)) for cell in cells) + " |\n"

    text = []
    for title, rows in tables.items():
        columns = list(dict.fromkeys(column for row in rows for column in row))
        body = "".join(line(row.get(column, "") for column in columns) for row in rows)
        text.append(
            f"## {title}\n\n" + (line(columns) + line(["---"] * len(columns)) + body if rows else "None.\n")
        )
    return "\n".join(text)


def write_tables(tables: dict[str, Table], out: Path) -> dict[str, Table]:
    write_json(out / "tables.json", tables)
    with output_file(out / "tables.md") as file:
        file.write(as_markdown(tables).encode())
    return tables
