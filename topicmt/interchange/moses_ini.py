"""What a moses.ini says about its model. How Moses was told to search it is ignored."""

import logging
import re
from pathlib import Path
from typing import NamedTuple

from topicmt.corpus.lines import read_lines
from topicmt.errors import InputError
from topicmt.features.options import BACKWARD, COMMON_FEATURES
from topicmt.rules.table import ORIENTATIONS

log = logging.getLogger(__name__)
UNKNOWN_WORD_SCORE = -100
ORIENTATION_FEATURES = COMMON_FEATURES[BACKWARD : BACKWARD + 2 * ORIENTATIONS]
_MAX_DISTORTION, _MAX_OPTIONS = 40, 1000

# Our feature for each of Moses's that has one weight, and what a weight is multiplied by.
SIMPLE_FEATURES = {
    "UnknownWordPenalty": ("copied", UNKNOWN_WORD_SCORE),
    "WordPenalty": ("words", -1),
    "PhrasePenalty": ("phrases", 1),
    "Distortion": ("distortion", 1),
    "KENLM": ("lm", 1),
}
_OTHER_NAMES = {"SRILM": "KENLM", "IRSTLM": "KENLM"}
_TABLE, _REORDERING = "PhraseDictionaryMemory", "LexicalReordering"
_KNOWN_ARGUMENTS = {
    *("name", "path", "num-features", "order", "lazyken", "load", "table-limit", "type", "property-index"),
    *("tuneable", "tuneable-components", "cache-size", "verbosity"),
}
_HARMLESS_VALUES = {"factor": "0", "input-factor": "0", "output-factor": "0", "oov-feature": "0"}
# Sections that change the model's scores or its input, with the values that change nothing.
_NEUTRAL_SECTIONS = {
    "input-factors": (["0"],),
    "output-factors": (["0"],),
    "mapping": (["0 T 0"], ["T 0"]),
    "inputtype": (["0"],),
    "drop-unknown": (["0"], ["false"]),
    "weight-file": (),
    "alternate-weight-setting": (),
}
_REORDERING_TYPE = re.compile(
    r"(?:(wbe|phrase|hier)-)?(msd|monotonicity)(?:-(bidirectional|backward|forward|unidirectional))?-(fe|f)(?:-allff)?"
)


class Reordering(NamedTuple):
    path: Path | None  # None: the scores are a property of each line of the phrase table
    hierarchical: bool
    has_target: bool
    columns: list[int]  # for each of our six features, which of the table's scores it takes, or -1


class MosesSystem(NamedTuple):
    table: Path
    reordering: Reordering | None
    lm: Path
    weights: dict[str, float]  # by our names
    table_limit: int
    distortion_limit: int


class _Feature(NamedTuple):
    name: str
    arguments: dict[str, str]


def _sections(path: Path) -> dict[str, list[str]]:
    sections: dict[str, list[str]] = {}
    lines: list[str] = []
    for line in read_lines(path):
        line = " ".join(line.partition("#")[0].split())
        if line.startswith("[") and line.endswith("]"):
            lines = sections.setdefault(line[1:-1], [])
        elif line:
            lines.append(line)
    if "feature" not in sections:
        raise InputError(
            f"{path} has no [feature] section. Update it with Moses's convert-moses-ini-to-v2.perl."
        )
    for name, neutral in _NEUTRAL_SECTIONS.items():
        if name in sections and sections[name] not in neutral:
            raise InputError(f"{path}: [{name}] {' '.join(sections[name])} cannot be honoured.")
    return sections


def _features(lines: list[str], path: Path) -> dict[str, _Feature]:
    features: dict[str, _Feature] = {}
    for line in lines:
        given, *pairs = line.split()
        arguments = {key: value for key, _, value in (pair.partition("=") for pair in pairs)}
        kind, name = _OTHER_NAMES.get(given, given), arguments.get("name", f"{given}0")
        if kind not in (*SIMPLE_FEATURES, _TABLE, _REORDERING):
            remedy = (
                f"Only {_TABLE}, with a text table, can be imported"
                if re.search("Dictionary|PT", kind)
                else "Remove it and tune again"
            )
            raise InputError(f"{path}: the feature {given} ({name}) cannot be honoured. {remedy}.")
        if kind in features:
            raise InputError(
                f"{path}: a second {given} ({name}) cannot be honoured. Keep one and tune again."
            )
        for key, value in arguments.items():
            if key not in _KNOWN_ARGUMENTS and _HARMLESS_VALUES.get(key) != value:
                raise InputError(f"{path}: {key}={value} of the feature {name} cannot be honoured.")
        features[kind] = _Feature(name, arguments)
    for kind in (_TABLE, "KENLM"):
        if kind not in features:
            raise InputError(f"{path} has no {kind} feature, which a phrase-based model needs.")
    return features


def _file(feature: _Feature, ini: Path) -> Path:
    """As Moses finds it, or else beside the moses.ini, for a system that has been moved."""
    given = Path(feature.arguments.get("path", "no path"))
    for path in (ini.parent / given, given, ini.parent / given.name):
        for candidate in (path, path.with_name(path.name + ".gz")):
            if candidate.is_file():
                return candidate
    raise InputError(f"{ini}: the file of {feature.name}, {given}, does not exist.")


def _reordering(feature: _Feature, ini: Path) -> Reordering:
    named = feature.arguments.get("type", "")
    if not (match := _REORDERING_TYPE.fullmatch(named)):
        raise InputError(
            f"{ini}: type={named} of {feature.name} cannot be honoured. Only msd and monotonicity can."
        )
    model, classes, direction, conditions = match.groups()
    one_way, absent = [0, 1, 2] if classes == "msd" else [0, 1, 1], [-1] * ORIENTATIONS
    both = one_way + [column + max(one_way) + 1 for column in one_way]
    columns = {"bidirectional": both, "forward": absent + one_way}.get(direction, one_way + absent)
    path = None if "property-index" in feature.arguments else _file(feature, ini)
    return Reordering(path, model == "hier", conditions == "fe", columns)


def _read(ini: Path) -> MosesSystem:
    sections = _sections(ini)
    features = _features(sections["feature"], ini)
    given = {
        name.strip(): list(map(float, values.split()))
        for name, _, values in (line.partition("=") for line in sections.get("weight", []))
    }
    if "UnknownWordPenalty" in features:
        given.setdefault(features["UnknownWordPenalty"].name, [1.0])

    def weights_of(kind: str, count: int) -> list[float]:
        name = features[kind].name
        values = given.pop(name, [])
        if len(values) != count:
            raise InputError(f"{ini}: the feature {name} needs {count} weight(s) and has {len(values)}.")
        return values

    weights = dict.fromkeys(COMMON_FEATURES, 0.0)
    for kind, (name, factor) in SIMPLE_FEATURES.items():
        weights[name] = factor * weights_of(kind, 1)[0] if kind in features else 0.0
    reordering = _reordering(features[_REORDERING], ini) if _REORDERING in features else None
    if reordering:
        values = [*weights_of(_REORDERING, max(reordering.columns) + 1), 0.0]
        weights |= {
            name: values[column]
            for name, column in zip(ORIENTATION_FEATURES, reordering.columns, strict=True)
        }
    table = features[_TABLE]
    scores = int(table.arguments.get("num-features", len(given.get(table.name, []))))
    weights |= {f"table_{at}": value for at, value in enumerate(weights_of(_TABLE, scores))}
    if given:
        raise InputError(f"{ini}: there is a weight for {next(iter(given))}, but no such feature.")

    distortion = int((sections.get("distortion-limit") or ["-1"])[0])
    if not 0 <= distortion <= _MAX_DISTORTION:
        log.warning(f"The distortion limit is now {_MAX_DISTORTION}, the most that the decoder takes.")
        distortion = _MAX_DISTORTION
    limit = min(int(table.arguments.get("table-limit", 20)) or _MAX_OPTIONS, _MAX_OPTIONS)
    return MosesSystem(
        _file(table, ini), reordering, _file(features["KENLM"], ini), weights, limit, distortion
    )


def read_moses_ini(ini: Path) -> MosesSystem:
    try:
        return _read(ini)
    except InputError:
        raise
    except ValueError as error:
        raise InputError(f"{ini}: a weight or a limit is not a number ({error}).") from error
