"""Training factors from who chose what: for implicit feedback, and to recommend from ratings."""
