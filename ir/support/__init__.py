"""Utilities that know nothing of ops."""
