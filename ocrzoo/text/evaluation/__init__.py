"""Scoring a text model on labelled or generated images."""
