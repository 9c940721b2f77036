"""Training the networks of `features`, by gradients written out by hand, so that it needs no extra."""
