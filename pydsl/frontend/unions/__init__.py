"""Numbers and arrays that keep their own type where paths meet.

`model` holds the values, and `splitting` branches on their tags. `calls`, `attributes` and `output`
compile their uses. `narrowing` takes the common type, with a check, where only one type will do.
"""
