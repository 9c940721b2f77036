"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def file_or_standard_output(path: Path) -> Path:
    return Path("/dev/stdout") if str(path) == "-" else path


ModelPath = Annotated[Path, Argument(metavar="MODEL", help="A model's folder.")]
Corpora = Annotated[
    list[str], Argument(metavar="CORPUS...", help="Files, folders, globs, or the prefix of two plain files.")
]
Source = Annotated[str, Option(metavar="LANG", help="The language to translate from.")]
Target = Annotated[str, Option(metavar="LANG", help="The language to translate into.")]
Adapt = Annotated[
    str | None, Option(metavar="MODE", help="none, cluster or mix. By default the model's own.")
]
Beam = Annotated[
    int | None, Option(metavar="N", help="Hypotheses a stack. Lower is faster; higher is better.")
]
Threads = Annotated[int | None, Option(metavar="N", help="By default, one for each core.")]
Glossary = Annotated[
    Path | None, Option(metavar="FILE", help="Terms that must be translated so: TSV, CSV, xlsx or TBX.")
]
Tokenized = Annotated[bool, Option("--tokenized", help="Split on spaces only, and change nothing.")]
Encoding = Annotated[
    str | None, Option(metavar="NAME", help="Of text files. By default UTF-8, or as a BOM says.")
]
Columns = Annotated[
    str | None, Option(metavar="A,B,...", help="Names for the fields of files without a header.")
]
InputText = Annotated[Path | None, Argument(metavar="[INPUT]", help="By default, standard input.")]
OutputText = Annotated[
    Path | None, Option("-o", "--output", metavar="FILE", help="By default, standard output.")
]
Assignments = Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="One setting.")]
ConfigFile = Annotated[
    Path | None, Option(metavar="FILE_OR_RECIPE", help="Settings: a TOML file, or ito-2008.")
]
Documents = Annotated[Path | None, Option(metavar="PATH", help="Whole source documents, joined on doc_id.")]
Mono = Annotated[
    list[str] | None, Option(metavar="PATH", help="Target-language text, for the LMs and for retrieval.")
]
Master = Annotated[str | None, Option(metavar="URL", help="The Spark master. By default local[*].")]
WorkFolder = Annotated[Path | None, Option(metavar="DIR", help="Keep each stage here, to resume or reuse.")]
