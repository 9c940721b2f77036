import contextlib
import subprocess
import sys

import openpyxl
import polib
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import topicmt
from topicmt import InputError, translate_file
from topicmt.cli import main
from topicmt.corpus.files import CorpusFile, reading_of

PO = r"""msgid ""
msgstr ""
"Language: en\n"
"Content-Type: text/plain; charset=UTF-8\n"
"Plural-Forms: nplurals=2; plural=(n != 1);\n"

#note
#: a.py:1
{fuzzy}msgctxt ""
"menu"
msgid " rad\n\033"
msgstr {0}

#,{also} c-format
msgid "ein rad"
msgid_plural "räder"
msgstr[0] "a wheel"
msgstr[1] "{1}"

#~ msgid "alt"
#~ msgstr ""
"""


def test_po_changes_only_what_is_translated(translated):
    after = PO.format('""\n" RAD\\n"\n"\\033"', "RÄDER", fuzzy="#, fuzzy\n", also=" fuzzy,")
    assert translated("a.po", PO.format('""', "", fuzzy="", also="")) == after
    assert translated("a.po", after) == after


def test_a_template_gets_a_header_and_the_languages_plural_forms(translated, translator):
    translator.model = type(translator.model)(source="en", target="ja")
    catalogue = polib.pofile(
        translated("a.pot", 'msgid "a"\nmsgid_plural "b"\nmsgstr[0] ""\nmsgstr[1] ""\n', "a.po")
    )
    assert (catalogue.metadata["Language"], catalogue[0].msgstr_plural, catalogue[0].fuzzy) == (
        "ja",
        {0: "B"},
        True,
    )


@pytest.mark.parametrize(
    ("name", "content", "options", "expected"),
    [
        (
            "a.tsv",
            'Title\n\nid\tde\ten\n007\t"rad\t\n-1\tachse\taxle\n',
            {},
            'Title\n\nid\tde\ten\tmachine_translated\n007\t"rad\t"RAD\tyes\n-1\tachse\taxle\t\n',
        ),
        ("a.tsv", "rad\n\nachse\n", {}, "rad\tRAD\tyes\n\nachse\tACHSE\tyes\n"),
        ("a.tsv", "1\trad\n", {"columns": "id,de"}, "1\trad\tRAD\tyes\n"),
        (
            "a.csv",
            '\ufeffsource;n\n=a(1);1,5\n" a \nb";\n',
            {},
            "\ufeffsource;n;target;machine_translated\r\n"
            '\'=a(1);1,5;\'=A(1);yes\r\n" a \nb";;" A \nB";yes\r\n',
        ),
        ("a.tsv", 'n\tde\n1\t"a\tb"\n', {}, 'n\tde\ten\tmachine_translated\n1\t"a\tb"\t"A\tB"\tyes\n'),
        ("a.csv", "de\nrad\n", {}, "de,en,machine_translated\r\nrad,RAD,yes\r\n"),
    ],
)
def test_tables_keep_their_rows_and_columns(translated, name, content, options, expected):
    assert translated(name, content, **options) == expected


def test_parquet_keeps_its_columns_and_names_its_documents(translator, tmp_path):
    pairs = [{"de": "rad", "en": None}, {"de": "achse", "en": "axle"}]
    pq.write_table(pa.table({"translation": pairs, "doc_id": [7, 8]}), tmp_path / "a.parquet")
    assert translate_file(translator, tmp_path / "a.parquet", tmp_path / "b.parquet") == (1, 1, 0)
    assert pq.read_table(tmp_path / "b.parquet").to_pydict() == {
        "translation": [{"de": "rad", "en": "RAD"}, pairs[1]],
        "doc_id": [7, 8],
        "machine_translated": [True, False],
    }
    assert translator.documents == ["7"]


def test_a_workbook_keeps_its_formulas_and_gains_none(translator, tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["de", "n"])
    workbook.active.append(["=a", "=1+1"])
    workbook.active["A2"].data_type = "s"
    workbook.save(tmp_path / "a.xlsx")
    translate_file(translator, tmp_path / "a.xlsx", tmp_path / "b.xlsx")
    cells = openpyxl.load_workbook(tmp_path / "b.xlsx").active[2]
    assert [(cell.value, cell.data_type) for cell in cells] == [
        ("=a", "s"),
        ("=1+1", "f"),
        ("=A", "s"),
        ("yes", "s"),
    ]


def test_tmx_tells_the_machines_translations_from_peoples(translated, tmp_path):
    translated("a.tsv", "de\ten\tdoc_id\na<b\t\tD1\nrad\twheel\tD2\n", "a.tmx")
    assert [row[1:] for row in CorpusFile((tmp_path / "a.tmx",)).rows(reading_of("de", "en"))] == [
        ("a<b", "A<B", "D1", None, "machine translation"),
        ("rad", "wheel", "D2", None, None),
    ]


@pytest.mark.parametrize(
    ("name", "content", "out", "message"),
    [
        ("a.tsv", "de\nrad\n", "a.tsv", "also an input"),
        ("a.tsv", "de\nrad\n", "b.xlf", "suffix .tsv or .tmx"),
        ("a.tsv", "1\trad\n", "b.tsv", "--columns"),
        ("a.tsv", "fr\ten\nroue\t\n", "b.tsv", "no column is named 'de'"),
        ("a.xlsx", "", "b.xlsx.gz", "without .gz"),
        ("a.csv", "de\nrad, achse\n", "b.csv", "line 2: more fields"),
        ("a.tsv", "de\n" + "a" * 100_001, "b.tsv", "line 2: longer"),
        ("a.txt", "a\nb\x0cc\n", "b.tmx", "line 2.*U.000C"),
        ("a.tmx", "<tmx/>", "b.tmx", "not translated"),
        ("a.po", 'msgid ""\nmsgstr "Language: fr\\n"\n', "b.po", "target language is fr"),
    ],
    ids=lambda value: value[:20],
)
def test_refusals_write_nothing(translated, tmp_path, name, content, out, message):
    with pytest.raises(InputError, match=message):
        translated(name, content, out)
    assert [path.read_bytes().decode() for path in tmp_path.iterdir()] == [content]


def test_the_command_writes_a_table_to_standard_output(translator, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(topicmt.Translator, "load", lambda *_, **__: translator)
    (tmp_path / "a.tsv").write_text("D1\trad\n")
    with pytest.raises(SystemExit, match="0"):
        main(["translate", "model", str(tmp_path / "a.tsv"), "--columns", "doc_id,de", "--no-context"])
    assert (capsys.readouterr().out, translator.documents) == ("D1\trad\tRAD\tyes\n", None)


def test_choosing_a_format_loads_no_file_library():
    code = "import sys, topicmt.cli.app, topicmt.cli.streams, topicmt.documents.formats; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"lxml", "openpyxl", "polib", "pyarrow"} & set(loaded)


PO_LINES = ["", "#, c-format", "# note", '#| msgid "old"', '#~ msgid "x"', '"more"', 'msgctxt "c"']
PO_LINES += ['msgid ""', 'msgid "a"', 'msgid_plural "b"', 'msgstr ""', 'msgstr "mine"', 'msgstr[0] ""']
PO_LINES += ['msgid "d"\nmsgstr ""'] * 6


@settings(derandomize=True, database=None, deadline=2000, suppress_health_check=list(HealthCheck))
@given(lines=st.lists(st.sampled_from(PO_LINES), max_size=8))
def test_any_po_is_refused_or_keeps_its_messages(translated, lines):
    def ids(text):
        return [(each.msgctxt, each.msgid) for each in polib.pofile(text + "\n") if each.msgid]

    with contextlib.suppress(InputError):
        after = translated("a.po", "\n".join(lines))
        assert ids(after) == ids("\n".join(lines))


def test_translating_files_needs_only_the_slim_install():
    code = "import sys, topicmt.documents.translating; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"pyarrow", "pydantic", "pyspark"} & set(loaded)
