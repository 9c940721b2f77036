"""The command that translates."""

import json
from pathlib import Path
from typing import Annotated

from typer import Option

import topicmt
from topicmt.cli.options import (
    Adapt,
    Beam,
    Columns,
    Encoding,
    Glossary,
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
        Option(
            metavar="N",
            help="Up to N translations a line, each as: line from 0, score, text, parted by tabs.",
        ),
    ] = None,
    document: Annotated[
        bool, Option("--document", help="The input is one document: read it all, and use its topics.")
    ] = False,
    no_context: Annotated[
        bool, Option("--no-context", help="Ignore the documents that a table or an XLIFF file names.")
    ] = False,
    glossary: Glossary = None,
    tokenized: Tokenized = False,
    as_json: Annotated[
        bool, Option("--json", help="Write an object a line, with the score and the evidence.")
    ] = False,
    encoding: Encoding = None,
    columns: Columns = None,
) -> None:
    """Translate lines of text, or a translators' file.

    Plain text gives a line for each line. An XLIFF, PO, TSV, CSV, xlsx or parquet file, known by its suffix,
    gets its missing translations filled in. Any input can be written as TMX, with -o FILE.tmx.
    """
    from topicmt.cli.streams import input_lines, is_standard, output
    from topicmt.documents.formats import format_of, is_plain
    from topicmt.store.attempts import check_output_file

    # Lists of translations are tab-separated already.
    is_file = bool(columns) or not is_plain(text, None if nbest and format_of(out) == "TSV" else out)
    if is_file and (nbest is not None or as_json or tokenized):
        raise topicmt.InputError(
            "--nbest, --json and --tokenized are only for plain lines, in and out. Give a segment as a line."
        )
    if out and not is_standard(out):
        check_output_file(out, [glossary])
    translator = topicmt.Translator.load(model, adapt=adapt, beam=beam, threads=threads, glossary=glossary)
    if is_file:
        topicmt.translate_file(
            translator,
            text if text and not is_standard(text) else Path("/dev/stdin"),
            None if is_standard(out) else out,
            encoding=encoding,
            columns=columns,
            context=not no_context,
            document=document,
        )
        return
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
