"""The command that scores a model."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import topicmt
from topicmt.cli.options import (
    Adapt,
    Beam,
    Columns,
    Encoding,
    Glossary,
    ModelPath,
    Threads,
)

_TALLIES = ("unknown_words", "numerals_kept", "tags_kept", "glossary_hits")


def _row(scores: dict[str, Any]) -> str:
    shown = "BLEU {bleu:.2f}  chrF {chrf:.2f}  TER {ter:.2f}  length {length_ratio:.3f}"
    return (shown + "  ({sentences:,} sentences)").format_map(scores)


def _report(scores: dict[str, Any]) -> Iterator[str]:
    yield _row(scores)
    yield scores["signature"]
    for name in _TALLIES:
        found, of = scores[name].values()
        if of:
            yield f"{name.replace('_', ' ').capitalize()}: {found:,} of {of:,} ({found / of:.1%})"
    if other := scores["compared"]:
        yield f"Other system: {_row(other)}"
        yield f"Difference: {scores['bleu'] - other['bleu']:+.2f} BLEU, p = {other['p_value']:.3f}"
    width = max(map(len, scores["domains"]), default=0)
    yield from (f"  {name:{width}}  {_row(each)}" for name, each in scores["domains"].items())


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
    as_json: Annotated[bool, Option("--json", help="Print the scores as one JSON object.")] = False,
    glossary: Glossary = None,
    compare: Annotated[
        Path | None,
        Option(
            metavar="OTHER", help="Another model, or a file of translations, to test the difference from."
        ),
    ] = None,
    threads: Threads = None,
    beam: Beam = None,
    encoding: Encoding = None,
    columns: Columns = None,
) -> None:
    """Score a model on a test set, with sacreBLEU."""
    from topicmt.cli.streams import output
    from topicmt.corpus.files import find_files, reading_of

    translator = topicmt.Translator.load(model, adapt=adapt, beam=beam, threads=threads, glossary=glossary)
    reading = reading_of(translator.model.source, translator.model.target, encoding, columns)
    inputs = [glossary, compare, *(path for each in find_files(test, reading) for path in each.paths)]
    with output(out, inputs) as file:
        result = topicmt.evaluate_model(
            translator, test, context=not no_context, compare=compare, encoding=encoding, columns=columns
        )
        if out:
            file.writelines(line + "\n" for line in result.translations)
    scores = {
        name: value._asdict() if name in _TALLIES else value
        for name, value in asdict(result).items()
        if name != "translations"
    }
    print(json.dumps(scores, ensure_ascii=False) if as_json else "\n".join(_report(scores)))
