"""OWL files: loading them, reading them as axioms, and drafting the one for a home."""
