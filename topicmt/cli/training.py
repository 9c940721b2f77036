"""The commands that make a model."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import topicmt
from topicmt.cli.options import (
    Adapt,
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


def train(
    corpus: Corpora,
    source: Source,
    target: Target,
    out: Annotated[
        Path, Option(metavar="MODEL", help="The model's folder. A model that is there is replaced.")
    ],
    dev: Annotated[
        str | None, Option(metavar="CORPUS", help="Pairs to tune on. By default, held-out documents.")
    ] = None,
    no_tune: Annotated[bool, Option("--no-tune", help="Stop at an untuned model.")] = False,
    mono: Mono = None,
    documents: Documents = None,
    config: ConfigFile = None,
    assignments: Assignments = None,
    until: Annotated[
        str | None,
        Option(
            metavar="STAGE", help="Stop after ingest, cluster, align, extract or lm, and print its folder."
        ),
    ] = None,
    master: Master = None,
    work: WorkFolder = None,
    encoding: Encoding = None,
    columns: Columns = None,
) -> None:
    """Train a model on a parallel corpus."""
    from topicmt.config_files import parse_assignments

    result = topicmt.train(
        corpus,
        source=source,
        target=target,
        out=out,
        dev=dev,
        tune=not no_tune,
        mono=mono,
        documents=documents,
        config=config,
        settings=parse_assignments(assignments or []),
        work=work,
        master=master,
        encoding=encoding,
        columns=columns,
        until=until,
    )
    if until:
        print(result)


def tune(
    model: ModelPath,
    dev: Annotated[
        str, Argument(metavar="DEV", help="Pairs to tune on, which the model was not trained on.")
    ],
    adapt: Adapt = None,
    seed: Annotated[
        int | None, Option(metavar="N", help="Seeds a small random change to the starting weights.")
    ] = None,
    encoding: Encoding = None,
    columns: Columns = None,
) -> None:
    """Tune a model's weights on a dev set.

    The weights of the mode --adapt are replaced in the model, and all but the sparse ones are printed.
    """
    tuned = topicmt.tune_model(model, dev, adapt=adapt, seed=seed, encoding=encoding, columns=columns)
    print(json.dumps({name: value for name, value in tuned.weights.items() if " " not in name}, indent=1))
