"""Labelled images as users keep them."""
