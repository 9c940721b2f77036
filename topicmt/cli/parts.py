"""The commands that use one part alone, or trade models with other tools."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import topicmt
from topicmt.cli.options import (
    Assignments,
    Encoding,
    InputText,
    Master,
    ModelPath,
    OutputText,
    Tokenized,
    WorkFolder,
    file_or_standard_output,
)
from topicmt.errors import InputError

FileLanguage = Annotated[
    str | None,
    Option(
        metavar="LANG", help="The language to tokenise by. By default, as the file's script or suffix says."
    ),
]
ModelLanguage = Annotated[
    str,
    Option(metavar="LANG", help="That side's language. Needed only to translate raw text or to evaluate."),
]


def tokenize(
    lang: Annotated[str, Option("--lang", metavar="LANG", help="The text's language.")],
    text: InputText = None,
    out: OutputText = None,
    encoding: Encoding = None,
) -> None:
    """Split text into tokens, a line for each line."""
    from topicmt.cli.streams import input_lines, output

    topicmt.tokenize("", lang)  # a wrong language fails even on empty input
    with output(out, [text]) as file:
        for line in input_lines(text, encoding):
            print(" ".join(topicmt.tokenize(line, lang)), file=file, flush=text is None)


def align(
    source_file: Annotated[Path, Argument(metavar="SOURCE_FILE", help="A sentence on each line.")],
    target_file: Annotated[Path, Argument(metavar="TARGET_FILE", help="Their translations.")],
    out: Annotated[
        Path,
        Option(
            "-o",
            "--output",
            callback=file_or_standard_output,
            metavar="LINKS",
            help="The file to write: for each pair a line of i-j links, from 0, source first.",
        ),
    ],
    tokenized: Tokenized = False,
    save: Annotated[Path | None, Option(metavar="DIR", help="Keep the trained aligner here.")] = None,
    model: Annotated[
        Path | None, Option(metavar="DIR", help="Use a saved aligner, without training.")
    ] = None,
    confidence: Annotated[
        Path | None, Option(metavar="FILE", help="Also write how well each pair aligns, from 0 to 1.")
    ] = None,
    source: FileLanguage = None,
    target: FileLanguage = None,
    assignments: Assignments = None,
    master: Master = None,
    work: WorkFolder = None,
    encoding: Encoding = None,
) -> None:
    """Align the words of two plain files."""
    from topicmt.config_files import parse_assignments

    topicmt.align_files(
        source_file,
        target_file,
        out=out,
        tokenized=tokenized,
        save=save,
        model=model,
        confidence=confidence,
        source=source,
        target=target,
        settings=parse_assignments(assignments or []),
        master=master,
        work=work,
        encoding=encoding,
    )


def lm(
    texts: Annotated[
        list[Path], Argument(metavar="TEXT...", help="Files with a sentence on each line, or parquet.")
    ],
    out: Annotated[
        Path,
        Option(
            "-o", "--output", callback=file_or_standard_output, metavar="FILE.arpa", help="The file to write."
        ),
    ],
    order: Annotated[int, Option(metavar="N", help="The longest n-gram, from 2 to 6.")] = 5,
    prune: Annotated[
        str,
        Option(
            metavar="0,0,1",
            help="For each order from 1, drop n-grams seen this often or less. The last figure repeats.",
        ),
    ] = "0",
    tokenized: Tokenized = False,
    lang: FileLanguage = None,
    master: Master = None,
    work: WorkFolder = None,
    encoding: Encoding = None,
) -> None:
    """Estimate a Kneser-Ney language model."""
    counts = prune.replace(",", " ").split()
    if not all(map(str.isdecimal, counts)):
        raise InputError(f"--prune takes counts such as 0,0,1, not {prune!r}.")
    topicmt.build_lm(
        texts,
        out=out,
        order=order,
        prune=list(map(int, counts)),
        tokenized=tokenized,
        lang=lang,
        master=master,
        work=work,
        encoding=encoding,
    )


def import_(
    moses_ini: Annotated[
        Path, Argument(metavar="MOSES_INI", help="Phrase-based, with text tables and an ARPA model.")
    ],
    out: Annotated[
        Path, Option(metavar="MODEL", help="The model's folder. A model that is there is replaced.")
    ],
    source: ModelLanguage = "src",
    target: ModelLanguage = "tgt",
) -> None:
    """Make a model from a Moses system, with its weights."""
    topicmt.import_model(moses_ini, out=out, source=source, target=target)


def export(
    model: ModelPath,
    format: Annotated[str, Option(metavar="moses|arpa|lexicon", help="What to write.")],
    out: Annotated[Path, Option(metavar="DIR", help="The folder to write to.")],
    cluster: Annotated[
        int | None, Option(metavar="K", help="Write this cluster's part, in place of the pooled one. From 0.")
    ] = None,
) -> None:
    """Write a model, or a part of it, for other tools."""
    for path in topicmt.export_model(model, format=format, out=out, cluster=cluster):
        print(path)
