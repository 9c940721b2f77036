"""Tables 1 and 2 of Huang et al. (2013) for any corpus: each method added in turn."""

from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from typing import Any, NamedTuple

from topicmt.config import chosen_settings
from topicmt.corpus.files import Locations
from topicmt.experiments.systems import Systems, checked_parts, experimenting
from topicmt.experiments.tables import Scorer, Table, write_tables
from topicmt.text.languages import UNSPACED, checked_language

PARTS = ("table1", "table2", "switches", "grammars")
_MONO = "mono"  # among a system's settings: whether it has the monolingual text
_ALL_SPARSE = 50_000


class _Rung(NamedTuple):
    name: str
    settings: dict[str, Any]
    is_kept: bool = True  # or else only shown: the next rung stands on the one before
    is_shown: bool = True


_WITHOUT_MODELS = {
    _MONO: False,
    "bias.unit": "none",
    **dict.fromkeys(("context.lexical", "context.bigram", "context.distortion", "features.traits"), False),
    **dict.fromkeys(("networks.order", "networks.joint"), False),
    "features.sparse": 0,
    "rnn.enabled": False,
}
_TOP_100 = {"features.sparse": _ALL_SPARSE, "features.sparse_top": 100}
_PLAIN_TEXT = {
    "text.consistent": False,
    "text.sharing": False,
    "text.casing": "first-word",
    "text.segmenter": "library",
}
_LARGE_LM = _Rung("+ large LM", {_MONO: True})
_SEGMENTED_ONLY = ("+ consistent tokenisation", "+ optimised word segmenter")
_TABLE_1 = (
    _Rung("Baseline", _WITHOUT_MODELS | _PLAIN_TEXT),
    _Rung(_SEGMENTED_ONLY[0], {"text.consistent": True}),
    _Rung("+ token sharing", {"text.sharing": True}),
    _Rung("+ casing LM", {"text.casing": "lm"}),
    _Rung(_SEGMENTED_ONLY[1], {"text.segmenter": "optimised"}),
    _Rung("+ top 100 features", _TOP_100),
    _LARGE_LM,
    _Rung("+ LM adaptation", {"bias.unit": "document"}),
)
_TABLE_2 = (
    _Rung("Baseline", _WITHOUT_MODELS),
    _LARGE_LM,
    _Rung("+ miscellaneous features", {"features.traits": True, "context.bigram": True}),
    _Rung("(+ document-level LM adaptation)", {"bias.unit": "document"}, False),
    _Rung("+ sentence-level LM adaptation", {"bias.unit": "passage"}),
    _Rung("+ robust context-dependent translation", {"context.lexical": True, "context.distortion": True}),
    _Rung("+ sparse features", {"features.sparse": _ALL_SPARSE}),
    _Rung("+ order network", {"networks.order": True}),
    _Rung("+ joint network", {"networks.joint": True}),
    _Rung("+ recurrent LM", {"rnn.enabled": True}),
    _Rung("+ translation-based caser", {"text.casing": "translation"}),
)
_SWITCHES = (
    *(rung._replace(is_shown=False) for rung in _TABLE_2[:-2] if rung.is_kept),
    _Rung("Table 2 before the recurrent LM", {}),
    _Rung("Equation 2", {"context.equation": 2}, False),
    _Rung("Only the top 100 sparse features", _TOP_100, False),
    _Rung(
        "Normalised sparse features",
        {"features.sparse": _ALL_SPARSE, "features.sparse_normalised": True},
        False,
    ),
    _Rung("Trigram search, then rescoring", {"lm.search_order": 3}, False),
)
_GRAMMARS = (
    _Rung("Phrases", {"rules.grammar": "phrase"}),
    _Rung("Hierarchical rules", chosen_settings("hiero", None)),
    _Rung("String-to-dependency rules", {"rules.grammar": "dependency"}),
)
_TABLES = {
    "table1": ("Table 1: the methods of NTCIR-9", _TABLE_1),
    "table2": ("Table 2: the methods of NTCIR-10", _TABLE_2),
    "switches": ("Switches, each against the first row", _SWITCHES),
    "grammars": ("Grammars, with the same features", _GRAMMARS),
}


def _applies(rung: _Rung, systems: Systems) -> bool:
    """A method is left out if the user's settings switch it off, or if it lacks what it needs."""
    if rung.name in _SEGMENTED_ONLY and checked_language(systems.reading.source) not in UNSPACED:
        return False
    if rung is _GRAMMARS[-1]:
        return bool(systems.chosen.get("syntax.parses") or systems.chosen.get("syntax.parser")) or (
            checked_language(systems.reading.target) == "en" and find_spec("spacy") is not None
        )
    if rung is _LARGE_LM:
        return bool(systems.inputs.files.mono)
    off = _WITHOUT_MODELS | _PLAIN_TEXT
    if rung.settings.get("rnn.enabled") and not find_spec("torch"):
        return False
    switches = {key: value for key, value in rung.settings.items() if key in off}
    return not (
        switches and all(systems.chosen.get(key) == off[key] != value for key, value in switches.items())
    )


def _rows(systems: Systems, rungs: Sequence[_Rung], seeds: int) -> Iterator[dict[str, Any]]:
    scorer, settings, below = Scorer(systems.test, systems.reading.target), systems.chosen, None
    for rung in (rung for rung in rungs if _applies(rung, systems)):
        own = settings | rung.settings
        if not rung.is_shown:
            settings = own
            continue
        has_mono = own.get(_MONO, True) and bool(systems.inputs.files.mono)
        measured = systems.measured({key: own[key] for key in own if key != _MONO}, has_mono, seeds)
        seconds = {f"{step} s": round(measured[step], 1) for step in ("training", "tuning", "translating")}
        perplexities = {
            f"dev perplexity, {name}": each for name, each in (measured["perplexities"] or {}).items()
        }
        scores = dict.fromkeys(("system", "BLEU", "gain", "p", "changed %"), "")
        yield (
            scores
            | scorer.row(rung.name, measured["runs"], below)
            | {"rules": measured["rules"]}
            | seconds
            | perplexities
        )
        if rung.is_kept:
            settings, below = own, measured["runs"]


def experiment_ladder(
    corpus: Locations, *, parts: Sequence[str] = PARTS, seeds: int = 1, **options: Any
) -> dict[str, Table]:
    """Train, tune and score each rung, and return the tables, which are also written to the folder `out`.

    `options` are those of `train`, with `dev` and `test`. A rung's training reuses the stages before it.
    """
    checked_parts(parts, PARTS, seeds)
    with experimenting(corpus, **options) as systems:
        tables = {_TABLES[part][0]: list(_rows(systems, _TABLES[part][1], seeds)) for part in parts}
    return write_tables(tables, systems.out)
