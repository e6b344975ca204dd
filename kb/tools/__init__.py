"""Commands on files that need no data: converting and comparing."""
