import kenlm
import pytest

import topicmt
from tests import toy
from topicmt.native.jit import cache_folder


def pair_files(folder, name, rows):
    for language in ("ru", "en"):
        (folder / f"{name}.{language}").write_text("".join(row[language] + "\n" for row in rows), "utf-8")
    return folder / f"{name}.ru", folder / f"{name}.en"


def lines(path):
    return path.read_text().split("\n")[:-1]


def test_align_writes_a_line_for_each_line_and_a_saved_aligner_repeats_it(spark, tmp_path):
    unusable = [{"ru": "", "en": ""}, {"ru": "вал", "en": ""}, {"ru": "вал " * 1001, "en": "shaft " * 1001}]
    rows = [unusable[0], *toy.pairs(20), *unusable, *toy.pairs(20, seed=1), unusable[1]]
    files = pair_files(tmp_path, "train", rows)
    links = topicmt.align_files(
        *files, out=tmp_path / "links", save=tmp_path / "aligner", settings={"corpus.shard_pairs": 300}
    )
    assert [line == "" for line in lines(links)] == [row in unusable for row in rows]
    assert lines(topicmt.align_files(*files, out=tmp_path / "again", model=tmp_path / "aligner")) == lines(
        links
    )

    source = "Повар X9 хлеб стар режет."
    new = [
        {"ru": source, "en": target}
        for target in ("The cook X9 cuts the old bread.", "The hot pump moves the rotor.")
    ]
    files = pair_files(tmp_path, "new", new)
    topicmt.align_files(*files, out=links, model=tmp_path / "aligner", confidence=tmp_path / "scores")
    assert set(lines(links)[0].split()) >= {"0-1", "1-2", "2-6", "3-5", "4-3", "5-7"}
    right, wrong = map(float, lines(tmp_path / "scores"))
    assert 0 <= wrong < 0.45 < right <= 1


def test_align_refuses_to_overwrite_its_input(tmp_path):
    files = pair_files(tmp_path, "train", toy.pairs(1))
    with pytest.raises(topicmt.InputError, match="also an input"):
        topicmt.align_files(*files, out=files[0])


@pytest.mark.parametrize("order", [2, 6])
def test_lm_gives_kenlm_a_model_of_the_text(spark, tmp_path, order):
    texts = [pair_files(tmp_path, str(seed), toy.pairs(5, seed=seed))[1] for seed in range(2)]
    model = kenlm.Model(str(topicmt.build_lm(texts, out=tmp_path / "lm.arpa", order=order)))
    assert model.order == order
    assert model.perplexity("The cook cuts the bread .") < 10 < model.perplexity(". bread the cuts cook The")


def test_small_inputs_need_no_java(command, tmp_path):
    files = pair_files(tmp_path, "train", [*toy.pairs(2), {"ru": "<s>", "en": "<s> </s> <unk>"}])
    bare = {"PATH": "", "TOPICMT_CACHE": str(cache_folder())}
    assert command("align", *files, "-o", tmp_path / "links", "--tokenized", env=bare).returncode == 0
    assert len(lines(tmp_path / "links")) == 21
    result = command("lm", files[1], "-o", tmp_path / "lm.arpa", "--prune", "0,1", "--order", 6, env=bare)
    assert "fallback discounts" in result.stderr
    assert "&lt;s&gt;" in kenlm.Model(str(tmp_path / "lm.arpa"))


def test_tokenize_keeps_the_lines(command):
    assert (
        command("tokenize", "--lang", "ja-JP", text="京都にある。\n\na\rb.\n").stdout
        == "京都 に ある 。\n\na b .\n"
    )
