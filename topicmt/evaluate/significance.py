"""Whether two systems' BLEU really differs, and the best that choosing among systems could do."""

from collections.abc import Sequence

from sacrebleu.metrics import BLEU
from sacrebleu.significance import PairedTest

from topicmt.evaluate.metrics import bleu_for
from topicmt.text.languages import checked_language

_SAMPLES = 1000


def paired_bootstrap(baseline: list[str], system: list[str], references: list[str], language: str) -> float:
    """The p-value of sacreBLEU's paired bootstrap (Koehn 2004)."""
    systems: list[tuple[str, Sequence[str]]] = [("baseline", baseline), ("system", system)]
    _, results = PairedTest(systems, {"BLEU": bleu_for(language)}, [references], "bs", _SAMPLES)()
    if results["BLEU"][0].score == results["BLEU"][1].score:  # type: ignore[union-attr]
        return 1.0  # sacreBLEU would say 0.001, since no sample differs by more than 0
    return float(results["BLEU"][1].p_value)  # type: ignore[union-attr, arg-type]


def oracle(systems: Sequence[list[str]], references: list[str], language: str) -> list[str]:
    """For each sentence, the translation with the best sentence BLEU."""
    metric = BLEU(trg_lang=checked_language(language), effective_order=True)
    return [
        max(dict.fromkeys(translations), key=lambda text: metric.sentence_score(text, [reference]).score)
        for *translations, reference in zip(*systems, references, strict=True)
    ]
