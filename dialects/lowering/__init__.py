"""Lowerings from one dialect to others."""
