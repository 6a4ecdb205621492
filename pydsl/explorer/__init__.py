"""Seeing what the compiler did: `explain()` and the page of `html()`.

`trace` compiles once more and watches. What it learns becomes `notes` on the source, which `text`
and `page` present; the page also has the `listings` of every stage.
"""
