"""The training data, as batches: generated captchas or lines, or a user's files."""
