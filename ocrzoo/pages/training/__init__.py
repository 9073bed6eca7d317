"""Training a line detector."""
