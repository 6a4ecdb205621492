"""The types beyond the core ones of `language/types.py`, each in a folder with two halves.

`__init__.py` has the `Datatype`, which a warm start imports. `rules.py` has the front end's value,
its data model and its operations, and only `library` imports it.
"""

from pydsl.datatypes import enums  # noqa: F401
