"""Dempster-Shafer classification of activities from the weights of features (Sfar et al., §5.2)."""
