"""Cutting out the lines that were found, and reading them."""
