"""Training factors from who chose what: for implicit feedback, and for the lists of ratings."""
