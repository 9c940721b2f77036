import json
import os
import subprocess
import sys

import pytest

LINE, TRANSLATION = "Повар хлеб режет.", "The cook cuts the bread."


def test_translate_gives_a_line_for_each_line_whatever_the_locale(command, trained):
    result = command(
        "translate", trained.model, text=f"{LINE}\r\n\nЩЩ\u2028ЩЩ", env=os.environ | {"LC_ALL": "C"}
    )
    assert (result.stdout, result.stderr) == (f"{TRANSLATION}\n\nЩЩ ЩЩ\n", "")


def test_translate_answers_before_its_input_ends_and_stops_quietly_when_unheard(trained):
    line = [sys.executable, "-m", "topicmt", "translate", trained.model, "--threads", "2"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(line, encoding="utf-8", **pipes) as process:
        print(LINE, file=process.stdin, flush=True)
        assert process.stdout.readline() == TRANSLATION + "\n"
        process.stdout.close()
        print(LINE, file=process.stdin, flush=True)
        assert process.stderr.read() == ""


def test_translating_imports_nothing_heavy(command, trained):
    result = command("translate", trained.model, text=LINE, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "numba" in imported
    assert not imported & {"pyspark", "pandas", "pyarrow", "sklearn", "scipy.linalg"}


def test_json_has_the_score_and_the_alternatives(command, trained):
    result = json.loads(command("translate", trained.model, "--json", "--nbest", 3, text=LINE).stdout)
    assert (result["translation"], len(result["nbest"]), result["nbest"][0]["score"]) == (
        TRANSLATION,
        3,
        result["score"],
    )


def test_evaluate_prints_sacrebleus_scores(command, trained, tmp_path):
    (tmp_path / "test.tsv").write_text(f"{LINE}\t{TRANSLATION}\n", "utf-8")
    scores = json.loads(
        command("evaluate", trained.model, tmp_path / "test.tsv", "--json", "-o", tmp_path / "out").stdout
    )
    assert (scores["bleu"], scores["chrf"]) == pytest.approx((100, 100))
    assert "case:mixed|eff:no|tok:13a" in scores["signature"]
    assert (tmp_path / "out").read_text() == TRANSLATION + "\n"


def test_evaluate_keeps_the_references_and_a_line_for_each_row(command, trained, tmp_path):
    (tmp_path / "test.ru").write_text(f"{LINE}\n\n{LINE}\n", "utf-8")
    (tmp_path / "test.en").write_text("One.\nTwo.\nThree.\n")
    assert command("evaluate", trained.model, tmp_path / "test", "-o", tmp_path / "test.en").returncode == 2
    assert (
        "1 of the 3 rows"
        in command("evaluate", trained.model, tmp_path / "test", "-o", tmp_path / "out").stderr
    )
    assert (tmp_path / "out").read_text() == f"{TRANSLATION}\n\n{TRANSLATION}\n"


def test_a_failed_translation_leaves_the_output_file_alone(command, trained, tmp_path):
    (tmp_path / "out").write_text("earlier")
    result = command("translate", trained.model, "-o", tmp_path / "out", text=f"{LINE}\n{'.' * 10_000_000}\n")
    assert (result.returncode, (tmp_path / "out").read_text()) == (2, "earlier")
    assert "line 2: longer than the limit of 100,000" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["translate", "nowhere"], "not a topicmt model"),
        (["train", "nowhere", "--source", "ja", "--target", "en", "--out", "m"], "No corpus at nowhere"),
        (
            ["train", "x", "--source", "ja", "--target", "en", "--out", "m", "--set", "lm.ordr=3"],
            "nearest is lm.order",
        ),
    ],
)
def test_a_wrong_call_gets_one_line_and_status_2(command, tmp_path, arguments, message):
    result = command(*arguments, cwd=tmp_path)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert message in result.stderr
    assert list(tmp_path.iterdir()) == []
