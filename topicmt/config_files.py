"""Settings from recipes, TOML files and `--set`."""

import difflib
import tomllib
from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from topicmt.config import Config, RetrainSettings, Section
from topicmt.errors import InputError

_RECIPE_FOLDERS = Path(__file__).with_name("recipes"), Path(__file__).parent.with_name("conf")


def _flatten(values: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in values.items():
        flat |= _flatten(value, f"{prefix}{name}.") if isinstance(value, dict) else {prefix + name: value}
    return flat


def _read_toml(path: Path) -> dict[str, Any]:
    """A file, or else the recipe of that name: in the package once installed, and in conf/ in a checkout."""
    recipes = (
        folder / f"{path.name.removesuffix('.toml')}.toml"
        for folder in _RECIPE_FOLDERS
        if path.parent == Path()
    )
    path = next(filter(Path.is_file, (path, *recipes)), path)
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read the config {path} as UTF-8 TOML: {error}") from error


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """`--set` arguments. A value is TOML, or else a bare string."""
    values = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals:
            raise InputError(f"--set takes KEY=VALUE, such as lm.order=4, not {assignment!r}.")
        try:
            values[key.strip()] = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            values[key.strip()] = text
    return values


def chosen_settings(file: str | PathLike[str] | None, settings: dict[str, Any] | None) -> dict[str, Any]:
    """Only what a file and `settings` name, by dotted key."""
    return _flatten(_read_toml(Path(file)) if file else {}) | _flatten(settings or {})


Settings = TypeVar("Settings", bound=Section)


def _validated(kind: type[Settings], values: dict[str, Any], table: tuple[str, ...] = ()) -> Settings:
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(map(str, (*table, *first["loc"])[:2]))
        if first["type"] == "missing":
            raise InputError(f"The setting {key} is missing.") from None
        raise InputError(f"The setting {key} cannot be {first['input']!r}. {first['msg']}.") from None


def _by_table(values: dict[str, Any]) -> dict[str, dict[str, Any]]:
    known = [*_flatten(Config().model_dump()), *(f"retrain.{name}" for name in RetrainSettings.model_fields)]
    tables: dict[str, dict[str, Any]] = {}
    for key, value in values.items():
        if key not in known:
            nearest = difflib.get_close_matches(key, known, n=1, cutoff=0)[0]
            raise InputError(f"There is no setting {key}. The nearest is {nearest}.")
        table, name = key.split(".")
        tables.setdefault(table, {})[name] = value
    return tables


def load_config(file: str | PathLike[str] | None = None, settings: dict[str, Any] | None = None) -> Config:
    """The defaults, then a file, then `settings`, whose keys may be dotted. A [retrain] table is skipped."""
    tables = _by_table(chosen_settings(file, settings))
    return _validated(Config, {name: table for name, table in tables.items() if name != "retrain"})


def load_retraining(file: str | PathLike[str]) -> tuple[RetrainSettings, Config]:
    table = _by_table(chosen_settings(file, None)).get("retrain", {})
    job, folder = _validated(RetrainSettings, table, ("retrain",)), Path(file).absolute().parent

    def anchored(path: str) -> str:
        return path if ":/" in path else str(folder / Path(path).expanduser())

    paths = {
        name: anchored(table[name]) for name in ("store", "dev", "test", "documents", "work") if name in table
    }
    lists = {
        name: list(map(anchored, [each] if isinstance(each, str) else each))
        for name, each in (("corpus", job.corpus), ("mono", job.mono))
    }
    config = load_config(file)
    files = {"rescoring.kenlm": config.rescoring.kenlm, "syntax.parses": config.syntax.parses}
    return job.model_copy(update=paths | lists), load_config(
        file, {key: path and anchored(path) for key, path in files.items()}
    )
