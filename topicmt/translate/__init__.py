"""From raw text to raw text with a stored model."""
