"""The concept language, its compiler and evaluator, and the recognisers. No printing, no workspace."""
