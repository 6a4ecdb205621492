"""The native run-time library, in parts that are compiled when first needed and then cached.

The parts are written in the subset of Python that `words` describes, and are never run as Python.
"""
