import contextlib
import csv
import io
from xml.sax.saxutils import escape

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from topicmt import InputError
from topicmt.corpus.files import CorpusFile, reading_of

fuzzing = settings(derandomize=True, database=None, deadline=2000, suppress_health_check=list(HealthCheck))
SAMPLES = {
    "a.tsv": 'de\ten\nEin "Rad"\t"a\nwheel"\n',
    "a.csv": 'de,en\n"Ein ""Rad""","a\nwheel"\n',
    "a.txt": "Rad ||| wheel\n",
    "a.jsonl": '{"translation": {"de": "Rad", "en": "wheel"}}\n',
    "a.po": 'msgid ""\nmsgstr "Language: de\\nContent-Type: x; charset=latin1\\n"\n\n#, fuzzy\nmsgid "a"\n'
    'msgid_plural "b"\nmsgstr[0] "c"\n',
    "a.tmx": '<?xml version="1.0" encoding="utf-8"?><tmx><body><tu><prop type="domain">x</prop>'
    '<tuv lang="de"><seg>R<ph>x</ph>ad</seg></tuv><tuv lang="en"><seg>wheel</seg></tuv></tu></body></tmx>',
    "a.xlf": '<xliff srcLang="de" trgLang="en"><file><unit><segment><source>Rad</source>'
    "<target>wheel</target></segment></unit></file></xliff>",
}
NOISE = st.sampled_from(
    [b'"', b"\t", b"\n", b"\r", b",", b"|||", b"<", b"&", b"\\", b"\0", b"\xff\xfe"]
) | st.binary(max_size=3)
CELLS = st.text("aé軸\"',;| <&\x85\u2028", max_size=8).map("w{}w".format)


def rows(path, content):
    path.write_bytes(content)
    return list(CorpusFile((path,)).rows(reading_of("de", "en")))


@pytest.mark.parametrize("name", SAMPLES)
@fuzzing
@given(edits=st.lists(st.tuples(st.floats(0, 1), st.integers(0, 6), NOISE), max_size=3))
def test_a_damaged_file_is_read_or_refused(tmp_path, name, edits):
    content = SAMPLES[name].encode()
    for place, length, noise in edits:
        at = int(place * len(content))
        content = content[:at] + noise + content[at + length :]
    with contextlib.suppress(InputError):
        assert all(1 <= row.line <= content.count(b"\n") + 1 for row in rows(tmp_path / name, content))


@fuzzing
@given(pairs=st.lists(st.tuples(CELLS, CELLS).filter(lambda pair: "  " not in "".join(pair)), max_size=40))
def test_no_line_is_lost_or_changed(tmp_path, pairs):
    quoted = io.StringIO()
    csv.writer(quoted).writerows([("de", "en"), *pairs])
    unit = '<tu><tuv lang="de"><seg>{}</seg></tuv><tuv lang="en"><seg>{}</seg></tuv></tu>'
    for name, content in {
        "a.tsv": "\n".join(map("\t".join, [("de", "en"), *pairs])),
        "a.csv": quoted.getvalue(),
        "a.tmx": f"<tmx><body>{''.join(unit.format(*map(escape, pair)) for pair in pairs)}</body></tmx>",
    }.items():
        assert [row[1:3] for row in rows(tmp_path / name, content.encode())] == pairs
