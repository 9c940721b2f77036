import gzip
import json
import re

import polib
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from topicmt import InputError
from topicmt.corpus.cleaning import read_evaluation_set
from topicmt.corpus.files import find_files, reading_of
from topicmt.text.normalising import normalise

PAIRS = [
    ("「刃」だ", '"Blade" it is, a|||b'),
    ("007", "NA"),
    ("無", "null"),
    ("軸と軸受", "shaft and bearing"),
]
TSV = "ja\ten\n" + "".join(f"{source}\t{target}\n" for source, target in PAIRS)
CSV = 'ja,en\n「刃」だ,"""Blade"" it is, a|||b"\n007,NA\n無,null\n軸と軸受,"shaft and\nbearing"\n'
JSONL = "".join(json.dumps({"translation": {"ja": source, "en": target}}) + "\n" for source, target in PAIRS)


def read(location, **options):
    rows = read_evaluation_set(location, reading_of("ja", "en", **options))
    return [(normalise(row.source), normalise(row.target)) for row in rows]


def saved(folder, name, content):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / name


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("a.tsv", TSV, {}),
        ("a.tsv", TSV.removeprefix("ja\ten\n"), {}),
        ("a.tsv", "\ufeff" + TSV.replace("\n", "\r\n"), {}),
        ("a.txt", TSV.encode("utf-16"), {}),
        ("a.tsv", TSV.encode("cp932"), {"encoding": "Shift-JIS"}),
        ("a.tsv", TSV.encode("gb18030"), {"encoding": "gb18030"}),
        ("a.tsv.gz", gzip.compress(TSV.encode()), {}),
        (
            "a.tsv",
            "My memory\n\n" + TSV.replace("ja\ten", "ja-JP\t Target ").replace("\n007", "\n\t\n007"),
            {},
        ),
        *(("a.tsv", TSV.replace("shaft and", f"shaft{mark}and"), {}) for mark in "\r\u2028\x85\f"),
        ("a.tsv", re.sub("(?<!is),", "\t", CSV), {}),
        ("a.jsonl", JSONL.replace("}}", '}, "lid": {"ja": 0.9, "en": 0.8, "source": "web"}}'), {}),
        ("a.csv", CSV, {}),
        ("a.txt", CSV, {}),
        ("a.tsv", TSV.replace("shaft and bearing", '"shaft and\tbearing"'), {}),
        (
            "a.csv",
            'JA;EN\n「刃」だ;"""Blade"" it is, a|||b"\n007;NA\n無;null\n軸と軸受;shaft and bearing',
            {},
        ),
        ("a.jsonl", JSONL, {}),
        ("a.ja-en", "".join(f"{source} ||| {target}\n" for source, target in PAIRS), {}),
        (
            "a.txt",
            "".join(f"0.9 ||| D1 ||| {s} ||| {t}\n" for s, t in PAIRS),
            {"columns": "score,doc_id,ja,en"},
        ),
    ],
)
def test_each_way_of_saving_gives_the_same_pairs(tmp_path, name, content, options):
    assert read(saved(tmp_path, name, content), **options) == PAIRS


@pytest.mark.parametrize(
    "pairs",
    [
        [("猫", "cat"), ("Japanese", "English"), ("English", "English")],
        [("日本語", "Japanese"), ("猫", "cat")],
        [("OK", "OK"), ("「猫", '"cat'), ('犬"', '"dog"')],
    ],
)
def test_pairs_that_resemble_a_header_or_quoting_are_pairs(tmp_path, pairs):
    assert read(saved(tmp_path, "licenses.tsv", "\n".join(map("\t".join, pairs))).parent) == pairs


def test_parquet_folders_globs_and_prefixes(tmp_path):
    nested = pa.table({"translation": [{"en": target, "ja": source} for source, target in PAIRS]})
    (tmp_path / "日本 語").mkdir()
    pq.write_table(nested, tmp_path / "日本 語/part-0.parquet")
    saved(tmp_path, "日本 語/_SUCCESS", "")
    saved(tmp_path, "train.ja", "".join(source + "\n" for source, _ in PAIRS))
    saved(tmp_path, "train.en", "\n".join(target for _, target in PAIRS))
    assert read(tmp_path / "日本 語") == read(tmp_path / "*/*.parquet") == read(tmp_path / "train") == PAIRS


def test_catalogues_give_both_plural_forms_and_mark_what_is_unusable(tmp_path):
    path = saved(
        tmp_path,
        "app.po",
        'msgid ""\nmsgstr "Language: ja_JP\\nContent-Type: text/plain; charset=UTF-8\\n"\n\n'
        '#: a.py:1\nmsgid "a file"\nmsgid_plural "files"\nmsgstr[0] "ファイル"\n\n'
        '#, fuzzy\nmsgid "axis"\nmsgstr "軸"\n\nmsgid "new"\nmsgstr ""\n',
    )
    reading = reading_of("ja", "en")
    rows = list(find_files(path, reading)[0].rows(reading))
    assert [(row.line, row.rejected) for row in rows] == [
        (4, None),
        (4, None),
        (9, "fuzzy"),
        (13, "untranslated"),
    ]
    polib.pofile(str(path)).save_as_mofile(str(tmp_path / "app.mo"))
    assert (
        read(path)
        == read(tmp_path / "app.mo")
        == read(tmp_path)
        == [("ファイル", "a file"), ("ファイル", "files")]
    )


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.tsv", TSV.encode().replace(b"NA", b"N\xff"), r"a\.tsv, line 3.*--encoding"),
        ("a.tsv", TSV.replace("\ten\n", "\tfr\n"), "no column is named 'en'"),
        ("a.txt", "0.9 ||| D1 ||| 軸 ||| shaft\n", "'0.9 '.*--columns"),
        ("a.tsv", "the shaft\t軸です\n" * 9, "swapped"),
        ("a.csv", CSV[:-5], "line 5.*truncated"),
        ("a.jsonl", JSONL[:-9], "line 4.*truncated"),
        ("a.tsv.gz", gzip.compress(TSV.encode())[:-12], "truncated"),
        ("a.parquet", b"PAR1 and no more", "truncated"),
        ("a.mo", b"\xde\x12\x04\x95\x00", "truncated"),
        ("a.po", 'msgid "big"\nmsgstr "大きい', "line 2 has no closing quote"),
        ("a.po", '#\rmsgid "big"\rmsgstr "大"\r', "CR alone"),
        ("a.ja", "軸\n", "one side of a corpus"),
    ],
)
def test_bad_files_are_refused_with_the_place_and_the_cause(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        read(saved(tmp_path, name, content))


def test_plain_files_of_different_length_are_refused_with_both_counts(tmp_path):
    saved(tmp_path, "a.ja", "一\n二\n三\n")
    saved(tmp_path, "a.en", "one\ntwo\n")
    with pytest.raises(InputError, match=r"has 3 lines but .* has 2"):
        read(tmp_path / "a")


def test_a_delta_table_is_refused(tmp_path):
    (tmp_path / "_delta_log").mkdir()
    pq.write_table(pa.table({"ja": ["軸"], "en": ["shaft"]}), tmp_path / "part-0.parquet")
    with pytest.raises(InputError, match="Delta"):
        read(tmp_path)
