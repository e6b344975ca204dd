"""Skeleton and object tracks, and the steps that a person performs in them."""
