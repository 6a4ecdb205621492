"""Strings and bytes at run time. Their type, which a warm start needs, is in `language/strings.py`.

The methods serve both classes. What is common is native, and the rest is left to CPython.
"""
