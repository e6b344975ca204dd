"""The rows on disk: Parquet parts, their manifest, and the journal of live readings."""
