"""Tables 2 to 4 of Ito et al. (2008) for any corpus, and what mixing the topics adds."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from os import PathLike
from pathlib import Path
from statistics import mean
from typing import Any

from topicmt.config import chosen_settings, load_config
from topicmt.corpus.cleaning import read_evaluation_set
from topicmt.corpus.files import Locations, find_files, reading_of
from topicmt.errors import InputError
from topicmt.evaluate.metrics import bleu_for
from topicmt.evaluate.significance import oracle, paired_bootstrap
from topicmt.experiments.inspection import changing_terms, describe_topics, perplexity_by_length
from topicmt.experiments.systems import Systems
from topicmt.pipeline.reading import checksums_of
from topicmt.pipeline.spark import Spark
from topicmt.pipeline.whole_documents import find_documents
from topicmt.store.attempts import check_parents, output_file
from topicmt.store.locations import local
from topicmt.store.manifest import write_json
from topicmt.translate.model import Model

PARTS = ("paper", "mix")
_CLUSTER_COUNTS = (5, 10)
_MARKDOWN = re.compile(r"[\\`*_|<>&\[\]]")
Table = list[dict[str, Any]]


class _Scorer:
    def __init__(self, systems: Systems, language: str) -> None:
        self.references, self.language = [row.target for row in systems.test], language
        self._metric = bleu_for(language)

    def bleu(self, runs: list[list[str]]) -> float:
        return mean(self._metric.corpus_score(run, [self.references]).score for run in runs)

    def row(
        self, name: str, runs: list[list[str]], baselines: list[list[str]] | None = None
    ) -> dict[str, Any]:
        """Each run is compared with the baseline of its own seed. The p-value is the largest."""
        row: dict[str, Any] = {"system": name, "BLEU": round(self.bleu(runs), 2)}
        if baselines:
            pairs = list(zip(baselines, runs, strict=False))
            row["gain"] = round(self.bleu(runs) - self.bleu(baselines[: len(runs)]), 2)
            row["p"] = round(
                max(paired_bootstrap(*pair, self.references, self.language) for pair in pairs), 3
            )
            row["changed %"] = round(
                100 * mean(old != new for pair in pairs for old, new in zip(*pair, strict=True))
            )
        return row


def _sizes(model: Path) -> list[int]:
    return [cluster["pairs"] for cluster in describe_topics(model)]


def _paper_rows(systems: Systems, scorer: _Scorer, settings: dict[str, Any]) -> Iterator[dict[str, Any]]:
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
        yield row(f"Cluster-{count}", pairs, systems.translations(model, "cluster"))
        yield row(
            f"Cluster-{count}, 50-best voting", pairs, systems.translations(model, "cluster", voters=50)
        )
        yield row(
            f"Cluster-{count}, voting by cosine",
            pairs,
            systems.translations(model, "cluster", similarity="cosine"),
        )
        yield oracle_row(f"Cluster-{count}-oracle", model)
        dealt = systems.model(f"random-{count}", settings | {"topics.random_shares": [1] * count})
        yield oracle_row(f"Random-{count}-oracle", dealt)


def _paper_tables(
    systems: Systems, scorer: _Scorer, chosen: dict[str, Any], word: str | None
) -> dict[str, Table]:
    settings = chosen_settings("ito-2008", chosen)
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


def _mix_tables(systems: Systems, scorer: _Scorer, chosen: dict[str, Any], seeds: int) -> dict[str, Table]:
    real = systems.model("default", chosen)
    dealt = systems.model(
        "default-random", chosen | {"topics.random_shares": [max(size, 1) for size in _sizes(real)]}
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


def as_markdown(tables: dict[str, Table]) -> str:
    def line(cells: Iterable[Any]) -> str:
        return "| " + " | ".join(_MARKDOWN.sub(r"\\\g<0>", str(cell)) for cell in cells) + " |\n"

    text = []
    for title, rows in tables.items():
        columns = list(dict.fromkeys(column for row in rows for column in row))
        body = "".join(line(row.get(column, "") for column in columns) for row in rows)
        text.append(
            f"## {title}\n\n" + (line(columns) + line(["---"] * len(columns)) + body if rows else "None.\n")
        )
    return "\n".join(text)


def experiment_topics(
    corpus: Locations,
    *,
    source: str,
    target: str,
    dev: Locations,
    test: Locations,
    out: str | PathLike[str],
    parts: Sequence[str] = PARTS,
    seeds: int = 1,
    word: str | None = None,
    documents: str | PathLike[str] | None = None,
    config: str | PathLike[str] | None = None,
    settings: dict[str, Any] | None = None,
    work: str | PathLike[str] | None = None,
    master: str | None = None,
    encoding: str | None = None,
    columns: str | Sequence[str] | None = None,
) -> dict[str, Table]:
    """Train and score each system, and return the tables, which are also written to `out`.

    The paper's rows use the recipe ito-2008, the others the defaults. `config` and `settings` override both.
    """
    out, chosen = local(out).resolve(), chosen_settings(config, settings)
    load_config(settings=chosen)
    if not parts or not set(parts) <= set(PARTS) or seeds < 1:
        raise InputError(f"The parts are {' and '.join(PARTS)}, and there must be a seed at least.")
    check_parents(out / "tables.md")
    reading = reading_of(source, target, encoding, columns)
    dev_rows, test_rows = read_evaluation_set(dev, reading), read_evaluation_set(test, reading)
    files = [*find_files(corpus, reading), *(find_documents(documents, reading) if documents else [])]
    if any(
        out.is_relative_to(Path(each).resolve())
        for each in ([corpus] if isinstance(corpus, str | PathLike) else corpus)
    ):
        raise InputError(
            f"{out} lies inside the corpus's folder, so it would be read as corpus. Name another."
        )
    out.mkdir(mode=0o700, parents=True, exist_ok=True)
    with closing(Spark(master)) as spark:
        training = {
            "corpus": corpus,
            "source": source,
            "target": target,
            "dev": dev,
            "documents": documents,
            "spark": spark,
        }
        training |= {"work": work or out / "work", "encoding": encoding, "columns": columns}
        systems = Systems(out, training, (checksums_of(files), reading), dev_rows, test_rows)
        scorer = _Scorer(systems, target)
        tables = _paper_tables(systems, scorer, chosen, word) if "paper" in parts else {}
        tables |= _mix_tables(systems, scorer, chosen, seeds) if "mix" in parts else {}
    write_json(out / "tables.json", tables)
    with output_file(out / "tables.md") as file:
        file.write(as_markdown(tables).encode())
    return tables
