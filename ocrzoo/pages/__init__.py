"""Whole pages: finding their lines, reading them in order, and writing the result."""
