"""Readers for sensor logs and activity labels."""
