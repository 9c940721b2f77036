"""The commands that schedulers and clusters run."""

import json
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

import topicmt
from topicmt.cli.options import Adapt, Beam, Glossary, Master, ModelPath, WorkFolder

FAILED_GATE = 3
_ROW = "{mark:1} {version:>7}  {created:25}  {gate:8}  {pairs:>11}  {bleu:>6}"


class _Action(StrEnum):
    list = "list"
    verify = "verify"
    rollback = "rollback"


def retrain(
    config: Annotated[Path, Option(metavar="FILE", help="TOML: a [retrain] table, and any other settings.")],
    purge: Annotated[
        bool,
        Option("--purge", help="Train from nothing, and remove the versions that hold deleted documents."),
    ] = False,
    master: Master = None,
    work: WorkFolder = None,
) -> None:
    """Train a new version if the inputs have changed.

    It goes live unless its BLEU is too far below the live version's; then the exit status is 3. The run's
    record is printed as JSON.
    """
    record = topicmt.retrain(config, purge=purge, master=master, work=work)
    print(json.dumps(record))
    if record["outcome"] == "rejected":
        raise Exit(FAILED_GATE)


def models(
    action: Annotated[_Action, Argument(metavar="list|verify|rollback", help="What to do.")],
    store: Annotated[
        str,
        Argument(
            metavar="STORE", help="A folder, local or on S3, that retrain fills. For verify, also a model."
        ),
    ],
    to: Annotated[
        int | None,
        Option(
            metavar="N",
            help="For rollback: the version to make live. By default, the last earlier one that passed.",
        ),
    ] = None,
    as_json: Annotated[bool, Option("--json", help="For list: print an array.")] = False,
) -> None:
    """List, verify or roll back the versions in a store."""
    if action == "rollback":
        print(f"Version {topicmt.rollback(store, to)} is live.")
    elif action == "verify":
        faults = topicmt.verify_models(store)
        print("\n".join(fault or f"{folder} is whole." for folder, fault in faults.items()))
        if damaged := sum(map(bool, faults.values())):
            raise topicmt.InputError(f"{damaged} of {len(faults)} model(s) failed verification.")
    elif as_json:
        print(json.dumps(topicmt.list_models(store)))
    else:
        headings = {name: name for name in ("version", "created", "gate", "pairs", "bleu")}
        for each in [headings, *topicmt.list_models(store)]:
            print(_ROW.format_map({"pairs": "", "bleu": "", "mark": "*" * bool(each.get("live"))} | each))


def translate_corpus(
    model: ModelPath,
    corpus: Annotated[
        list[str], Argument(metavar="PARQUET...", help="Files, folders or globs, with a source column.")
    ],
    out: Annotated[
        str,
        Option("-o", "--output", "--out", metavar="DIR", help="The folder for the translated parquet files."),
    ],
    adapt: Adapt = None,
    beam: Beam = None,
    glossary: Glossary = None,
    no_context: Annotated[
        bool, Option("--no-context", help="Ignore doc_id: each sentence stands alone.")
    ] = False,
    master: Master = None,
) -> None:
    """Translate a parquet corpus on Spark's executors."""
    topicmt.translate_corpus(
        model, corpus, out, adapt=adapt, beam=beam, glossary=glossary, context=not no_context, master=master
    )
