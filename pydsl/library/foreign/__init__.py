"""Calls of other libraries through C function pointers. `lazy.FOREIGN_RULES` loads each module."""
