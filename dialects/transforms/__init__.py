"""Optimisations that keep a module in the dialects that it has, or lower linalg to loops."""
