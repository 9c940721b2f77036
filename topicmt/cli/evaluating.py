"""The command that scores a model."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import topicmt
from topicmt.cli.options import (
    Adapt,
    Beam,
    Columns,
    Encoding,
    ModelPath,
    Threads,
)


def evaluate(
    model: ModelPath,
    test: Annotated[str, Argument(metavar="TEST", help="Pairs to translate and compare with.")],
    adapt: Adapt = None,
    no_context: Annotated[
        bool, Option("--no-context", help="Ignore doc_id: each sentence stands alone.")
    ] = False,
    out: Annotated[
        Path | None, Option("-o", "--output", metavar="FILE", help="Also write the translations.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print one object.")] = False,
    threads: Threads = None,
    beam: Beam = None,
    encoding: Encoding = None,
    columns: Columns = None,
) -> None:
    """Score a model on a test set, with sacreBLEU."""
    from topicmt.cli.streams import output
    from topicmt.corpus.files import find_files, reading_of

    translator = topicmt.Translator.load(model, adapt=adapt, beam=beam, threads=threads)
    reading = reading_of(translator.model.source, translator.model.target, encoding, columns)
    with output(out, [path for each in find_files(test, reading) for path in each.paths]) as file:
        scores = asdict(
            topicmt.evaluate_model(
                translator, test, context=not no_context, encoding=encoding, columns=columns
            )
        )
        translations = scores.pop("translations")
        if out:
            file.writelines(line + "\n" for line in translations)
    if as_json:
        print(json.dumps(scores))
    else:
        print(
            f"BLEU {scores['bleu']:.2f}  chrF {scores['chrf']:.2f}  length {scores['length_ratio']:.3f}  "
            f"({scores['sentences']:,} sentences)\n{scores['signature']}"
        )
