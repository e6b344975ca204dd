"""Class expression learning in a closed world. Start with `learner.learn`, on `facts.Facts`."""
