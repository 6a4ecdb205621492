"""Passes that restate a module in the higher-level ops by which other compilers know its parts."""
