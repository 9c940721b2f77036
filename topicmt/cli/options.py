"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def file_or_standard_output(path: Path) -> Path:
    return Path("/dev/stdout") if str(path) == "-" else path


ModelPath = Annotated[
    Path, Argument(metavar="MODEL", help="A model's folder, or a store for its live version.")
]
Corpora = Annotated[
    list[str], Argument(metavar="CORPUS...", help="Files, folders, globs, or the prefix of two plain files.")
]
Source = Annotated[str, Option(metavar="LANG", help="The language to translate from, as a code such as ja.")]
Target = Annotated[str, Option(metavar="LANG", help="The language to translate into.")]
Adapt = Annotated[
    str | None,
    Option(metavar="MODE", help="How topics are used: none, cluster or mix. By default, as trained."),
]
Beam = Annotated[
    int | None, Option(metavar="N", help="The width of the search. Lower is faster; higher is better.")
]
Threads = Annotated[
    int | None, Option(metavar="N", help="Threads to translate on. By default, one for each core.")
]
Glossary = Annotated[
    Path | None, Option(metavar="FILE", help="Terms with the translations to force: TSV, CSV, xlsx or TBX.")
]
Tokenized = Annotated[
    bool, Option("--tokenized", help="The text is already tokenised: split it on spaces, and change nothing.")
]
Encoding = Annotated[
    str | None,
    Option(
        metavar="NAME", help="The encoding of text files. By default UTF-8, or as a byte order mark says."
    ),
]
Columns = Annotated[
    str | None,
    Option(metavar="A,B,...", help="Names for the fields of files without a header, such as doc_id,ja,en."),
]
InputText = Annotated[
    Path | None, Argument(metavar="[INPUT]", help="The file to read. By default, standard input.")
]
OutputText = Annotated[
    Path | None,
    Option("-o", "--output", metavar="FILE", help="The file to write. By default, standard output."),
]
Assignments = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Change one setting, such as lm.order=4. May be repeated."),
]
ConfigFile = Annotated[
    Path | None,
    Option(metavar="FILE_OR_RECIPE", help="A TOML file of settings, or the name of a recipe, such as hiero."),
]
Documents = Annotated[
    Path | None, Option(metavar="PATH", help="Whole source documents to find topics in, joined on doc_id.")
]
Mono = Annotated[
    list[str] | None,
    Option(metavar="PATH", help="Target-language text, for the language models. May be repeated."),
]
Master = Annotated[
    str | None,
    Option(metavar="URL", help="The Spark master. By default local[*], or no JVM at all for a small input."),
]
WorkFolder = Annotated[
    Path | None, Option(metavar="DIR", help="Keep each stage's output here, for later runs to reuse.")
]
