"""ALTO, PAGE and PPOCRLabel files, which say where the lines of a page are and what they say."""
