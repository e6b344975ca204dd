"""Learns readable rules, and the settings of their decoder, from labels."""
