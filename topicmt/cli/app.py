"""The `topicmt` command, and how it ends."""

import contextlib
import io
import logging
import os
import sys
from collections.abc import Callable, Sequence
from typing import Annotated, NoReturn

import typer

from topicmt.cli import evaluating, experimenting, inspecting, operating, parts, training, translating
from topicmt.errors import InputError

BAD_INPUT, FAILURE = 2, 1

app = typer.Typer(
    add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None
)
_COMMANDS: list[Callable[..., None]] = [
    training.train,
    training.tune,
    operating.retrain,
    operating.models,
    translating.translate,
    operating.translate_corpus,
    evaluating.evaluate,
    inspecting.topics,
    inspecting.report,
    experimenting.experiment,
    experimenting.split,
    parts.tokenize,
    parts.align,
    parts.lm,
    parts.import_,
    parts.export,
]
for command in _COMMANDS:
    app.command(command.__name__.rstrip("_").replace("_", "-"))(command)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"topicmt {version('topicmt')}")
        raise typer.Exit


@app.callback()
def _describe(
    debug: Annotated[bool, typer.Option("--debug", help="Show a traceback on failure.")] = False,
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_print_version)
    ] = False,
) -> None:
    """Topic-adaptive statistical machine translation: trained on Spark, decoded locally.

    Results go to standard output, and progress to standard error. The exit status is 2 for a wrong call or
    bad input, and 1 for any other failure.
    """


def _exit_now(status: int) -> NoReturn:
    """A thread may still be waiting on standard input, which would hold up or abort a normal exit."""
    with contextlib.suppress(OSError):
        sys.stdout.flush()
    os._exit(status)


def main(arguments: Sequence[str] | None = None) -> None:
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # each core has a thread or a task of ours
    log = logging.getLogger("topicmt")
    log.handlers, log.propagate = [logging.StreamHandler(sys.stderr)], False
    log.setLevel(logging.INFO)
    try:
        app([argument for argument in arguments if argument != "--debug"], prog_name="topicmt")
    except Exception as error:
        if "--debug" in arguments:
            raise
        print(f"topicmt: {error or type(error).__name__}", file=sys.stderr, flush=True)
        _exit_now(BAD_INPUT if isinstance(error, InputError) else FAILURE)
