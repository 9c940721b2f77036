"""Every training setting, with its default."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, field_validator

KEPT_VERSIONS = 3
_LONGEST_SPAN = 28  # its gaps must fit in 31 bits


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True, allow_inf_nan=False)


class CorpusSettings(Section):
    max_words: int = Field(default=200, ge=1, le=1000)
    """Pairs with more tokens than this on a side are left out."""
    max_ratio: float = Field(default=9.0, ge=1)
    """Pairs with one side more than this many times the other's length are left out."""
    lines_per_document: int = Field(default=20, ge=1)
    """Without document ids, this many neighbouring lines count as a document."""
    shard_pairs: int = Field(default=80_000, ge=1)
    """The most pairs in one task, where a long pair counts for several. A task's memory grows with it."""


class TextSettings(Section):
    consistent: bool = True
    """An ASCII string splits within Chinese or Japanese as it does in English. Or else it stays whole."""
    sharing: bool = True
    """Numbers, identifiers, names and the like that both sides have are trained on as a token a kind."""
    casing: Literal["first-word", "lm", "translation"] = "first-word"
    """Rules keep their case; or the output is in lower case until an LM or a translation model cases it."""
    segmenter: Literal["library", "optimised"] = "library"
    """For a Chinese or Japanese source: jieba or MeCab, or longest match in a lexicon fitted on dev."""
    split_compounds: bool = True
    """From German, Dutch or a Scandinavian language, an unknown word is read as known ones if it can be."""


class TopicSettings(Section):
    clusters: int | None = Field(default=None, ge=1, le=1000)
    """How many clusters to make. By default it follows from the corpus's size."""
    sample_documents: int = Field(default=20_000, ge=1)
    """The centroids are fitted on about this many documents at most."""
    random_shares: list[PositiveFloat] | None = Field(default=None, min_length=1, max_length=1000)
    """Deal the documents at random into clusters of these relative sizes: a control for experiments."""


class AdaptSettings(Section):
    mode: Literal["none", "cluster", "mix"] = "mix"
    """The model's default for --adapt."""
    voters: int = Field(default=10, ge=1, le=1000)
    """In the mode `cluster`, how many of the best documents vote."""
    similarity: Literal["pivoted", "cosine"] = "pivoted"
    """How TF-IDF is normalised when documents are retrieved."""
    neighbours: int = Field(default=30, ge=0, le=100)
    """In the mode `mix`, how many of the likest training sentences lend their translations' n-grams."""
    alignment: Literal["shared", "own"] = "shared"
    """With `own`, each cluster is also aligned alone, and the mode `cluster` uses the rules from that."""


class AlignSettings(Section):
    model1_iterations: int = Field(default=4, ge=1)
    """EM iterations of IBM Model 1."""
    hmm_iterations: int = Field(default=2, ge=1)
    """EM iterations of the HMM."""
    threshold: float = Field(default=0.3, gt=0, lt=1)
    """The posterior that a link needs. Lower gives more links and fewer rules."""


class RuleSettings(Section):
    grammar: Literal["phrase", "hierarchical", "dependency"] = "phrase"
    """Phrase pairs; also rules with gaps, for a chart search; or those of both that are dependency trees."""
    max_length: int = Field(default=7, ge=1, le=7)
    """The most tokens on a side of a phrase pair."""
    per_source: int = Field(default=40, ge=1)
    """The most translations kept for a source phrase."""
    max_loose_length: int = Field(default=2, ge=1, le=7)
    """A longer source phrase seen only once keeps only the rule whose four end words are all linked."""
    max_span: int = Field(default=12, ge=2, le=_LONGEST_SPAN)
    """Rules with gaps are made from phrase pairs of up to this many source words."""
    min_gapped_count: int = Field(default=2, ge=1)
    """A rule with gaps is kept only if it was seen this often."""
    max_ill_formed_length: int = Field(default=0, ge=0, le=7)
    """A dependency grammar also keeps ill-formed phrase pairs of up to this many source words."""


class SyntaxSettings(Section):
    parser: str = "en_core_web_sm"
    """The spaCy pipeline that parses the target side for a dependency grammar. Needs the extra [syntax]."""
    parses: str | None = None
    """Or a CoNLL-U file, or a folder of them, with a sentence for each target side."""


class LmSettings(Section):
    order: int = Field(default=5, ge=2, le=6)
    """The longest n-gram."""
    search_order: int | None = Field(default=None, ge=3, le=6)
    """Search with a model of this lower order, and rescore with the full one."""
    prune: list[int] | None = None
    """For each order from 1, n-grams seen this often or less are dropped. The last figure repeats.
    By default [0], or [0, 0, 0, 1] from five million words on, where it costs next to nothing."""

    def pruning_for(self, words: int) -> list[int]:
        return self.prune or ([0] if words < 5_000_000 else [0, 0, 0, 1])

    @field_validator("prune")
    @classmethod
    def _keeps_every_suffix(cls, prune: list[int] | None) -> list[int] | None:
        if prune is not None and (prune[:1] != [0] or prune != sorted(prune)):
            raise ValueError("it must start with 0 and never fall")
        return prune


class BiasSettings(Section):
    unit: Literal["none", "passage", "document"] | None = None
    """In the mode `mix`, what the input retrieves of the target-language text, to make a bias LM from.
    By default "passage" with --mono, and "none" without."""
    units: int = Field(default=10, ge=1, le=1000)
    """How many it retrieves."""

    def unit_for(self, has_mono: bool) -> str:
        return self.unit or ("passage" if has_mono else "none")


class ContextSettings(Section):
    lexical: bool = True
    """A model of each source word's translation, given the words around it."""
    bigram: bool = False
    """A model of each target word, given the one before and the source words of both."""
    distortion: bool = True
    """Models of each jump, given the source words that it leaves and those that it reaches."""
    equation: Literal[2, 3] = 3
    """Huang et al.'s: 3 chooses contexts and weighs them by their counts; 2 has fixed ones and weights."""

    def models(self) -> list[str]:
        return (
            ["lexical"] * self.lexical + ["bigram"] * self.bigram + ["jump_from", "jump_to"] * self.distortion
        )


class NetworkSettings(Section):
    order: bool = True
    """A small network that judges the order of each two source words."""
    joint: bool = True
    """A small network that judges each target word, given the one before and the source sentence."""
    width: int = Field(default=48, ge=16, le=1024, multiple_of=16)
    """The size of the layers in which each reads the source sentence."""
    depth: int = Field(default=6, ge=1, le=16)
    """How many such layers."""
    words: int = Field(default=25_000_000, ge=1)
    """Each one's budget: training ends after reading this many source words."""
    passes: int = Field(default=2, ge=1)
    """Or after this many passes over the pairs."""

    def names(self) -> list[str]:
        return ["joint"] * self.joint + ["order"] * self.order


class FeatureSettings(Section):
    traits: bool = True
    """Untranslated content words, crossing links and words a rule."""
    glosses: bool = True
    """A rule that breaks off within brackets of its own goes on to their end, as the corpus does.
    Not in a dependency grammar."""
    sparse: int = Field(default=0, ge=0, le=1_000_000)
    """The most sparse features that tuning weighs, such as 50000: those commonest in its n-best lists."""
    sparse_top: int = Field(default=0, ge=0)
    """Unless 0, only this many with the largest weights are kept, and tuned again."""
    sparse_normalised: bool = False
    """Scale the sparse features to equal variance for tuning."""


class RnnSettings(Section):
    enabled: bool = False
    """Train a recurrent LM, and rescore with it. Training needs the extra [neural]."""
    hidden: int = Field(default=256, ge=16, le=4096)
    """The size of its hidden layer."""
    words: int = Field(default=15_000_000, ge=1)
    """Its budget: training ends after reading this many words."""
    passes: int = Field(default=4, ge=1)
    """Or after this many passes over the text."""
    threads: int = Field(default=2, ge=1)
    """For training without a GPU. The weights' last digits depend on it."""
    share: float = Field(default=0.5, gt=0, lt=1)
    """Its weight in the interpolation with the n-gram model."""


class RescoringSettings(Section):
    nbest: int = Field(default=100, ge=2, le=10_000)
    """How many of the search's translations are rescored, where anything rescores."""
    kenlm: str | None = None
    """An ARPA or KenLM binary file to rescore with. It is copied into the model. Needs the extra [kenlm]."""


class SearchSettings(Section):
    beam: int | None = Field(default=None, ge=1, le=100_000)
    """Hypotheses kept for each number of words covered or, in a chart search, tried for each span.
    By default at least 60, and with phrases five for each word of the distortion limit."""
    distortion_limit: int | None = Field(default=None, ge=0, le=40)
    """The longest jump, in source words. By default it follows from the corpus's word links."""
    max_span: int = Field(default=20, ge=7, le=_LONGEST_SPAN)
    """In a chart search, in place of that limit: the most source words that are reordered together."""
    options: int = Field(default=20, ge=1, le=1000)
    """The most translations tried for a source phrase."""


class TuneSettings(Section):
    rounds: int = Field(default=6, ge=0)
    """How many times the dev set is decoded and the weights refitted. With 0, `train` does not tune."""
    nbest: int = Field(default=100, ge=2)
    """Translations of each dev sentence added in a round."""
    held_out_pairs: int = Field(default=2000, ge=1)
    """Without a dev set, about this many pairs are held out, and at most a tenth of the corpus."""
    seed: int = Field(default=0, ge=0)
    """Seeds the perturbation of the starting weights."""


class Weights(Section):
    """What an untuned model uses, and tuning starts from: near what it finds for most languages."""

    lm: float = 0.42
    distortion: float = 0.0
    backward_monotone: float = 0.55
    backward_swap: float = 0.15
    backward_discontinuous: float = 0.2
    forward_monotone: float = 0.35
    forward_swap: float = 0.35
    forward_discontinuous: float = 0.55
    words: float = 0.65
    phrases: float = 0.2
    copied: float = 0.0
    source_given_target: float = 0.14
    source_lexical: float = 0.06
    target_given_source: float = 0.34
    target_lexical: float = 0.11
    seen_once: float = 0.0
    seen_twice: float = 0.0
    unlinked_source: float = 0.0
    unlinked_target: float = -0.35
    parallel_lm: float = 0.1
    untranslated_content: float = 0.0
    crossing: float = 0.0
    words_per_rule: float = 0.0
    gloss_words: float = -0.8
    stray_brackets: float = -2.0
    context_lexical: float = 0.55
    context_bigram: float = 0.1
    jump_from: float = 0.05
    jump_to: float = 0.22
    jump_size: float = -0.05
    jump_network: float = 0.52
    word_order: float = 0.5
    joint_network: float = 0.38
    sparse: float = Field(default=1.0, ge=1, le=1)
    gaps: float = 0.0
    crossing_gaps: float = 0.0
    swapped_gaps: float = 0.0
    glue: float = -0.2
    inversion: float = -0.3
    glue_leftward: float = 0.0
    glue_rightward: float = 0.0
    dependency_lm: float = 0.1
    label_mismatch: float = -0.2
    bias_lm: float = 0.1
    topic_rule: float = 0.25
    topic_seen: float = 0.05
    topic_lexical: float = 0.8
    topic_lm: float = 0.1
    neighbour_lm: float = 0.15
    neighbour_bigrams: float = 0.8
    neighbour_trigrams: float = 0.9
    rescored_lm: float = 0.0
    rescored_words: float = 0.0
    full_lm: float = 0.5
    kenlm: float = 0.05
    rnn: float = 0.5


class Config(Section):
    """The settings of `topicmt train`: a TOML file with these tables, or `--set table.key=value`."""

    corpus: CorpusSettings = CorpusSettings()
    text: TextSettings = TextSettings()
    topics: TopicSettings = TopicSettings()
    adapt: AdaptSettings = AdaptSettings()
    align: AlignSettings = AlignSettings()
    rules: RuleSettings = RuleSettings()
    syntax: SyntaxSettings = SyntaxSettings()
    lm: LmSettings = LmSettings()
    bias: BiasSettings = BiasSettings()
    context: ContextSettings = ContextSettings()
    networks: NetworkSettings = NetworkSettings()
    features: FeatureSettings = FeatureSettings()
    rnn: RnnSettings = RnnSettings()
    rescoring: RescoringSettings = RescoringSettings()
    search: SearchSettings = SearchSettings()
    tune: TuneSettings = TuneSettings()
    weights: Weights = Weights()


class RetrainSettings(Section):
    """The [retrain] table. Paths may be on S3, and relative ones are taken from the file's folder."""

    corpus: str | list[str]
    """Files, folders or globs."""
    source: str
    target: str
    store: str
    """Where the versions are kept."""
    dev: str | None = None
    """Pairs to tune on. By default, held-out documents."""
    test: str | None = None
    """Pairs that the gate scores on, and that are left out of training. By default, those tuned on."""
    documents: str | None = None
    """Whole source documents, joined on doc_id."""
    mono: str | list[str] = []
    """Target-language text."""
    work: str | None = None
    """What the next run reuses. By default `.work` in the store. Other runs' stages in it are deleted."""
    master: str | None = None
    encoding: str | None = None
    columns: str | list[str] | None = None
    max_bleu_drop: float = 0.5
    """A version goes live unless its BLEU is further than this below the live one's."""
    keep: int = Field(default=KEPT_VERSIONS, ge=1)
    """How many of the newest versions that passed are kept. The live one always is."""
