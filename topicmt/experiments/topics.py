"""Tables 2 to 4 of Ito et al. (2008) for any corpus, and what mixing the topics adds."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import mean
from typing import Any

from topicmt.config_files import chosen_settings
from topicmt.corpus.files import Locations
from topicmt.evaluate.significance import oracle
from topicmt.experiments.inspection import changing_terms, describe_topics, perplexity_by_length
from topicmt.experiments.systems import Systems, check_parts, experimenting
from topicmt.experiments.tables import Scorer, Table, write_tables
from topicmt.translate.model import Model

PARTS = ("paper", "mix")
_CLUSTER_COUNTS = (5, 10)
_VOTINGS: dict[str, dict[str, Any]] = {
    "": {},
    ", 50-best voting": {"voters": 50},
    ", voting by cosine": {"similarity": "cosine"},
}


def _sizes(model: Path) -> list[int]:
    return [cluster["pairs"] for cluster in describe_topics(model)]


def _paper_rows(systems: Systems, scorer: Scorer, settings: dict[str, Any]) -> Iterator[dict[str, Any]]:
    models = {
        count: systems.model(f"cluster-{count}", settings | {"topics.clusters": count})
        for count in _CLUSTER_COUNTS
    }
    five, sizes = models[5], _sizes(models[5])
    baseline = systems.translations(five, "none")

    def row(name: str, pairs: float, translations: list[str]) -> dict[str, Any]:
        return {"system": name, "pairs a model": round(pairs)} | scorer.row(name, [translations], [baseline])

    def oracle_row(name: str, model: Path) -> dict[str, Any]:
        own = _sizes(model)
        by_cluster = [systems.translations(model, "cluster", cluster=number) for number in range(len(own))]
        return row(name, mean(own), oracle(by_cluster, scorer.references, scorer.language))

    yield {"system": "Baseline1", "pairs a model": sum(sizes)} | scorer.row("Baseline1", [baseline])
    # As many pairs as the largest of five clusters has, drawn at random.
    shares = [share for share in (max(sizes), sum(sizes) - max(sizes)) if share]
    sample = systems.model("baseline2", settings | {"topics.random_shares": shares})
    yield row("Baseline2", _sizes(sample)[0], systems.translations(sample, "cluster", cluster=0))
    for count, model in models.items():
        pairs = mean(_sizes(model))
        for name, adaptation in _VOTINGS.items():
            yield row(f"Cluster-{count}{name}", pairs, systems.translations(model, "cluster", **adaptation))
        yield oracle_row(f"Cluster-{count}-oracle", model)
        dealt = systems.model(f"random-{count}", settings | {"topics.random_shares": [1] * count})
        yield oracle_row(f"Random-{count}-oracle", dealt)


def _paper_tables(systems: Systems, scorer: Scorer, word: str | None) -> dict[str, Table]:
    settings = chosen_settings("ito-2008", systems.chosen)
    five = Model(systems.model("cluster-5", settings | {"topics.clusters": 5}))
    word = word or next(iter(changing_terms(five, 1)), None)
    by_cluster = describe_topics(five, word) if word else []
    rows = list(_paper_rows(systems, scorer, settings))
    return {
        "Table 2: BLEU, untuned, against Baseline1": rows,
        "Table 3: translation perplexity by source length, over the rules kept": [
            {"words": length, "phrases": phrases, "perplexity": round(perplexity, 2)}
            for length, phrases, perplexity in perplexity_by_length(five)
        ],
        "Table 4: a word's likeliest translation in each of five clusters": [
            {
                "cluster": cluster["cluster"],
                "word": word,
                "translation": best["word"],
                "probability": round(best["probability"], 2),
            }
            for cluster in by_cluster
            for best in cluster["translations"][:1]
        ],
    }


def _mix_tables(systems: Systems, scorer: Scorer, seeds: int) -> dict[str, Table]:
    real = systems.model("default", systems.chosen)
    dealt = systems.model(
        "default-random", systems.chosen | {"topics.random_shares": [max(size, 1) for size in _sizes(real)]}
    )

    def runs(mode: str, model: Path = real, seeds: int = seeds, **options: Any) -> list[list[str]]:
        return [systems.translations(model, mode, seed=seed, **options) for seed in range(seeds)]

    pooled, mixed, alone = runs("none"), runs("mix"), runs("mix", seeds=1, neighbours=0)
    rows = [scorer.row("none", pooled), scorer.row("mix", mixed, pooled)]
    if any(row.doc_id for row in systems.test):
        rows.append(scorer.row("mix, with document context", runs("mix", context=True), pooled))
    random_mixed, random_alone = runs("mix", dealt, 1), runs("mix", dealt, 1, neighbours=0)
    return {
        f"Tuned, mean of {seeds} seed(s), against none": rows,
        "Controls, one seed": [
            scorer.row("mix without neighbours, against none", alone, pooled),
            scorer.row("mix without neighbours on random clusters, against none", random_alone, pooled),
            scorer.row("mix on random clusters, against none", random_mixed, pooled),
            scorer.row("mix without neighbours, against it on random clusters", alone, random_alone),
            scorer.row("mix, against it on random clusters", mixed[:1], random_mixed),
        ],
    }


def experiment_topics(
    corpus: Locations,
    *,
    parts: Sequence[str] = PARTS,
    seeds: int = 1,
    word: str | None = None,
    **options: Any,
) -> dict[str, Table]:
    """Train and score each system, and return the tables, which are also written to the folder `out`.

    `options` are those of `train`, with `dev` and `test`. The paper's rows use the recipe ito-2008, the
    others the defaults. `config` and `settings` override both.
    """
    check_parts(parts, PARTS, seeds)
    with experimenting(corpus, **options) as systems:
        scorer = Scorer(systems.test, systems.reading.target)
        tables = _paper_tables(systems, scorer, word) if "paper" in parts else {}
        tables |= _mix_tables(systems, scorer, seeds) if "mix" in parts else {}
    return write_tables(tables, systems.out)
