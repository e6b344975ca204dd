"""The private part of a workspace: ingested observations and labels."""
