import gzip
from xml.sax.saxutils import escape

import openpyxl
import pytest

from topicmt import InputError
from topicmt.corpus.files import find_files, reading_of

PAIRS = [("「刃」だ", '"Blade" <b> & a|||b'), ("007", "NA"), ("①軸と軸受", "shaft and\u2028bearing")]


def tmx(pairs, source='xml:lang="ja_JP"', target='lang="EN"'):
    units = "".join(
        f"<tu><tuv {target}><seg>{two}</seg></tuv><tuv {source}><seg>{one}</seg></tuv></tu>\n"
        for one, two in pairs
    )
    return f'<!DOCTYPE tmx SYSTEM "tmx14.dtd">\n<tmx><header/><body>\n{units}</body></tmx>'


def xliff_1(body):
    return (
        '<xliff xmlns="urn:oasis:names:tc:xliff:document:1.2" version="1.2"><file original="f" '
        f'source-language="ja" target-language="en-GB"><body>{body}</body></file></xliff>'
    )


def xliff_2(body):
    return (
        '<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" version="2.0" srcLang="ja" trgLang="en">'
        f'<file id="f">{body}</file></xliff>'
    )


ESCAPED = [tuple(map(escape, pair)) for pair in PAIRS]
SIDES = [f"<source>{source}</source><target>{target}</target>" for source, target in ESCAPED]
TMX = tmx(ESCAPED)
XLIFF_1 = xliff_1("".join(f"<trans-unit>{sides}</trans-unit>" for sides in SIDES))
XLIFF_2 = xliff_2("".join(f"<unit><segment>{sides}</segment></unit>" for sides in SIDES))


def declared(text, name, codec=None):
    return f'<?xml version="1.0" encoding="{name}"?>\n{text}'.encode(codec or name)


def rows(path, content=None, languages=("ja", "en")):
    if content is not None:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    reading = reading_of(*languages)
    return [row for file in find_files(path, reading) for row in file.rows(reading)]


def pairs(*arguments):
    return [row.rejected or (row.source, row.target) for row in rows(*arguments)]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.tmx", TMX),
        ("a.tmx.gz", gzip.compress(TMX.encode())),
        ("a.tmx", declared(TMX, "UTF-16")),
        ("a.tmx", declared(TMX, "UTF-16", "utf-8")),
        ("a.tmx", declared(TMX, "GB18030")),
        ("a.tmx", declared(TMX, "ISO-8859-1", "utf-8")),
        ("a.tmx", b"\n" + declared(TMX.replace("\u2028", "&#x2028;"), "Shift_JIS", "cp932").lstrip()),
        ("a.sdlxliff", XLIFF_1),
        ("a.xlf", XLIFF_2),
    ],
)
def test_each_format_gives_the_same_pairs_in_either_direction(tmp_path, name, content):
    assert pairs(tmp_path / name, content) == PAIRS
    assert pairs(tmp_path, None, ("en", "ja")) == [pair[::-1] for pair in PAIRS]


@pytest.mark.parametrize(
    ("segment", "text"),
    [
        ('H<bpt i="1">&lt;sub></bpt>2<ept i="1">&lt;/sub></ept>O', "H2O"),
        ("one<ph>&lt;br/></ph>two<ph type='lb'/>three<ut>\\par</ut>four", "one two three four"),
        ("hy<ph>\\-</ph>phen <ph>&lt;img alt='<sub>a cat</sub>'></ph> <hi>x</hi><!-- c -->y", "hyphen xy"),
        ("a\n   b", "a b"),
    ],
)
def test_markup_is_not_text(tmp_path, segment, text):
    assert pairs(tmp_path / "a.tmx", tmx([("軸", segment)])) == [("軸", text)]


def test_xliff_1_pairs_segments_and_rejects_what_is_unfinished(tmp_path):
    mark = '<mrk mtype="seg" mid="{}">{}</mrk>'.format
    body = f"""<trans-unit><source>一二三</source><seg-source>{mark(1, "一")}{mark(2, "二")}{mark(3, "三")}
    </seg-source><target>{mark(2, "two")} {mark(1, "one")}</target>
    <alt-trans><target>{mark(3, "no")}</target></alt-trans></trans-unit>
    <group translate="no"><trans-unit><source>四</source><target>four</target></trans-unit></group>
    <trans-unit><source>五</source><target state-qualifier="mt-suggestion">five</target></trans-unit>
    <trans-unit><source>六</source><target state="needs-review-translation">six</target></trans-unit>
    <trans-unit><source>七</source><target state="final" state-qualifier="leveraged-mt">seven</target>
    </trans-unit>"""
    assert pairs(tmp_path / "a.xlf", xliff_1(body)) == [
        ("一", "one"),
        ("二", "two"),
        "untranslated",
        "not to be translated",
        "machine translation",
        "needs review",
        ("七", "seven"),
    ]


def test_xliff_2_ignores_matches_and_each_file_is_a_document(tmp_path):
    body = """<unit><m:matches xmlns:m="m"><m:match><target>no</target></m:match></m:matches>
    <originalData><data id="d">&lt;br></data></originalData>
    <segment><source>一</source><target>o<pc>n</pc>e<ph dataRef="d"/>more</target></segment>
    <ignorable><source> </source></ignorable></unit></file><file id="g">
    <unit><segment subState="x:mt"><source>二</source><target>two</target></segment></unit>"""
    assert [
        (row.line, row.target, row.doc_id, row.rejected) for row in rows(tmp_path / "a.xlf", xliff_2(body))
    ] == [
        (3, "one more", "a:f", None),
        (5, "two", "a:g", "machine translation"),
    ]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.tmx", TMX[:-30], r"a\.tmx, line 5.*truncated"),
        ("a.tmx", "", "line 1"),
        ("a.tmx", TMX.replace("NA", "N\x0bA"), "line 4"),
        ("a.tmx", TMX.replace("NA", "&#1;"), "line 4"),
        ("a.tmx", TMX.encode().replace(b"NA", b"\xff"), "line 4.*--encoding"),
        ("a.po", 'msgid "a"\nmsgid_plural "b"\n\nmsgid "c"\nmsgstr "d"\n', "line 1 has no msgstr"),
        ("a.tmx", TMX.replace('"EN"', '"fr"'), "is in fr, ja_JP"),
        (
            "a.tmx",
            TMX.replace('"EN"', '"en-US"').replace("<tu>", '<tu><tuv lang="en-GB"/>'),
            "--target in full",
        ),
        ("a.xlf", XLIFF_1.replace("NA", "&nbsp;"), "line 1.*nbsp"),
        ("a.xlf", XLIFF_2.replace('"ja"', '"de"'), "is in de, en"),
        ("a.xlf", TMX, "holds <tmx>"),
        ("a.xlsx", b"PK\x03\x04", "truncated"),
    ],
)
def test_bad_files_are_refused_with_the_place_and_the_cause(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        rows(tmp_path / name, content)


def test_a_dtd_is_not_read_and_entities_are_not_expanded(tmp_path):
    (tmp_path / "tmx14.dtd").write_text("not a DTD <")
    assert pairs(tmp_path / "a.tmx", TMX) == PAIRS
    for definition in ('"word"', 'SYSTEM "tmx14.dtd"'):
        content = TMX.replace('dtd">', f'dtd" [<!ENTITY e {definition}>]>').replace("NA", "&e;")
        with pytest.raises(InputError, match="line 4: the entity &e;"):
            rows(tmp_path / "a.tmx", content)


def test_a_workbook_gives_each_sheet_under_its_own_header(tmp_path):
    workbook = openpyxl.Workbook()
    sheets = [
        [["My memory"], [], ["JA", " Target "], PAIRS[0], [], [7, "NA"]],
        [["author", "me"]],
        [["note", "en", "ja"], [None, *PAIRS[2][::-1]], ["x", 12, 0.1 + 0.2]],
    ]
    for lines in sheets:
        sheet = workbook.create_sheet()
        for line in lines:
            sheet.append(line)
    workbook.worksheets[1]["A6"].number_format = "000"
    workbook.save(tmp_path / "a.xlsx")
    assert pairs(tmp_path / "a.xlsx") == [*PAIRS, ("0.3", "12")]


def test_po_as_gettext_reads_it(tmp_path):
    content = '#no space\nmsgid"a\\x41\\102\\\\101"\nmsgstr "軸\\033"\n'
    assert pairs(tmp_path / "a.po", content) == [("軸\x1b", "aAB\\101")]
