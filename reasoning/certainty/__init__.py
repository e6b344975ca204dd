"""False readings: simulating them, and learning how far to trust a reading."""
