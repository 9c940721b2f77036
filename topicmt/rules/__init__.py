"""Phrase extraction, counting and lookup."""
