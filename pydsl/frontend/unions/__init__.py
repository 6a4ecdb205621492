"""Numbers that keep their own class where paths meet.

`model` holds the values, and `calls` compiles their uses, for which `equivalence` says when the tag
need not be read. The types come from `frontend.members`.
"""
