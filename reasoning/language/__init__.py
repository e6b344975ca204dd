"""One syntax tree for every rule syntax, with its readers and writers."""
