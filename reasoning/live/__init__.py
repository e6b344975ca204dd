"""The batch pipeline, run on the end of a recording that is still growing."""
