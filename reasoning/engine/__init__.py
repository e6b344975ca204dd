"""Compiles concepts to flat programs and runs them on interpretations held in arrays."""
