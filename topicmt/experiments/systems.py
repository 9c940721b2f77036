"""The systems of an experiment. Each model, tuning and translation is kept on disk, so a run resumes."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from topicmt.config_files import chosen_settings, load_config
from topicmt.corpus.cleaning import read_evaluation_set
from topicmt.corpus.files import Locations, each_location, find_files, reading_of
from topicmt.errors import InputError
from topicmt.evaluate.evaluation import translate_rows
from topicmt.fingerprint import code_fingerprint, fingerprint
from topicmt.pipeline.inputs import Inputs, other_files
from topicmt.pipeline.spark import Spark
from topicmt.pipeline.training import train
from topicmt.store.attempts import check_parents
from topicmt.store.locations import Location, local, remove
from topicmt.store.manifest import read_json, write_json
from topicmt.translate.casing import CASING
from topicmt.translate.model import Model
from topicmt.translate.translator import Translator
from topicmt.tune.tuning import settings_for, tune_caser, tune_weights

log = logging.getLogger(__name__)


class Data(NamedTuple):
    """The arguments of `train` that all systems share."""

    corpus: Locations
    source: str
    target: str
    dev: Locations
    test: Locations
    mono: Locations | None = None
    documents: Location | None = None
    encoding: str | None = None
    columns: str | Sequence[str] | None = None


class Systems:
    def __init__(self, data: Data, chosen: dict[str, Any], out: Path, work: Location, spark: Spark) -> None:
        """`chosen` are the settings that the user named."""
        self._data, self.chosen, self.out, self.work, self.spark = data, chosen, out, work, spark
        self.reading = reading = reading_of(data.source, data.target, data.encoding, data.columns)
        others = other_files(data.documents, data.mono, load_config(settings=chosen), reading)
        self.inputs = Inputs(others._replace(corpus=find_files(data.corpus, reading)), reading)
        self.dev, self.test = read_evaluation_set(data.dev, reading), read_evaluation_set(data.test, reading)
        self._key = fingerprint(
            self.inputs.checksums(), reading, self.dev, self.test, code_fingerprint(__name__)
        )

    def _train(self, settings: dict[str, Any], out: Path, has_mono: bool = True) -> Path:
        data = self._data if has_mono else self._data._replace(mono=None)
        return train(
            **data._asdict(), settings=settings, tune=False, out=out, work=self.work, spark=self.spark
        )

    def _once(self, name: str, identity: Any, compute: Callable[[], Any]) -> Any:
        path = self.out / "done" / f"{name}.json"
        key = fingerprint(self._key, identity)
        if not path.exists() or read_json(path)["key"] != key:
            path.unlink(missing_ok=True)
            log.info(f"experiment: {name}")
            write_json(path, {"key": key, "result": compute()})
        return read_json(path)["result"]

    def model(self, name: str, settings: dict[str, Any]) -> Path:
        path = self.out / "models" / name
        if not path.exists():
            (self.out / "done" / f"{name}.json").unlink(missing_ok=True)
        self._once(
            name, load_config(settings=settings).model_dump(), lambda: self._train(settings, path).name
        )
        return path

    def translations(
        self,
        model: Path,
        mode: str,
        *,
        seed: int | None = None,
        context: bool = False,
        cluster: int | None = None,
        **adaptation: Any,
    ) -> list[str]:
        """The test set's: with weights tuned from `seed`, or else with the model's starting weights."""
        opened = Model(model, adaptation)
        identity = opened.manifest["config"], adaptation
        name = "-".join([model.name, mode, *(f"{key}={value}" for key, value in adaptation.items())])
        weights = opened.starting_weights(mode)
        if seed is not None:
            name = f"{name}-seed={seed}"
            settings = settings_for(opened, seed)
            weights = self._once(
                f"{name}-weights", identity, lambda: tune_weights(opened, self.dev, settings, mode).weights
            )

        name += "-context" * context + ("" if cluster is None else f"-cluster={cluster}")
        return self._once(
            name,
            identity,
            lambda: self._translate(Translator(opened, adapt=mode, weights=weights), context, cluster),
        )

    def _translate(self, translator: Translator, context: bool, cluster: int | None = None) -> list[str]:
        return [each.translation for each in translate_rows(translator, self.test, context, cluster)]

    def _measure(self, settings: dict[str, Any], has_mono: bool, seeds: int) -> dict[str, Any]:
        path, started = self.out / "models" / "latest", time.perf_counter()
        model = Model(self._train(settings, path, has_mono))
        measured: dict[str, Any] = {"training": time.perf_counter() - started, "runs": []}
        measured["rules"] = model.manifest["sizes"]["rules"]
        if model.manifest["config"]["text"]["casing"] == "translation":
            model.save_weights(tune_caser(model, self.dev, settings_for(model, None)).weights, CASING)
            model = Model(path)
        for seed in range(seeds):
            started = time.perf_counter()
            tuned = tune_weights(model, self.dev, settings_for(model, seed), model.checked_mode(None))
            measured["tuning"], started = time.perf_counter() - started, time.perf_counter()
            measured["runs"].append(self._translate(Translator(model, weights=tuned.weights), True))
            measured["translating"] = time.perf_counter() - started
            measured["perplexities"] = tuned.perplexities
        remove(path)
        return measured

    def measured(self, settings: dict[str, Any], has_mono: bool, seeds: int) -> dict[str, Any]:
        """A tuned system's `runs` on the test set, one for each seed, and its seconds. No model is kept."""
        identity = load_config(settings=settings).model_dump(), has_mono, seeds
        return self._once(
            f"system-{fingerprint(identity)}", identity, lambda: self._measure(settings, has_mono, seeds)
        )


def check_parts(parts: Sequence[str], known: Sequence[str], seeds: int) -> None:
    if not parts or not set(parts) <= set(known) or seeds < 1:
        raise InputError(f"The parts are {', '.join(known)}, and there must be a seed at least.")


@contextmanager
def experimenting(
    corpus: Locations,
    *,
    out: Location,
    config: Location | None = None,
    settings: dict[str, Any] | None = None,
    work: Location | None = None,
    master: str | None = None,
    **others: Any,
) -> Iterator[Systems]:
    """`others` are the remaining fields of `Data`."""
    out, data, chosen = local(out).resolve(), Data(corpus, **others), chosen_settings(config, settings)
    check_parents(out / "tables.md")
    if any(
        out.is_relative_to(Path(each).resolve())
        for each in (*each_location(corpus), *each_location(data.mono))
    ):
        raise InputError(
            f"{out} lies inside the corpus's folder, so it would be read as corpus. Name another."
        )
    with closing(Spark(master)) as spark:
        systems = Systems(data, chosen, out, work or out / "work", spark)
        out.mkdir(mode=0o700, parents=True, exist_ok=True)
        yield systems
