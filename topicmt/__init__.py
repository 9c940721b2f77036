"""Topic-adaptive statistical machine translation: trained on Spark, decoded locally."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from topicmt.errors import InputError

if TYPE_CHECKING:
    from topicmt.evaluate.metrics import evaluate_model
    from topicmt.pipeline.training import train
    from topicmt.translate.translator import Translator
    from topicmt.tune.tuning import tune_model

__all__ = ["InputError", "Translator", "evaluate_model", "train", "tune_model"]

# Imported on first use, so that translating never pays for Spark.
_HOMES = {
    "Translator": "translate.translator",
    "evaluate_model": "evaluate.metrics",
    "train": "pipeline.training",
    "tune_model": "tune.tuning",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'topicmt' has no attribute {name!r}")
    return getattr(import_module(f"topicmt.{_HOMES[name]}"), name)
