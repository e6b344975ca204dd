"""Learning how far to trust a reading, where some readings are false."""
