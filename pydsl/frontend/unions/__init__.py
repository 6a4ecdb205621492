"""Numbers and arrays that keep their own type where paths meet.

`model` holds the values. `calls` compiles the uses of numbers, for which `equivalence` says when
the tag need not be read, and `variants` those of arrays. Both branch on it through `splitting`.
"""
