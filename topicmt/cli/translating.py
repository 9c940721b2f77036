"""The command that translates."""

import json
from typing import Annotated

from typer import Option

import topicmt
from topicmt.cli.options import (
    Adapt,
    Beam,
    Encoding,
    InputText,
    ModelPath,
    OutputText,
    Threads,
    Tokenized,
)


def translate(
    model: ModelPath,
    text: InputText = None,
    out: OutputText = None,
    adapt: Adapt = None,
    threads: Threads = None,
    beam: Beam = None,
    nbest: Annotated[
        int | None,
        Option(metavar="N", help="Up to N translations a line, as: line from 0, score, text; tab-separated."),
    ] = None,
    document: Annotated[
        bool, Option("--document", help="The input is one document: read it all, and use its topics.")
    ] = False,
    tokenized: Tokenized = False,
    as_json: Annotated[bool, Option("--json", help="An object a line, with the score and why.")] = False,
    encoding: Encoding = None,
) -> None:
    """Translate text, a line for each line."""
    from topicmt.cli.streams import input_lines, output

    translator = topicmt.Translator.load(model, adapt=adapt, beam=beam, threads=threads)
    lines = input_lines(text, encoding)
    whole = list(lines) if document else None
    results = translator.stream(
        lines if whole is None else whole,
        documents=None if whole is None else [0] * len(whole),
        nbest=1 if nbest is None else nbest,
        tokenized=tokenized,
        explain=as_json,
    )
    with output(out, [text]) as file:
        for line, best in enumerate(results):
            if as_json:
                alternatives = {} if nbest is None else {"nbest": [vars(each) for each in best]}
                printed = json.dumps(vars(best[0]) | alternatives, ensure_ascii=False)
            elif nbest is None:
                printed = best[0].translation
            else:
                printed = "\n".join(f"{line}\t{each.score:.4f}\t{each.translation}" for each in best)
            print(printed, file=file, flush=True)
