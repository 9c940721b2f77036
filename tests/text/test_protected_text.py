import gc
import re
import time
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

from topicmt.text.boundaries import clause_ends, sentence_ends
from topicmt.text.compounds import known_parts
from topicmt.text.markup import tags_in, without_markup
from topicmt.text.normalising import normalise
from topicmt.text.numerals import localised, number_value, repeated_dates
from topicmt.text.placing import Placing
from topicmt.text.segmenting import longest_match_segmenter
from topicmt.text.sharing import COMMON_TOKENS, kind_of, value_of
from topicmt.text.tokenising import Splitting, token_of, tokeniser

SHARING = Splitting(sharing=True)
AWKWARD = st.text() | st.text("aBx1 5.,-=+<>/%{}\"'万億年（）。漢\u0301\ufffc")


def tokens(text, language, splitting=SHARING):
    return [token_of(piece) for piece in tokeniser(language, splitting)(text)]


@pytest.mark.parametrize(
    ("token", "kind"),
    [
        *((token, "number") for token in ("12", "0,5", "-1.5", "35万")),
        *((token, "label") for token in ("12a", "S5")),
        *((token, "identifier") for token in ("JP2005-518157", "H2SO4", "os.path", "getName", "a@b.de")),
        *((token, "abbreviation") for token in ("LED", "U.S.A")),
        ("x=y+2", "expression"),
        *((token, "placeholder") for token in ("%s", "%(name)s", "{0}", "<s>")),
        ("Kyoto", "name"),
        *((token, None) for token in ("(", "|||", "'s")),
    ],
)
def test_each_kind_has_its_common_token(token, kind):
    assert kind_of(token) == (kind and f"⟦{kind}⟧")


def test_a_value_is_the_same_however_it_is_written():
    for same in (
        ("0,5", "0.5"),
        ("10.000", "10,000", "1万", "10000"),
        ("5", "5th"),
        ("1億2千万", "120,000,000"),
    ):
        assert len(set(map(value_of, same))) == 1
    different = ("12", "12a", "1.2", "-12", "0.120", "120", "%s", "%d", *COMMON_TOKENS)
    assert len(set(map(value_of, different)) - {0}) == len(different)
    assert value_of("blade") == value_of("os.path") == 0
    assert number_value("0,125") == "0.125"


@pytest.mark.parametrize(
    ("source", "target", "text", "expected"),
    [
        ("de", "en", "von |0,5| mm", "0.5"),
        ("de", "en", "etwa |1.250,75| kg", "1,250.75"),
        ("de", "en", "Sektionen (|14,16|) und", "14,16"),
        ("de", "en", "ein |1,2|-Diol", "1,2"),
        ("de", "en", "nach Anspruch |1,2| oder", "1,2"),
        ("de", "en", "in |3.5| steht", "3.5"),
        ("de", "fr", "von |0,5| mm", "0,5"),
        ("en", "de", "about |2.5| mm", "2,5"),
        ("en", "de", "needs Python |3.11| or", "3.11"),
        ("ja", "en", "約|3万5000|人", "35,000"),
        ("de", "en", "Wellen |14,16| und", "14,16"),
        ("de", "en", "Rein zu |99,95| Gew.-%", "99.95"),
        ("de", "en", "Patentanspruch |1,2| oder", "1,2"),
        ("de", "en", "Teile (|4,6| und 8)", "4,6"),
        ("de", "en", "von |1.000mm|", "1,000mm"),
        ("de", "en", "mit |x = 0,5|", "x = 0.5"),
        ("de", "en", "eine |1,5|-molare", "1.5"),
        ("zh", "en", "|2万亿|元", "2,000,000,000,000"),
        ("zh", "en", "|1万2千3百|个", "12,300"),
        ("zh", "en", "|1万零5|", "10,005"),
        ("zh", "en", "|3|至5万", "30,000"),
        ("ja", "en", "|1兆2000億|円", "1,200,000,000,000"),
        ("ja", "en", "|3千5百万|円", "35,000,000"),
        ("ja", "zh", "約|3万|人", "3万"),
    ],
)
def test_a_number_is_written_as_the_target_language_does(source, target, text, expected):
    before, number, after = text.split("|")
    assert localised(number, before, after, source, target) == expected


def test_only_a_date_that_is_given_twice_may_be_left_out():
    text = "平成16年（2004年）から10年、2014年（平成26年）"
    assert [text[span.start : span.stop] for span in repeated_dates(text)] == ["16年", "26年"]


def test_an_expression_is_one_token_however_it_is_spaced():
    assert tokens("if x = y + 2, or 1-2", "en") == ["if", "x=y+2", ",", "or", "1", "-", "2"]
    assert tokens("若x=y+2则", "zh")[1] == "x=y+2"


@pytest.mark.parametrize(
    "token", ["%1", "%+d", "%#x", "%.*s", "%hd", "%e", "{0:>10}", "{{ name }}", "10万", "-5"]
)
def test_a_placeholder_or_number_is_one_token(token):
    assert tokeniser("zh", SHARING)(f"为{token}用户")[1] == token


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("<td>ein haus</td><td>deckel</td>", "ein haus deckel"),
        ("<p>Ein Haus.</p><p>Ein Dach.</p>", "Ein Haus. Ein Dach."),
        ("Haus<sup>1</sup> <u>G</u>ehäuse", "Haus 1 Gehäuse"),
        ("Haus<x/>Dach 10<sup>3</sup>万 H<sub>2</sub>O", "Haus@Dach @万 @"),
        ('<video controls class="a b">x</video> <!-- y --> a <b and c> d', "x @ a <b and c> d"),
    ],
)
def test_tags_part_words_unless_they_lie_within_one(text, expected):
    assert normalise(without_markup(text).text) == expected.replace("@", "\ufffc")


def test_ascii_splits_alike_in_every_language_unless_switched_off():
    text = "IS-1000/f(x),b"
    assert tokens(f"使用{text}的", "zh")[1:-1] == tokens(f"と{text}を", "ja")[1:-1] == tokens(text, "en")
    assert tokens(f"使用{text}的", "zh", Splitting(consistent=False))[1:-1] == [text]


@pytest.mark.parametrize("language", ["de", "ja", "zh"])
@pytest.mark.parametrize("splitting", [SHARING, Splitting(False, True, ("漢漢", "万年"))])
@given(text=AWKWARD)
def test_no_text_is_lost_or_breaks_what_reads_its_tokens(language, splitting, text):
    pieces = tokeniser(language, splitting)(text)
    assert "".join(pieces) == normalise(text)
    for token in map(token_of, pieces):
        assert token not in COMMON_TOKENS
        assert value_of(token) or not re.search("[0-9]", token)
    ends = sentence_ends(pieces, lambda _: False)
    assert ends == sorted(set(ends)) and ends[-1] == len(pieces)


@pytest.mark.parametrize(
    "unit", [".", "1万", "x=", "1-", "<a ", "<a b='", "<b>", "(", "。", "1,", "a. A", "1年（"]
)
def test_time_is_linear_on_repetitive_text(unit, request):
    gc.disable()  # a full collection costs as much as all that other tests left in memory
    request.addfinalizer(gc.enable)

    def seconds(length):
        started, text = time.process_time(), unit * (length // len(unit))
        pieces = tokeniser("zh", SHARING)(without_markup(text).text)
        sentence_ends(pieces, lambda _: False), repeated_dates(text), [kind_of(each) for each in pieces]
        return time.process_time() - started

    seconds(40)  # the first use loads the segmenter and compiles the patterns
    assert seconds(64_000) < 64 * max(seconds(4000), 0.003)


@given(st.text("甲乙丙"), st.sets(st.text("甲乙丙", min_size=2, max_size=4)))
def test_longest_match_takes_the_longest_word_first(run, lexicon):
    rest = run
    for word in longest_match_segmenter(lexicon)(run):
        assert word == max((each for each in {*lexicon, rest[0]} if rest.startswith(each)), key=len)
        rest = rest.removeprefix(word)
    assert rest == ""


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("en", 'It turns.| See Fig. 2 and J. Smith, e.g. In use!| "Why?"| It is (see A. Or B) done.'),
        ("de", "1. Vorrichtung bzw. Anlage, z. B. Pumpen.| Sie läuft am 3. Mai."),
        ("ja", "「はい。そうです。」と言った。|次の文（例。）です。"),
    ],
)
def test_sentences_end_where_marked(language, text):
    pieces = tokeniser(language)(text.replace("|", ""))
    ends = sentence_ends(pieces, lambda _: False)
    assert "|".join("".join(pieces[start:end]) for start, end in zip([0, *ends], ends, strict=False)) == text


def test_only_a_long_sentence_has_clauses_and_none_within_brackets():
    claim = "a b ; c ( d ; e ) :".split()
    assert clause_ends(claim) == []
    assert clause_ends(claim + ["x"] * 40) == [3, 10]


def test_an_unknown_word_is_read_as_the_fewest_known_ones():
    uses = {"Arbeit": 5, "Leistung": 3, "Scheibe": 1, "schleifen": 2, "zentrale": 4, "Leis": 9, "Tung": 9}

    def read(word):
        return [part.word for part in known_parts(word, "de", lambda form: uses.get(form, 0))]

    assert read("Arbeitsleistungen") == ["Arbeit", "Leistung"]
    assert read("Schleifscheibe") == ["schleifen", "Scheibe"]
    assert read("zentralen") == ["zentrale"]
    assert read("Arbeitsxyzw") == read("ARBEITSLEISTUNG") == []


def nested(children):
    inside = st.lists(children, max_size=3).map("".join)
    return st.tuples(st.sampled_from("abc"), inside).map(lambda each: "<{0}>{1}</{0}>".format(*each))


def parents(text):
    root = ElementTree.fromstring(f"<root>{text}</root>")
    return sorted((parent.tag, child.tag) for parent in root.iter() for child in parent)


@given(
    st.lists(st.recursive(st.sampled_from(["w", " ", "uv "]), nested), max_size=5).map("".join), st.randoms()
)
def test_tags_stay_well_nested_wherever_their_words_go(text, chance):
    marked = without_markup(text)
    source, translation = tokens(marked.text, "en"), "one two three"
    reaches = [chance.choice([(0, 3), (4, 7), (8, 13), (0, 13)]) for _ in source]
    result = Placing(source).with_markup(marked.elements, translation, reaches)
    assert parents(result) == parents(text)
    assert sorted(tags_in(result)) == sorted(tags_in(text))
    assert re.sub("<.*?>", "", result).split() == translation.split()
