"""Finds the silences that nothing explains and the sensors that are sick, so that neither is taken for life."""
