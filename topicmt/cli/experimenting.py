"""The commands that reproduce the papers' experiments."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import topicmt
from topicmt.cli.options import (
    Assignments,
    Columns,
    ConfigFile,
    Corpora,
    Documents,
    Encoding,
    Master,
    ModelPath,
    Mono,
    Source,
    Target,
    WorkFolder,
)

_OWN_OPTIONS = {"topics": {"parts", "seeds", "word"}, "ladder": {"parts", "seeds"}, "coverage": set()}


class _Experiment(StrEnum):
    topics = "topics"
    ladder = "ladder"
    coverage = "coverage"


def experiment(
    name: Annotated[_Experiment, Argument(metavar="topics|ladder|coverage", help="Which tables to make.")],
    corpus: Corpora,
    source: Source,
    target: Target,
    dev: Annotated[str, Option(metavar="CORPUS", help="Pairs to tune on.")],
    test: Annotated[str, Option(metavar="CORPUS", help="Pairs to score on.")],
    out: Annotated[
        Path, Option(metavar="DIR", help="The folder for the tables, and for all that a run resumes from.")
    ],
    parts: Annotated[
        str | None,
        Option(
            metavar="A,B",
            help="By default, all. Of topics: paper, mix. Of ladder: table1, table2, switches, grammars.",
        ),
    ] = None,
    seeds: Annotated[
        int | None, Option(metavar="N", help="For topics and ladder: tunings to average. By default 1.")
    ] = None,
    word: Annotated[
        str | None,
        Option(
            "--word",
            metavar="WORD",
            help="For topics: the source word of Table 4. By default, the one that changes most.",
        ),
    ] = None,
    mono: Mono = None,
    documents: Documents = None,
    config: ConfigFile = None,
    assignments: Assignments = None,
    master: Master = None,
    work: WorkFolder = None,
    encoding: Encoding = None,
    columns: Columns = None,
) -> None:
    """Make the papers' tables for a corpus.

    The experiment topics is that of Ito et al. (2008); ladder and coverage are those of Huang et al. (2013).
    """
    from topicmt.config_files import parse_assignments
    from topicmt.experiments.tables import as_markdown

    given = {"parts": parts and parts.split(","), "seeds": seeds, "word": word}
    own = {option: value for option, value in given.items() if value is not None}
    if unknown := own.keys() - _OWN_OPTIONS[name]:
        raise topicmt.InputError(f"The experiment {name} has no --{min(unknown)}.")
    tables = getattr(topicmt, f"experiment_{name}")(
        corpus,
        **own,
        source=source,
        target=target,
        dev=dev,
        test=test,
        out=out,
        mono=mono,
        documents=documents,
        config=config,
        settings=parse_assignments(assignments or []),
        work=work,
        master=master,
        encoding=encoding,
        columns=columns,
    )
    print(as_markdown(tables), end="")


def split(
    model: ModelPath,
    dev: Annotated[str, Argument(metavar="DEV", help="The pairs to split.")],
    out: Annotated[Path, Option(metavar="DIR", help="The folder for tune.parquet and test.parquet.")],
    encoding: Encoding = None,
    columns: Columns = None,
) -> None:
    """Split a dev set into two equally hard halves.

    Documents stay whole, and the model's translations of the halves have about the same TER.
    """
    for half in topicmt.split_by_ter(model, dev, out=out, encoding=encoding, columns=columns):
        print(f"{half.path}: {half.pairs:,} pairs, TER {half.ter:.2f}")
