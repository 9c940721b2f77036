import pytest

from tests import toy
from topicmt import InputError, Translator


def test_raw_text_comes_out_reordered_cased_and_spaced(translator):
    assert (
        translator.translate("Насос стар (12) вал горяч двигает.") == "The old pump (12) moves the hot shaft."
    )


@pytest.mark.parametrize(
    "word", ["COVID", "iPod", "😀", "H2SO4", "|||", "<s>", "</s>", "<unk>", "&amp;", "%(name)s", "1024"]
)
def test_an_unknown_word_is_kept_as_it_is(translator, word):
    assert translator.translate(f"Повар {word} режет.").count(word) == 1
    assert translator.translate(word) == word


def test_full_width_forms_come_out_as_ascii(translator):
    assert "AB123" in translator.translate("Повар ＡＢ１２３ режет.")


def test_line_breaks_and_empty_texts_are_kept(translator):
    one = translator.translate("Повар хлеб режет.")
    assert translator.translate(["", "Повар хлеб режет.\r\n\nПовар хлеб режет.\n", " "]) == [
        "",
        f"{one}\r\n\n{one}\n",
        "",
    ]


def test_tokenized_text_is_neither_cased_nor_joined(translator):
    assert translator.translate("повар хлеб режет .", tokenized=True).split()[1:] == [
        "cook",
        "cuts",
        "the",
        "bread",
        ".",
    ]


def test_threads_do_not_change_the_result(trained):
    lines = [row["ru"] for row in toy.pairs(30, seed=5)]
    one, four = (Translator.load(trained.model, threads=threads).translate(lines) for threads in (1, 4))
    assert one == four


def test_nbest_is_distinct_and_in_order(translator):
    best = translator.nbest("Лезво хлеб режет.", 8)
    assert len({each.translation for each in best}) == len(best) > 3
    assert [each.score for each in best] == sorted((each.score for each in best), reverse=True)
    assert best[0].translation == translator.translate("Лезво хлеб режет.")


def test_a_long_claim_is_translated_whole(translator):
    translation = translator.translate(" ".join(f"вал стар (A{number}) пар греет," for number in range(120)))
    assert all(f"A{number}" in translation for number in range(120))


@pytest.mark.parametrize(
    ("line", "limit"),
    [("а" * 200_000, "100,000 characters"), ("а " * 20_000, "10,000 tokens")],
    ids=["characters", "tokens"],
)
def test_a_line_past_the_limit_is_refused_by_number(translator, line, limit):
    with pytest.raises(InputError, match=f"Line 2 .*{limit}"):
        translator.translate(["вал", line])
