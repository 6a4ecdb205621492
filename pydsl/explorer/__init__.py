"""Seeing what the compiler did: `explain()` and the page of `html()`.

`trace` compiles again and observes each stage. That yields `notes` on the source, which `text`
and `page` present; the page also has the `listings` of every stage.
"""
