"""A model run on a home: its timeline, daily measures and explanations."""
