"""`kb describe`: class expressions learned on any ontology."""
