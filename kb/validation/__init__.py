"""SHACL and lints."""
