"""Word alignment by EM, symmetrisation, and the lexicon."""
