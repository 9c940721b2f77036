"""The systems of an experiment. Each model, tuning and translation is kept on disk, so a run resumes."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

from topicmt.config import load_config
from topicmt.corpus.formats.rows import Row
from topicmt.fingerprint import code_fingerprint, fingerprint
from topicmt.pipeline.training import train
from topicmt.store.manifest import read_json, write_json
from topicmt.translate.model import Model
from topicmt.translate.translator import Translator
from topicmt.tune.tuning import settings_for, tune_weights

log = logging.getLogger(__name__)


class Systems:
    def __init__(
        self, out: Path, training: dict[str, Any], inputs: Any, dev: list[Row], test: list[Row]
    ) -> None:
        """`training` are arguments of `train`, and `inputs` identifies the files that they name."""
        self._out, self._training, self._dev, self.test = out, training, dev, test
        self._key = fingerprint(inputs, dev, code_fingerprint(__name__))

    def _once(self, name: str, identity: Any, compute: Callable[[], Any]) -> Any:
        path = self._out / "done" / f"{name}.json"
        key = fingerprint(self._key, identity)
        if not path.exists() or read_json(path)["key"] != key:
            path.unlink(missing_ok=True)
            log.info(f"experiment: {name}")
            write_json(path, {"key": key, "result": compute()})
        return read_json(path)["result"]

    def model(self, name: str, settings: dict[str, Any]) -> Path:
        path = self._out / "models" / name
        if not path.exists():
            (self._out / "done" / f"{name}.json").unlink(missing_ok=True)
        self._once(
            name,
            load_config(settings=settings).model_dump(),
            lambda: train(**self._training, settings=settings, tune=False, out=path).name,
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
                f"{name}-weights", identity, lambda: tune_weights(opened, self._dev, settings, mode).weights
            )

        def translate() -> list[str]:
            documents = [row.doc_id for row in self.test] if context else None
            translator = Translator(opened, adapt=mode, weights=weights)
            results = translator.stream(
                [row.source for row in self.test], documents=documents, cluster=cluster
            )
            return [best[0].translation for best in results]

        name += "-context" * context + ("" if cluster is None else f"-cluster={cluster}")
        return self._once(name, (identity, self.test), translate)
