"""Translating translators' files: text is filled in, and all else stays."""
