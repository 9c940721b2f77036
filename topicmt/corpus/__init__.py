"""Corpus files, cleaning, and text as arrays of word ids."""
