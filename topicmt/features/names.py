"""Which features a model has, in the order of its feature vector."""

from topicmt.features.glosses import GLOSS_FEATURES
from topicmt.features.glue import GLUE_FEATURES, TREE_GLUE_FEATURES
from topicmt.features.options import COMMON_FEATURES
from topicmt.features.order import JUMP_FEATURES
from topicmt.features.rule_scores import RULE_FEATURES
from topicmt.features.topic_lm import TOPIC_LM_FEATURES
from topicmt.features.topic_rules import TOPIC_RULE_FEATURES
from topicmt.features.traits import GAP_FEATURES, TRAIT_FEATURES

SPARSE = "sparse"
MIX_FEATURES = ("bias_lm", *TOPIC_RULE_FEATURES, *TOPIC_LM_FEATURES)  # the last that a search has
# Of whole translations. The first two correct the search's weights for what the others add.
RESCORING_FEATURES = ("rescored_lm", "rescored_words", "full_lm", "kenlm", "rnn")


def feature_names(config: dict, has_mono: bool) -> list[str]:
    context, features = config["context"], config["features"]
    rescorers = {
        "full_lm": (config["lm"]["search_order"] or config["lm"]["order"]) < config["lm"]["order"],
        "kenlm": config["rescoring"]["kenlm"],
        "rnn": config["rnn"]["enabled"],
    }
    groups = [
        (True, (*COMMON_FEATURES, *RULE_FEATURES)),
        (has_mono, ["parallel_lm"]),
        (features["traits"], TRAIT_FEATURES),
        (features["glosses"] and config["rules"]["grammar"] != "dependency", GLOSS_FEATURES),
        (context["lexical"], ["context_lexical"]),
        (context["bigram"], ["context_bigram"]),
        (context["distortion"], JUMP_FEATURES[:-1]),
        (config["networks"]["order"], [JUMP_FEATURES[-1], "word_order"]),
        (config["networks"]["joint"], ["joint_network"]),
        (features["sparse"], [SPARSE]),
        (config["rules"]["grammar"] != "phrase", (*GAP_FEATURES, *GLUE_FEATURES)),
        (
            config["rules"]["grammar"] == "dependency",
            (*TREE_GLUE_FEATURES, "dependency_lm", "label_mismatch"),
        ),
        (config["bias"]["unit"] != "none", MIX_FEATURES[:1]),
        (True, MIX_FEATURES[1:]),
        (any(rescorers.values()), RESCORING_FEATURES[:2]),
        *((is_on, [name]) for name, is_on in rescorers.items()),
    ]
    return [name for is_on, names in groups if is_on for name in names]
