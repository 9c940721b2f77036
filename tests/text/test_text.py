import pytest
from hypothesis import given
from hypothesis import strategies as st

from topicmt.text.detokenising import Token, detokenise, with_usual_spacing
from topicmt.text.normalising import normalise
from topicmt.text.tokenising import token_of, tokeniser


def tokens(text, language):
    return [token_of(piece) for piece in tokeniser(language)(text)]


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("en", "The blade's tip (12a), 0.5-1.2 wt%.", "The blade 's tip ( 12a ) , 0.5 - 1.2 wt % ."),
        ("en", "JP2005-518157, IS-1000 and H2SO4", "JP2005-518157 , IS-1000 and H2SO4"),
        (
            "en",
            "See https://a.example/x?y=1, or me@a.example.",
            "See https://a.example/x?y=1 , or me@a.example .",
        ),
        ("en", "%(name)s has {0} <b>of</b> %d", "%(name)s has {0} <b> of </b> %d"),
        ("en", "a|||b <s> &amp; 10⁵ Kinkaku-ji", "a ||| b <s> &amp; 10⁵ Kinkaku - ji"),
        (
            "de",
            "von -5 bis .5 die-firma@ein-teil.de https://a.de/Größe/und",
            "von -5 bis .5 die-firma@ein-teil.de https://a.de/Größe/und",
        ),
        ("fr", "L’homme qu'il a vu", "L’ homme qu' il a vu"),
        ("hi", "हिन्दी भाषा।", "हिन्दी भाषा ।"),
        ("ko", "안녕하세요, 세계!", "안녕하세요 , 세계 !"),
        ("ja", "金閣寺はＨ２ＳＯ４を０．５％含む。", "金閣 寺 は H2SO4 を 0.5 % 含む 。"),
        ("zh", "使用 os.path.join() 连接路径。", "使用 os.path.join ( ) 连接 路径 。"),
    ],
)
def test_tokens(language, text, expected):
    assert tokens(text, language) == expected.split()


@pytest.mark.parametrize("language", ["en", "fr", "ja", "zh"])
@given(text=st.text() | st.text("aB1 .-'\"%{}<>/漢字のカ。（\u0301\u200d\r\u2028"))
def test_pieces_join_to_the_normalised_text(language, text):
    pieces = tokeniser(language)(text)
    assert "".join(pieces) == normalise(text)
    assert all(len(token_of(piece).split()) == 1 for piece in pieces)


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("en", 'He said: "the blade\'s tip (12a) is well-made", and left.'),
        ("en", "“Curly” quotes cost $5, or 10% of -5 and .5!"),
        ("fr", "L’homme dit : bonjour !"),
        ("ja", "「金閣寺」は、京都（北区）にある。"),
    ],
)
def test_spacing_survives_when_each_token_is_a_phrase_of_its_own(language, text):
    pieces = tokeniser(language)(text)
    spaced = [True, *(piece[0] == " " for piece in pieces[1:]), True]
    apart = [Token(token_of(piece), spaced[at], spaced[at + 1], False) for at, piece in enumerate(pieces)]
    assert detokenise(apart, language) == text


def test_tokens_of_unknown_spacing_are_spaced_by_their_kind():
    apart = 'He said , " it \'s ( well - made ) " .'.split()
    assert detokenise([with_usual_spacing(token) for token in apart], "en") == 'He said, "it\'s (well-made)".'


def test_a_closing_quote_is_not_glued_to_the_next_word():
    apart = [Token(text, text != "'", text != "'", False) for text in ("a", "'", "size", "'", "key")]
    assert detokenise(apart, "en") == "a 'size' key"
