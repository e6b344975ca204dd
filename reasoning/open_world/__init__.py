"""Answers fuzzyDL queries where the answer can be proved exact."""
