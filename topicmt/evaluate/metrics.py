"""Scores as they are reported: by sacreBLEU, cased, on detokenised text."""

from collections.abc import Sequence
from dataclasses import dataclass

from sacrebleu.metrics import BLEU, CHRF

from topicmt.errors import SetupError
from topicmt.evaluate.edit_rate import edit_counts
from topicmt.text.languages import checked_language


@dataclass(frozen=True)
class Scores:
    bleu: float
    chrf: float
    ter: float
    length_ratio: float
    sentences: int


def bleu_for(language: str) -> BLEU:
    language = checked_language(language)
    try:
        return BLEU(trg_lang=language, force=True)
    except RuntimeError as error:
        raise SetupError(
            f"BLEU for {language} needs a tokeniser. Run: pip install 'sacrebleu[{language}]'"
        ) from error


def score(translations: Sequence[str], references: Sequence[str], language: str) -> tuple[Scores, str]:
    """The scores, and BLEU's signature."""
    metric = bleu_for(language)
    bleu, chrf = (each.corpus_score(translations, [references]) for each in (metric, CHRF()))
    edits, words = edit_counts(translations, references, checked_language(language)).sum(axis=0).tolist()
    scores = Scores(bleu.score, chrf.score, 100 * edits / max(words, 1), bleu.ratio, len(translations))
    return scores, str(metric.get_signature())
