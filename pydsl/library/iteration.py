"""Rules for iteration."""
