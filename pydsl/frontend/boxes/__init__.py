"""Boxes in the front end. A kernel that compiles without them imports none of this."""
