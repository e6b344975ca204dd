"""Files in, typed tables out. Knows no OWL."""
