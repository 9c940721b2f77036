"""The files that a run reads, and their checksums."""

from typing import NamedTuple

from topicmt.config import Config
from topicmt.corpus.conllu import find_parses
from topicmt.corpus.files import CorpusFile, Locations
from topicmt.corpus.formats.rows import Reading
from topicmt.corpus.monolingual import checked_file
from topicmt.corpus.target_files import find_mono
from topicmt.pipeline.reading import checksums_of
from topicmt.pipeline.whole_documents import find_documents
from topicmt.store.locations import Location, local


class InputFiles(NamedTuple):
    corpus: list[CorpusFile]
    documents: list[CorpusFile]
    mono: list[CorpusFile]
    kenlm: list[CorpusFile]
    parses: list[CorpusFile]


def other_files(
    documents: Location | None, mono: Locations | None, config: Config, reading: Reading
) -> InputFiles:
    """All but the corpus's."""
    kenlm = [checked_file(local(config.rescoring.kenlm))] if config.rescoring.kenlm else []
    whole = find_documents(documents, reading) if documents else []
    parses = find_parses(config.syntax.parses) if config.syntax.parses else []
    alone = ([CorpusFile((path,)) for path in paths] for paths in (kenlm, parses))
    return InputFiles([], whole, find_mono(mono, reading), *alone)


class Inputs:
    def __init__(self, files: InputFiles, reading: Reading) -> None:
        self.files, self.reading = files, reading
        self.of = {kind: checksums_of(each) if each else {} for kind, each in files._asdict().items()}

    def size(self) -> int:
        return sum(file.size() for files in self.files for file in files)

    def checksums(self) -> dict[str, list[str]]:
        return {
            name if kind == "corpus" else f"{kind}/{name}": checksums
            for kind, files in self.of.items()
            for name, checksums in files.items()
        }
