"""The systems of an experiment. Each model, tuning and translation is kept on disk, so a run resumes."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

from topicmt.config import chosen_settings, load_config
from topicmt.corpus.cleaning import read_evaluation_set
from topicmt.corpus.files import Locations, find_files, reading_of
from topicmt.errors import InputError
from topicmt.evaluate.evaluation import translate_rows
from topicmt.fingerprint import code_fingerprint, fingerprint
from topicmt.pipeline.plan import Inputs, other_files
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


class Systems:
    def __init__(self, out: Path, training: dict[str, Any], inputs: Inputs, chosen: dict[str, Any]) -> None:
        """`training` are arguments of `train`, and `chosen` the settings that the user named."""
        self.out, self.training, self.inputs, self.chosen, self.reading = (
            out,
            training,
            inputs,
            chosen,
            inputs.reading,
        )
        self.dev, self.test = (read_evaluation_set(training[name], self.reading) for name in ("dev", "test"))
        self._key = fingerprint(
            inputs.checksums(), self.reading, self.dev, self.test, code_fingerprint(__name__)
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
            name,
            load_config(settings=settings).model_dump(),
            lambda: train(**self.training, settings=settings, tune=False, out=path).name,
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
        path, arguments = self.out / "models" / "latest", dict(self.training)
        if not has_mono:
            del arguments["mono"]
        started = time.perf_counter()
        model = Model(train(**arguments, settings=settings, tune=False, out=path))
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
            measured["translating"], measured["perplexities"] = (
                time.perf_counter() - started,
                tuned.perplexities,
            )
        remove(path)
        return measured

    def measured(self, settings: dict[str, Any], has_mono: bool, seeds: int) -> dict[str, Any]:
        """A tuned system's `runs` on the test set, one for each seed, and its seconds. No model is kept."""
        identity = load_config(settings=settings).model_dump(), has_mono, seeds
        return self._once(
            f"system-{fingerprint(identity)}", identity, lambda: self._measure(settings, has_mono, seeds)
        )


def checked_parts(parts: Sequence[str], known: Sequence[str], seeds: int) -> None:
    if not parts or not set(parts) <= set(known) or seeds < 1:
        raise InputError(f"The parts are {' and '.join(known)}, and there must be a seed at least.")


@contextmanager
def experimenting(
    corpus: Locations,
    *,
    source: str,
    target: str,
    dev: Locations,
    test: Locations,
    out: Location,
    mono: Locations | None = None,
    documents: Location | None = None,
    config: Location | None = None,
    settings: dict[str, Any] | None = None,
    work: Location | None = None,
    master: str | None = None,
    encoding: str | None = None,
    columns: str | Sequence[str] | None = None,
) -> Iterator[Systems]:
    out, chosen, reading = (
        local(out).resolve(),
        chosen_settings(config, settings),
        reading_of(source, target, encoding, columns),
    )
    others = other_files(documents, mono, load_config(settings=chosen), reading)
    check_parents(out / "tables.md")
    inputs = Inputs(others._replace(corpus=find_files(corpus, reading)), reading)
    for given in (corpus, mono or ()):
        if any(
            out.is_relative_to(Path(each).resolve())
            for each in ([given] if isinstance(given, str | PathLike) else given)
        ):
            raise InputError(
                f"{out} lies inside the corpus's folder, so it would be read as corpus. Name another."
            )
    with closing(Spark(master)) as spark:
        training: dict[str, Any] = {
            "corpus": corpus,
            "source": source,
            "target": target,
            "dev": dev,
            "test": test,
            "mono": mono,
        }
        training |= {"documents": documents, "spark": spark, "work": work or out / "work"}
        systems = Systems(out, training | {"encoding": encoding, "columns": columns}, inputs, chosen)
        out.mkdir(mode=0o700, parents=True, exist_ok=True)
        yield systems
