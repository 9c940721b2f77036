import subprocess
import sys

import openpyxl
import pytest

from topicmt import InputError
from topicmt.corpus.glossaries import read_glossary

TERMS = [("Lager", "bearing"), ("Wellenlager", "bearing")]
TBX_2 = """<!DOCTYPE martif SYSTEM "TBXcoreStructV02.dtd"><martif><text><body><termEntry>
<langSet xml:lang="de-DE"><tig><term>Lager</term></tig>
<ntig><termGrp><term>Wellen<hi>lager</hi></term></termGrp></ntig></langSet>
<langSet xml:lang="EN"><tig><term>support</term></tig>
<tig><term>bearing</term><termNote type="administrativeStatus">preferredTerm-admn-sts</termNote></tig>
</langSet></termEntry><termEntry><langSet xml:lang="de"><tig><term>Welle</term></tig></langSet></termEntry>
</body></text></martif>"""
TBX_3 = """<tbx xmlns="urn:iso:std:iso:30042:ed-2" xmlns:min="urn:min"><text><body><conceptEntry>
<langSec xml:lang="de"><termSec><term>Lager</term></termSec><termSec><term>Wellenlager</term></termSec>
</langSec><langSec xml:lang="en"><termSec><term>camp</term>
<min:administrativeStatus>deprecatedTerm-admn-sts</min:administrativeStatus></termSec>
<termSec><term>bearing</term></termSec></langSec></conceptEntry></body></text></tbx>"""


def terms(path):
    return [(row.source, row.target) for row in read_glossary(path, "de", "en")]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.tsv", "Lager\tbearing\nWelle\t\nWellenlager\tbearing\n"),
        ("a.csv", "Note;English;German\nnot camp;bearing;Lager\n;bearing;Wellenlager\n"),
        ("a.tbx", TBX_2),
        ("a.tbx", TBX_3),
    ],
)
def test_each_format_gives_the_same_terms(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    assert terms(tmp_path / name) == TERMS


def test_a_workbook_gives_the_same_terms(tmp_path):
    workbook = openpyxl.Workbook()
    for row in [("de", "en", "note"), *TERMS]:
        workbook.active.append(row)
    workbook.save(tmp_path / "a.xlsx")
    assert terms(tmp_path / "a.xlsx") == TERMS


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.tbx", TBX_3.replace('"en"', '"fr"'), "is in de, fr"),
        ("a.csv", "de,en\nDiol,1,2-diol\n", "line 2.*Quote"),
    ],
)
def test_bad_glossaries_are_refused(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=message):
        terms(tmp_path / name)


def test_importing_loads_no_heavy_library():
    code = "import sys, topicmt.corpus.glossaries; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"lxml", "openpyxl", "polib", "pyarrow", "pydantic"} & set(loaded)
