import re
from types import SimpleNamespace

import pytest

from topicmt import translate_file


class Capitals:
    """Keeps the translator's contract: tags come out as they went in."""

    model = SimpleNamespace(source="de", target="en")
    documents = None

    def stream(self, lines, documents=None):
        assert all(line and line == line.strip() and "\n" not in line for line in lines)
        self.documents = documents
        return ([SimpleNamespace(translation=self.translated(line))] for line in lines)

    def translated(self, line):
        return re.sub(r"(</?\w+/?>)|.", lambda match: match[1] or match[0].upper(), line)


@pytest.fixture
def translator():
    return Capitals()


@pytest.fixture
def translated(translator, tmp_path):
    def run(name, content, out=None, **options):
        (tmp_path / name).write_bytes(content.encode())
        output = tmp_path / (out or f"out-{name}")
        translate_file(translator, tmp_path / name, output, **options)
        return output.read_bytes().decode()

    return run
