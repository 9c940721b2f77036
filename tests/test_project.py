import runpy
import shutil
from pathlib import Path

import pytest

from topicmt import InputError
from topicmt.config_files import load_config, parse_assignments
from topicmt.errors import SetupError
from topicmt.pipeline.spark import find_java

ROOT = Path(__file__).parent.parent


def test_the_schemas_and_the_reference_are_in_step_with_the_code():
    for name, content in runpy.run_path(str(ROOT / "schemas/generate.py"))["generated_files"]().items():
        assert (ROOT / name).read_text("utf-8") == content, "run: make schemas"
    assert load_config(ROOT / "conf/default.toml") == load_config()


def test_set_overrides_the_file(tmp_path):
    (tmp_path / "my.toml").write_text("\ufeff[lm]\r\norder = 3\r\nprune = [0, 1]\r\n", "utf-8")
    config = load_config(tmp_path / "my.toml", parse_assignments(["lm.order = 4"]))
    assert (config.lm.order, config.lm.prune) == (4, [0, 1])


@pytest.mark.parametrize("assignment", ["lm.order=9", "lm.order=five", "lm.prune=[0,2,1]", "lm.prune=[1]"])
def test_a_bad_value_is_refused_by_name(assignment):
    with pytest.raises(InputError, match=assignment.partition("=")[0]):
        load_config(settings=parse_assignments([assignment]))


def test_missing_java_is_named_with_its_remedy(monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda *_, **__: None)
    with pytest.raises(SetupError, match=r"Java 17.*install"):
        find_java()
