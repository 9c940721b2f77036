"""Models to and from the files of Moses and KenLM."""
