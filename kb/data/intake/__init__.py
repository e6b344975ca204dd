"""What changes the stored rows: ingesting files, correcting labels, and forgetting."""
