"""Scoring a detector, or a whole reader of pages, against pages whose lines are known."""
