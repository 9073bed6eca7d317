"""Timing, profiling and comparing."""
