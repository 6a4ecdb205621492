"""Rules for tuples."""
