"""Analyses that know ops only through traits and interfaces."""
