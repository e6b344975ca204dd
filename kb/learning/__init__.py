"""Learning and evaluation on a workspace. The learners themselves are in `reasoning`."""
