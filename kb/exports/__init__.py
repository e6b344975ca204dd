"""What other tools read: windows for Protégé, XES logs, and examples for DL-Learner."""
