"""The commands that look into a model's topics."""

import json
from pathlib import Path
from typing import Annotated

from typer import Option

import topicmt
from topicmt.cli.options import (
    ModelPath,
    file_or_standard_output,
)

_TERMS_SHOWN = 8


def topics(
    model: ModelPath,
    word: Annotated[
        str | None,
        Option("--word", metavar="WORD", help="A source word, to show its translations in each cluster."),
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print a list with an object for each cluster.")] = False,
) -> None:
    """List a model's clusters, with their sizes and top terms."""
    from topicmt.experiments.inspection import domain_match, main_domain

    clusters = topicmt.describe_topics(model, word)
    if as_json:
        print(json.dumps(clusters, ensure_ascii=False))
        return
    width = max(len("domain"), *(len(main_domain(each)) for each in clusters))
    print(f"cluster  documents      pairs  {'domain':{width}}  {'translations' if word else 'top terms'}")
    for each in clusters:
        translations = ", ".join(
            f"{one['word']} {one['probability']:.2f}" for one in each.get("translations", ())
        )
        last = " ".join(each["top_terms"][:_TERMS_SHOWN]) if word is None else translations
        print(
            f"{each['cluster']:7}  {each['documents']:9,}  {each['pairs']:9,}  "
            f"{main_domain(each):{width}}  {last}"
        )
    if word is None and (match := domain_match(clusters)) is not None:
        print(f"{match:.0%} of the pairs have their cluster's commonest domain.")


def report(
    model: ModelPath,
    out: Annotated[
        Path,
        Option(
            "-o", "--output", callback=file_or_standard_output, metavar="FILE.html", help="The page to write."
        ),
    ],
) -> None:
    """Write an HTML page on a model's clusters and training."""
    topicmt.write_report(model, out=out)
