"""Files, settings, times and processes: what every other part of kb uses."""
