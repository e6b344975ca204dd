"""Simulated homes and tracks, for the demonstration."""
