"""The manual's examples run, and what it links to or names exists.

A page's `sh` and `python` blocks run in order, in a folder of its own that has the files of `files`.
The README's first `train` really trains. What else trains, or needs a cluster or S3, is only checked.
"""

import inspect
import os
import re
import runpy
import shlex
import shutil
import sys
from functools import partial
from itertools import pairwise, takewhile
from pathlib import Path
from unittest.mock import Mock, patch

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from typer.main import get_command

import topicmt
from tests import toy
from topicmt.cli.app import app
from topicmt.config import Config
from topicmt.config_files import load_config, load_retraining, parse_assignments
from topicmt.store.versions import PASSED, Store

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
PROGRAM = get_command(app)
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
PLACEHOLDER = re.compile(r"\[-|\.\.\.|(?<!\S)[A-Z]{3,}(?!\S)")  # [--option], ... or MODEL
OWN_PATH = re.compile(r"(?:benchmarks|conf|docs|examples|jobs|schemas|tests|topicmt)/[\w./-]*")
TRAINING = (
    "train",
    "retrain",
    "translate_corpus",
    "experiment_topics",
    "experiment_ladder",
    "experiment_coverage",
)
TBX = """<martif><text><body><termEntry><langSet xml:lang="ru"><tig><term>вал</term></tig></langSet>
<langSet xml:lang="en"><tig><term>spindle</term></tig></langSet></termEntry></body></text></martif>"""
XLIFF = """<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2">
<file original="claims" source-language="ru" target-language="en" datatype="plaintext"><body>
<trans-unit id="1"><source>Ротор вал держит.</source></trans-unit></body></file></xliff>"""


def examples(page):
    return [block for block in FENCED.findall(page.read_text("utf-8")) if block[0] in ("sh", "python")]


def prose(page):
    return FENCED.sub("", page.read_text("utf-8"))


def each_of(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@pytest.fixture(scope="module")
def files(trained, tmp_path_factory):
    """What the examples may read. Whatever language they name, the text is the toy's."""
    folder = tmp_path_factory.mktemp("manual")
    for name, rows in (("train", toy.pairs(8)), ("dev", toy.pairs(4, 3, 1)), ("test", toy.pairs(2, 3, 2))):
        table = pa.Table.from_pylist(rows).rename_columns(["source", "target", "doc_id", "domain"])
        pq.write_table(table, folder / f"{name}.parquet")
        for suffix, side in (("ja", "ru"), ("ru", "ru"), ("en", "en")):
            toy.write_lines(folder / f"{name}.{suffix}", [row[side] for row in rows])
    for name in ("claims.txt", "test.tok.ja"):
        shutil.copy(folder / "test.ru", folder / name)
    (folder / "claims.xlf").write_text(XLIFF, "utf-8")
    (folder / "terms.tbx").write_text(TBX, "utf-8")
    shutil.copy(ROOT / "conf/retrain.toml", folder)
    shutil.copytree(trained.model, folder / "model")
    topicmt.export_model(trained.model, format="moses", out=folder / "moses")
    store = Store(folder / "store")
    with store.locked():
        for _ in range(2):
            with store.drafting() as draft:
                shutil.copytree(trained.model, draft, dirs_exist_ok=True)
            store.add({"created": "2000-01-01T00:00:00+00:00", "gate": PASSED}, keep=2)
    return folder


def checked_only(name, real, model, *arguments, **options):
    """Stands in for a function of TRAINING: its arguments must fit, and its settings be valid."""
    given = inspect.signature(real).bind(*arguments, **options).arguments | options
    if name == "retrain":
        load_retraining(given["config"])
        return {"outcome": "published"}
    load_config(given.get("config"), given.get("settings"))
    if name == "train" and not Path(given["out"]).exists():
        shutil.copytree(model, given["out"])  # for the examples after it
    return {}


def commands(block):
    """Each command's words, and what an `echo` pipes into it."""
    for line in re.sub(r"(?m)(^| )#.*", "", block).replace("\\\n", " ").splitlines():
        piped = re.fullmatch(r"echo (.*?) \| (.*)", line)
        text = " ".join(shlex.split(piped[1])) + "\n" if piped else ""
        for command in re.split(r" (?:&&|\|) ", piped[2] if piped else line):
            if words := shlex.split(command):
                yield words, text


def submitted(words):
    """The arguments that a spark-submit line's script hands to the command line."""
    script, *arguments = words[next(at for at, word in enumerate(words) if word.startswith("jobs/")) :]
    with patch("topicmt.cli.main") as main, patch("sys.argv", [script, *arguments]):
        runpy.run_path(str(ROOT / script))
    return main.call_args.args[0]


def parse(arguments):
    name, *rest = arguments
    given = PROGRAM.commands[name].make_context(name, rest).params
    load_config(given.get("config"), parse_assignments(given.get("assignments") or []))


def run(arguments, text):
    redirected = {sign: arguments[arguments.index(sign) + 1] for sign in "<>" if sign in arguments}
    Path("piped").write_text(text, "utf-8")
    with (
        Path(redirected.get("<", "piped")).open(encoding="utf-8") as reading,
        Path(redirected.get(">", os.devnull)).open("w", encoding="utf-8") as writing,
        patch.multiple(sys, stdin=reading, stdout=writing),
    ):
        assert not PROGRAM(
            list(takewhile(lambda word: word not in redirected, arguments)), standalone_mode=False
        )


def run_command(words, text):
    line = " ".join(words)
    assert not [
        path for path in re.findall(rf"(?<![\w/]){OWN_PATH.pattern}", line) if not (ROOT / path).exists()
    ]
    if words[0] == "spark-submit":
        parse(submitted(words))
    elif words[0] != "topicmt":
        return
    elif PLACEHOLDER.search(line):
        known = {name for parameter in PROGRAM.commands[words[1]].params for name in parameter.opts}
        assert set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", line)) <= known
    elif "s3://" in line:
        parse(words[1:])
    else:
        run(["лезво" if before == "--word" else word for before, word in pairwise(words)], text)


@each_of([page for page in PAGES if examples(page)])
def test_the_examples_run(page, files, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "page"))
    real = {name: getattr(topicmt, name) for name in TRAINING}
    for name in TRAINING:
        monkeypatch.setattr(topicmt, name, partial(checked_only, name, real[name], files / "model"))

    def train_once(*arguments, **options):
        monkeypatch.setattr(topicmt, "train", partial(checked_only, "train", real["train"], files / "model"))
        return real["train"](*arguments, **options)

    if page.name == "README.md":
        monkeypatch.setattr(topicmt, "train", train_once)
    else:  # small files are aligned and counted without Spark
        absent = Mock(_active_spark_context=None, side_effect=AssertionError("an example started Spark"))
        monkeypatch.setattr("topicmt.pipeline.spark.SparkContext", absent)
    names = {"spark": Mock()}
    for language, block in examples(page):
        print(block)  # shown on failure
        if language == "python":
            exec(block, names)
        else:
            for words, text in commands(block):
                run_command(words, text)
    assert topicmt.train is not train_once, "the README trains no model"


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_of(PAGES)
def test_links_resolve(page):
    for link in re.findall(r"\]\((?!\w+://)([^)]+)\)", prose(page)):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


@each_of(PAGES)
def test_the_paths_and_settings_named_exist(page):
    tables = Config().model_dump()
    packages = {path.parent.name for path in ROOT.glob("topicmt/*/__init__.py")}
    for code in re.findall(r"`([^`]+)`", prose(page)):
        if OWN_PATH.fullmatch(code):
            assert (ROOT / code).exists(), code
        elif (module := re.fullmatch(r"(\w+)/([\w/]+\.py)?", code)) and (module[2] or module[1] in packages):
            assert (ROOT / "topicmt" / code).exists(), code
        elif (key := re.fullmatch(r"(\w+)\.(?!arpa|json|parquet|py|toml)(\w+)( = .*)?", code)) and key[
            1
        ] in tables:
            assert key[2] in tables[key[1]], code
            if key[3]:
                load_config(settings=parse_assignments([code]))
