"""A made-up language pair, small enough to reason about.

The source is written in Cyrillic and puts the verb last and the adjective after its noun. The documents
are about kitchens or about turbines, and `лезво` is a knife in one and a blade in the other.
"""

import random

NOUNS = {
    "kitchen": {
        "хлеб": "bread",
        "повар": "cook",
        "сыр": "cheese",
        "стол": "table",
        "суп": "soup",
        "лезво": "knife",
    },
    "turbine": {
        "вал": "shaft",
        "ротор": "rotor",
        "пар": "steam",
        "корпус": "casing",
        "насос": "pump",
        "лезво": "blade",
    },
}
ADJECTIVES = {"нов": "new", "стар": "old", "горяч": "hot", "мал": "small"}
VERBS = {"режет": "cuts", "держит": "holds", "двигает": "moves", "греет": "heats"}


def _noun_phrase(topic, chance):
    source, target = chance.choice(sorted(NOUNS[topic].items()))
    if chance.random() < 0.5:
        adjective = chance.choice(sorted(ADJECTIVES))
        source, target = f"{source} {adjective}", f"{ADJECTIVES[adjective]} {target}"
    if chance.random() < 0.2:
        numeral = f" ({chance.randrange(10, 30)})"
        source, target = source + numeral, target + numeral
    return source, f"the {target}"


def pairs(documents, lines=10, seed=0):
    chance, rows = random.Random(seed), []
    for document in range(documents):
        topic = sorted(NOUNS)[document % 2]
        for _ in range(lines):
            subject, thing = _noun_phrase(topic, chance), _noun_phrase(topic, chance)
            verb = chance.choice(sorted(VERBS))
            source, target = f"{subject[0]} {thing[0]} {verb}.", f"{subject[1]} {VERBS[verb]} {thing[1]}."
            row = {
                "ru": source.capitalize(),
                "en": target.capitalize(),
                "doc_id": f"{seed}-{document}",
                "domain": topic,
            }
            rows.append(row)
    return rows


def write_tsv(path, rows):
    lines = ["\t".join(rows[0]), *("\t".join(row.values()) for row in rows)]
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return path


def write_lines(path, lines):
    path.write_text("".join(line + "\n" for line in lines), encoding="utf-8")
    return path


def parsed(sentence):
    """Each token of an English sentence with its tag and head. Its brackets stay on their numeral."""
    tokens = sentence.replace(".", " .").split()
    nouns = [at for at, token in enumerate(tokens) if any(token in each.values() for each in NOUNS.values())]
    verb = next(at for at, token in enumerate(tokens) if token in VERBS.values())
    for at, token in enumerate(tokens):
        if at == verb:
            yield token, "VERB", -1
        elif at in nouns or token == ".":
            yield token, "NOUN" if at in nouns else "PUNCT", verb
        else:
            yield token, "ADJ" if token.isalpha() else "NUM", nouns[at > verb]


def write_conllu(path, sentences):
    lines = []
    for sentence in sentences:
        for at, (token, tag, head) in enumerate(parsed(sentence), 1):
            lines.append(f"{at}\t{token}\t_\t{tag}\t_\t_\t{head + 1}\t_\t_\t_")
        lines.append("")
    return write_lines(path, lines)
