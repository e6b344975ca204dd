"""Readings as they arrive: from a broker, a growing file, a pipe or a replayed log."""
