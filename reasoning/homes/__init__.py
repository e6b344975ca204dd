"""A home as an interpretation: its stream of events, seen from time windows."""
