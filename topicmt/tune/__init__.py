"""Feature weights by expected BLEU."""
