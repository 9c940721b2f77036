"""Tables 1 and 2 of Huang et al. (2013) for any corpus: each method added in turn."""

from collections.abc import Callable, Iterator, Sequence
from importlib.util import find_spec
from typing import Any, NamedTuple

from topicmt.config_files import chosen_settings
from topicmt.corpus.files import Locations
from topicmt.experiments.systems import Systems, check_parts, experimenting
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
    needs: Callable[[Systems], bool] = lambda _: True
    recipe: str | None = None  # further settings


def _has_mono(systems: Systems) -> bool:
    return bool(systems.inputs.files.mono)


def _is_unspaced(systems: Systems) -> bool:
    return checked_language(systems.reading.source) in UNSPACED


def _can_parse(systems: Systems) -> bool:
    has_default_parser = checked_language(systems.reading.target) == "en" and find_spec("spacy")
    return bool(
        systems.chosen.get("syntax.parses") or systems.chosen.get("syntax.parser") or has_default_parser
    )


_WITHOUT_MODELS = {
    _MONO: False,
    "bias.unit": "none",
    **dict.fromkeys(("context.lexical", "context.bigram", "context.distortion", "features.traits"), False),
    **dict.fromkeys(("networks.order", "networks.joint", "features.glosses"), False),
    "features.sparse": 0,
    "rnn.enabled": False,
}
_TOP_100 = {"features.sparse": _ALL_SPARSE, "features.sparse_top": 100}
_NORMALISED = {"features.sparse": _ALL_SPARSE, "features.sparse_normalised": True}
_PLAIN_TEXT = {
    "text.consistent": False,
    "text.sharing": False,
    "text.casing": "first-word",
    "text.segmenter": "library",
}
_ALL_OFF = _WITHOUT_MODELS | _PLAIN_TEXT
_LARGE_LM = _Rung("+ large LM", {_MONO: True}, needs=_has_mono)
_TABLE_1 = (
    _Rung("Baseline", _ALL_OFF),
    _Rung("+ consistent tokenisation", {"text.consistent": True}, needs=_is_unspaced),
    _Rung("+ token sharing", {"text.sharing": True}),
    _Rung("+ casing LM", {"text.casing": "lm"}),
    _Rung("+ optimised word segmenter", {"text.segmenter": "optimised"}, needs=_is_unspaced),
    _Rung("+ top 100 features", _TOP_100),
    _LARGE_LM,
    _Rung("+ LM adaptation", {"bias.unit": "document"}),
)
_TABLE_2 = (
    _Rung("Baseline", _WITHOUT_MODELS),
    _LARGE_LM,
    _Rung("+ miscellaneous features", {"features.traits": True, "context.bigram": True}),
    _Rung("(+ document-level LM adaptation)", {"bias.unit": "document"}, is_kept=False),
    _Rung("+ sentence-level LM adaptation", {"bias.unit": "passage"}),
    _Rung("+ robust context-dependent translation", {"context.lexical": True, "context.distortion": True}),
    _Rung("+ sparse features", {"features.sparse": _ALL_SPARSE}),
    _Rung("+ order network", {"networks.order": True}),
    _Rung("+ joint network", {"networks.joint": True}),
    _Rung("+ finished glosses", {"features.glosses": True}),
    _Rung("+ recurrent LM", {"rnn.enabled": True}, needs=lambda _: bool(find_spec("torch"))),
    _Rung("+ translation-based caser", {"text.casing": "translation"}),
)
_SWITCHES = (
    *(rung._replace(is_shown=False) for rung in _TABLE_2[:-2] if rung.is_kept),
    _Rung("Table 2 before the recurrent LM", {}),
    _Rung("Equation 2", {"context.equation": 2}, is_kept=False),
    _Rung("Only the top 100 sparse features", _TOP_100, is_kept=False),
    _Rung("Normalised sparse features", _NORMALISED, is_kept=False),
    _Rung("Trigram search, then rescoring", {"lm.search_order": 3}, is_kept=False),
)
_GRAMMARS = (
    _Rung("Phrases", {"rules.grammar": "phrase"}),
    _Rung("Hierarchical rules", {}, recipe="hiero"),
    _Rung("String-to-dependency rules", {"rules.grammar": "dependency"}, needs=_can_parse),
)
_TABLES = {
    "table1": ("Table 1: the methods of NTCIR-9", _TABLE_1),
    "table2": ("Table 2: the methods of NTCIR-10", _TABLE_2),
    "switches": ("Switches, each against the first row", _SWITCHES),
    "grammars": ("Grammars, with the same features", _GRAMMARS),
}


def _is_switched_off(rung: _Rung, chosen: dict[str, Any]) -> bool:
    """Whether the user's settings turn off all that the rung turns on."""
    switches = rung.settings.keys() & _ALL_OFF.keys()
    return bool(switches) and all(chosen.get(key) == _ALL_OFF[key] != rung.settings[key] for key in switches)


def _costs(measured: dict[str, Any]) -> dict[str, Any]:
    seconds = {f"{step} s": round(measured[step], 1) for step in ("training", "tuning", "translating")}
    perplexities = {
        f"dev perplexity, {name}": each for name, each in (measured["perplexities"] or {}).items()
    }
    return {"rules": measured["rules"]} | seconds | perplexities


def _rows(systems: Systems, rungs: Sequence[_Rung], seeds: int) -> Iterator[dict[str, Any]]:
    scorer, settings, below = Scorer(systems.test, systems.reading.target), systems.chosen, None
    blank = dict.fromkeys(("system", "BLEU", "gain", "p", "changed %"), "")
    for rung in rungs:
        if not rung.needs(systems) or _is_switched_off(rung, systems.chosen):
            continue
        own = settings | chosen_settings(rung.recipe, rung.settings)
        if not rung.is_shown:
            settings = own
            continue
        has_mono = own.get(_MONO, True) and _has_mono(systems)
        measured = systems.measured({key: own[key] for key in own if key != _MONO}, has_mono, seeds)
        yield blank | scorer.row(rung.name, measured["runs"], below) | _costs(measured)
        if rung.is_kept:
            settings, below = own, measured["runs"]


def experiment_ladder(
    corpus: Locations, *, parts: Sequence[str] = PARTS, seeds: int = 1, **options: Any
) -> dict[str, Table]:
    """Train, tune and score each rung, and return the tables, which are also written to the folder `out`.

    `options` are those of `train`, with `dev` and `test`. A rung's training reuses the stages before it.
    """
    check_parts(parts, PARTS, seeds)
    with experimenting(corpus, **options) as systems:
        tables = {_TABLES[part][0]: list(_rows(systems, _TABLES[part][1], seeds)) for part in parts}
    return write_tables(tables, systems.out)
