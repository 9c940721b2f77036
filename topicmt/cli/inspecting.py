"""The commands that look into a model's topics, or test them."""

import json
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
    Source,
    Target,
    WorkFolder,
    file_or_standard_output,
)
from topicmt.errors import InputError

_TERMS_SHOWN = 8


def topics(
    model: ModelPath,
    word: Annotated[
        str | None, Option("--word", metavar="WORD", help="Show its translations in each cluster.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print a list with an object for each cluster.")] = False,
) -> None:
    """List a model's clusters: size, commonest domain and top terms."""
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
    """Write one HTML page about a model's clusters and its training."""
    topicmt.write_report(model, out=out)


def experiment(
    name: Annotated[str, Argument(metavar="topics", help="The experiment.")],
    corpus: Corpora,
    source: Source,
    target: Target,
    dev: Annotated[str, Option(metavar="CORPUS", help="Pairs to tune on.")],
    test: Annotated[str, Option(metavar="CORPUS", help="Pairs to score on.")],
    out: Annotated[Path, Option(metavar="DIR", help="For the tables, and for all that a run resumes from.")],
    parts: Annotated[str, Option(metavar="paper,mix", help="Which tables to make.")] = "paper,mix",
    seeds: Annotated[int, Option(metavar="N", help="Tunings to average, for none and mix.")] = 1,
    word: Annotated[
        str | None,
        Option("--word", metavar="WORD", help="For Table 4. By default, the one that changes most."),
    ] = None,
    documents: Documents = None,
    config: ConfigFile = None,
    assignments: Assignments = None,
    master: Master = None,
    work: WorkFolder = None,
    encoding: Encoding = None,
    columns: Columns = None,
) -> None:
    """Make the tables of Ito et al. (2008) for a corpus, and compare mixing topics with them."""
    from topicmt.config import parse_assignments
    from topicmt.experiments.topics import as_markdown

    if name != "topics":
        raise InputError(f"{name!r} is not an experiment. There is: topics.")
    tables = topicmt.experiment_topics(
        corpus,
        source=source,
        target=target,
        dev=dev,
        test=test,
        out=out,
        parts=parts.split(","),
        seeds=seeds,
        word=word,
        documents=documents,
        config=config,
        settings=parse_assignments(assignments or []),
        work=work,
        master=master,
        encoding=encoding,
        columns=columns,
    )
    print(as_markdown(tables), end="")
