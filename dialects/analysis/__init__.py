"""Analyses: integer ranges, aliasing, memory accesses, dependences, costs and the call graph."""
