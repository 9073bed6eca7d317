"""Timing, profiling and comparing, and the report on the environment."""
