"""Event and action rules, run as joins over sorted time."""
