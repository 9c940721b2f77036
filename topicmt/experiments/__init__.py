"""The tables of the papers, and what a model shows of itself."""
