import pytest
from hypothesis import given
from hypothesis import strategies as st

from topicmt.corpus.conllu import fitted, read_parses
from topicmt.errors import InputError


def conllu(path, *rows):
    lines = (
        "\t".join([row[0], row[1], "_", "X", "_", "_", row[2], "_", "_", "_"]) if row else "" for row in rows
    )
    path.write_text("# text = skipped\r\n" + "\r\n".join(lines), encoding="utf-8-sig")
    return path


def test_contractions_keep_their_written_form_and_empty_nodes_are_skipped(tmp_path):
    rows = [("1-2", "du", "_"), ("1", "de", "3"), ("2", "le", "3"), ("2.1", "x", "_"), ("3", "#", "0")]
    first, second = read_parses(conllu(tmp_path / "a", *rows, (), (), ("1", "oui", "0")), None)
    assert (first.forms, first.heads, second.heads) == (["du", "", "#"], [2, 2, -1], [-1])


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([("1", "a", "2"), ("2", "b", "1")], "ends at line 3: its heads make no tree"),
        ([("1", "a", "5")], "no tree"),
        ([("1", "a", "_")], "no HEAD"),
        ([("1", "a", "0"), ("1", "b", "0")], "blank line"),
    ],
)
def test_a_broken_parse_is_refused_with_its_line(tmp_path, rows, message):
    with pytest.raises(InputError, match=message):
        list(read_parses(conllu(tmp_path / "a", *rows), None))


def test_a_parse_fits_tokens_that_are_split_and_joined():
    # "can not go" against "cannot g o".
    assert fitted([3, 3, 2], [2, 0, -1], [6, 1, 1]) == ([2, 2, -1], [0, 2, 2])


@given(st.sets(st.integers(1, 11)), st.sets(st.integers(1, 11)), st.randoms(use_true_random=False))
def test_any_fit_is_a_forest(cuts, own_cuts, chance):
    lengths, own = (
        [b - a for a, b in zip([0, *sorted(each)], [*sorted(each), 12], strict=True)]
        for each in (cuts, own_cuts)
    )
    order, heads = chance.sample(range(len(lengths)), len(lengths)), [-1] * len(lengths)
    for rank, word in enumerate(order[1:], 1):
        heads[word] = chance.choice(order[:rank])
    own_heads = fitted(lengths, heads, own)[0]
    for head in own_heads:
        for _ in own:
            head = head if head < 0 else own_heads[head]
        assert head == -1
