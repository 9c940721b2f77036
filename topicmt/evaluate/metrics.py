"""Scores as they are reported: by sacreBLEU, cased, on detokenised text."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike

from sacrebleu.metrics import BLEU, CHRF

from topicmt.corpus.cleaning import is_comparable, read_all_rows
from topicmt.corpus.files import Locations, reading_of
from topicmt.errors import SetupError
from topicmt.text.languages import checked_language
from topicmt.translate.translator import Translator


@dataclass(frozen=True)
class Evaluation:
    bleu: float
    chrf: float
    signature: str
    length_ratio: float
    sentences: int  # those scored
    translations: list[str]  # one for each row, scored or not


def bleu_for(language: str) -> BLEU:
    language = checked_language(language)
    try:
        return BLEU(trg_lang=language, force=True)
    except RuntimeError as error:
        raise SetupError(
            f"BLEU for {language} needs a tokeniser. Run: pip install 'sacrebleu[{language}]'"
        ) from error


def evaluate_model(
    model: str | PathLike[str] | Translator,
    test: Locations,
    *,
    adapt: str | None = None,
    context: bool = True,
    encoding: str | None = None,
    columns: str | Sequence[str] | None = None,
) -> Evaluation:
    """Translate a test set and score it against its references. With `context`, its doc_id column is used."""
    translator = model if isinstance(model, Translator) else Translator.load(model, adapt=adapt)
    source, target = translator.model.source, translator.model.target
    metric = bleu_for(target)
    rows = read_all_rows(test, reading_of(source, target, encoding, columns))
    results = translator.stream(
        [row.source for row in rows], documents=[row.doc_id for row in rows] if context else None
    )
    translations = [best[0].translation for best in results]
    scored = [text for text, row in zip(translations, rows, strict=True) if is_comparable(row)]
    references = [[row.target for row in rows if is_comparable(row)]]
    bleu, chrf = metric.corpus_score(scored, references), CHRF().corpus_score(scored, references)
    return Evaluation(
        bleu.score, chrf.score, str(metric.get_signature()), bleu.ratio, len(scored), translations
    )
