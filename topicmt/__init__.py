"""Topic-adaptive statistical machine translation: trained on Spark, decoded locally.

A function's keywords mean what its command's options do. `settings` is --set, as a dict; `spark` is a session
to run on, and is left running. Bad input raises `InputError`, and a missing Java or extra `SetupError`.
Progress goes to the logger "topicmt".
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from topicmt.errors import InputError, SetupError

if TYPE_CHECKING:
    from topicmt.documents.translating import translate_file
    from topicmt.evaluate.evaluation import evaluate_model
    from topicmt.evaluate.halves import split_by_ter
    from topicmt.experiments.coverage import experiment_coverage
    from topicmt.experiments.inspection import describe_topics
    from topicmt.experiments.ladder import experiment_ladder
    from topicmt.experiments.report import write_report
    from topicmt.experiments.topics import experiment_topics
    from topicmt.interchange.exporting import export_model
    from topicmt.interchange.importing import import_model
    from topicmt.pipeline.align_command import align_files
    from topicmt.pipeline.bulk_translation import translate_corpus
    from topicmt.pipeline.lm_command import build_lm
    from topicmt.pipeline.retraining import retrain
    from topicmt.pipeline.training import train
    from topicmt.store.versions import list_models, rollback, verify_models
    from topicmt.text.tokenising import tokenize
    from topicmt.translate.translator import Translator
    from topicmt.tune.tuning import tune_model

__all__ = [
    "InputError",
    "SetupError",
    "Translator",
    "align_files",
    "build_lm",
    "describe_topics",
    "evaluate_model",
    "experiment_coverage",
    "experiment_ladder",
    "experiment_topics",
    "export_model",
    "import_model",
    "list_models",
    "retrain",
    "rollback",
    "split_by_ter",
    "tokenize",
    "train",
    "translate_corpus",
    "translate_file",
    "tune_model",
    "verify_models",
    "write_report",
]

# Imported on first use, so that translating never pays for Spark.
_HOMES = {
    "rollback": "store.versions",
    "verify_models": "store.versions",
    "list_models": "store.versions",
    "translate_corpus": "pipeline.bulk_translation",
    "retrain": "pipeline.retraining",
    "Translator": "translate.translator",
    "align_files": "pipeline.align_command",
    "build_lm": "pipeline.lm_command",
    "evaluate_model": "evaluate.evaluation",
    "export_model": "interchange.exporting",
    "import_model": "interchange.importing",
    "tokenize": "text.tokenising",
    "train": "pipeline.training",
    "translate_file": "documents.translating",
    "tune_model": "tune.tuning",
    "write_report": "experiments.report",
    "experiment_topics": "experiments.topics",
    "experiment_ladder": "experiments.ladder",
    "experiment_coverage": "experiments.coverage",
    "split_by_ter": "evaluate.halves",
    "describe_topics": "experiments.inspection",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'topicmt' has no attribute {name!r}")
    return getattr(import_module(f"topicmt.{_HOMES[name]}"), name)
