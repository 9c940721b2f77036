"""Tables 3 and 4 of Huang et al. (2013): how much of a dev set the training text has word for word."""

from functools import partial
from typing import Any

import numpy as np

from topicmt.config_files import load_config
from topicmt.corpus.cleaning import IN_DEV
from topicmt.corpus.extended_vocabulary import ExtendedVocabulary
from topicmt.corpus.files import Locations
from topicmt.corpus.sentences import Sentences, sentences_from
from topicmt.corpus.vocabulary import Vocabulary
from topicmt.experiments.systems import experimenting
from topicmt.experiments.tables import Table, write_tables
from topicmt.native.jit import Array
from topicmt.pipeline.coverage import LONGEST, coverage
from topicmt.pipeline.plan import Plan
from topicmt.pipeline.reading import splitters
from topicmt.pipeline.stages import working_in
from topicmt.text.casing import with_true_case
from topicmt.text.tokenising import Splitting, Tokeniser, token_of

_AS_WRITTEN = {"text.sharing": False, "text.casing": "first-word"}


def _encoded(texts: list[str], split: Tokeniser, vocabulary: ExtendedVocabulary) -> Sentences:
    """Each unknown word has an id of its own, to count as a type."""
    unknown: dict[str, int] = {}

    def id_of(token: str) -> int:
        return vocabulary.id_of(token) or unknown.setdefault(token, vocabulary.size + len(unknown))

    tokens = (with_true_case(list(map(token_of, split(text))), vocabulary.own.count_of) for text in texts)
    return sentences_from([list(map(id_of, each)) for each in tokens])


def _table(shares: dict[str, Array]) -> Table:
    return [
        {"order": order + 1}
        | {
            f"{name}, by {unit}": None if np.isnan(share) else round(float(share), 4)
            for name, each in shares.items()
            for unit, share in zip(("type", "token"), each[order], strict=True)
        }
        for order in range(LONGEST)
    ]


def experiment_coverage(corpus: Locations, **options: Any) -> dict[str, Table]:
    """The share of the dev set's n-grams that training has, as tables, also written to the folder `out`.

    `options` are as for the ladder.
    """
    with experimenting(corpus, **options) as systems:
        config, spark = load_config(settings=systems.chosen | _AS_WRITTEN), systems.spark
        with working_in(systems.work, systems.out / "tables.md", spark) as work:
            plan = Plan(work, systems.inputs, config, systems.dev, IN_DEV, hidden=systems.test)
            parallel, text = plan.corpus, plan.target_text
            split_source, split_target = splitters(systems.reading, Splitting(config.text.consistent))
            known = ExtendedVocabulary(parallel.vocabulary("source"), Vocabulary.of([]))
            sources = _encoded([row.source for row in systems.dev], split_source, known)
            targets = _encoded([row.target for row in systems.dev], split_target, text.vocabulary())
            of_source = coverage(spark, partial(parallel.text, column="source"), parallel.shards, sources)
            parts = {"parallel": parallel.shards, "monolingual": text.shards[len(parallel.shards) :]}
            of_target = {
                name: coverage(spark, text.text, shards, targets) for name, shards in parts.items() if shards
            }
    tables = {
        "Table 3: the share of the dev set's source n-grams that training has": _table(
            {"parallel": of_source}
        ),
        "Table 4: the share of its target n-grams": _table(of_target),
    }
    return write_tables(tables, systems.out)
