"""Documents as vectors, and their clusters."""
