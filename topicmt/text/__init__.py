"""Normalising, tokenising, casing and detokenising."""
