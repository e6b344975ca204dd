"""SPARQL on a workspace, embedded or on a server."""
