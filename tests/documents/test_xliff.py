import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from lxml import etree

from topicmt import InputError

MACHINE = 'state="needs-review-translation" state-qualifier="mt-suggestion"'


def version_1(body):
    return (
        '<xliff xmlns="urn:oasis:names:tc:xliff:document:1.2" version="1.2"><file original="f" '
        f'source-language="de-DE"><body>{body}</body></file></xliff>'
    )


def version_2(body):
    return (
        '<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" srcLang="de">'
        f'<file id="f">{body}</file></xliff>'
    )


def targets(text):
    return re.findall("<target[^>]*(?<!/)>(.*?)</target>", text, re.DOTALL)


def mark(number, text):
    return f'<mrk mtype="seg" mid="{number}">{text}</mrk>'


def test_only_a_marked_target_is_added(translated):
    body = (
        '<!-- c --><trans-unit id="1"><source>ein <g id="1">R</g>ad<ph id="2">&lt;br&gt;</ph></source>{}'
        "<note>n</note><alt-trans><target>no</target></alt-trans></trans-unit>"
        '<trans-unit id="2"><source>Rad</source><target>wheel</target></trans-unit>'
        '<group translate="no"><trans-unit id="3"><source>Rad</source></trans-unit></group>'
    )
    target = f'<target {MACHINE}>EIN <g id="1">R</g>AD<ph id="2">&lt;br&gt;</ph></target>'
    expected = version_1(body.format(target)).replace('DE">', 'DE" target-language="en">')
    assert translated("a.xlf", version_1(body.format(""))).partition("\n")[2] == expected


@pytest.mark.parametrize(
    ("inside", "target"),
    [
        (
            '<source>a <mrk mtype="protected">b<x id="1"/>c</mrk></source>',
            'A <mrk mtype="protected">b<x id="1"/>c</mrk>',
        ),
        ('<source>&lt;g1/&gt; a<x id="1"/></source>', '&lt;g1/&gt; A<x id="1"/>'),
        ("<source>a\n   b</source>", "A B"),
        ('<source xml:space="preserve"> a\n   b </source>', " A\n   B "),
        ('<source>a</source><target state="new">a</target>', "A"),
        ('<source>a</source><target state="needs-translation">mine</target>', "mine"),
        (
            f"<source>a b</source><seg-source>{mark(1, 'a')}  {mark(2, 'b')}</seg-source>",
            f"{mark(1, 'A')}  {mark(2, 'B')}",
        ),
        (
            f"<source>a b</source><seg-source>{mark(1, 'a')} {mark(2, 'b')}</seg-source>"
            f"<target>{mark(1, 'mine')}</target>",
            f"{mark(1, 'mine')} {mark(2, 'B')}",
        ),
    ],
)
def test_version_1_targets(translated, inside, target):
    assert targets(translated("a.xlf", version_1(f"<trans-unit>{inside}</trans-unit>"))) == [target]


def test_version_2_protects_across_segments_and_keeps_the_space_between(translated):
    text = translated(
        "a.xlf",
        version_2(
            '<unit><segment><source>a <sm id="1" translate="no"/>b</source></segment>'
            "<ignorable><source> </source></ignorable>"
            '<segment><source>c<em startRef="1"/> d</source></segment>'
            '</unit><unit translate="no">'
            '<segment><source>e <mrk translate="yes">f</mrk></source></segment></unit>'
        ),
    )
    assert targets(text) == [
        'A <sm id="1" translate="no"/>b',
        " ",
        'c<em startRef="1"/> D',
        'e <mrk translate="yes">F</mrk>',
    ]
    assert 'trgLang="en"' in text and text.count('state="translated" subState="topicmt:mt"') == 3


def test_tags_follow_their_words_and_a_segment_that_loses_one_is_left(translated, translator):
    unit = '<unit><segment><source>{} <pc id="1">b</pc></source></segment></unit>'
    translator.translated = lambda line: " ".join(line.split()[::-1]) if line[0] == "a" else "c"
    assert targets(translated("a.xlf", version_2(unit.format("a") + unit.format("c")))) == [
        '<pc id="1">b</pc> a'
    ]


CONTENT = st.recursive(
    st.sampled_from(
        [
            "a",
            " ",
            "&lt;g1&gt;",
            '<ph id="1"/>',
            '<sc id="2"/>',
            '<ec startRef="2"/>',
            "<!--c-->",
            '<sm id="3" translate="no"/>',
            '<em startRef="3"/>',
        ]
    ),
    lambda inner: st.builds(
        str.format,
        st.sampled_from(
            ["{}", "<pc>{}</pc>", '<mrk translate="no">{}</mrk>', '<mrk translate="yes">{}</mrk>']
        ),
        st.lists(inner, max_size=4).map("".join),
    ),
)


@settings(derandomize=True, database=None, deadline=2000, suppress_health_check=list(HealthCheck))
@given(content=CONTENT)
def test_any_inline_content_comes_through(translated, content):
    source = version_2(f"<unit><segment><source>x{content}</source></segment></unit>")
    text = translated("a.xlf", source)
    assert targets(text)[0].lower() == re.search("<source>(.*)</source>", text)[1].lower()
    unit = etree.fromstring(translated("a.xlf", source, "a.tmx").encode()).find("body/tu")
    assert sorted(unit.xpath(".//bpt/@i")) == sorted(unit.xpath(".//ept/@i"))


@pytest.mark.parametrize(
    ("options", "documents"),
    [({}, ["a:f", "a:g"]), ({"context": False}, None), ({"document": True}, ["whole"] * 2)],
)
def test_each_file_is_a_document(translated, translator, options, documents):
    unit = "<unit><segment><source>a</source></segment></unit>"
    translated("a.xlf", version_2(f'{unit}</file><file id="g">{unit}'), **options)
    assert translator.documents == documents


def test_other_languages_are_refused(translated, tmp_path):
    with pytest.raises(InputError, match="source language is fr"):
        translated("a.xlf", version_2("<unit/>").replace('"de"', '"fr"'))
    assert [path.name for path in tmp_path.iterdir()] == ["a.xlf"]
