"""Activities as sequences of sub-activities: Algorithm 3 of Díaz Rodríguez et al., and learning its files."""
