"""Kneser-Ney language models: estimation, lookup and ARPA files."""
